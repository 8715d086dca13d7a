// Everyone's steps, newest first, each with a few of its images.
import { h } from "../../report/dom.js";
import { moment } from "../../report/format.js";
import { named, openDialog } from "../../report/parts.js";
import { pager, refill } from "../../report/table.js";
import { get } from "../api.js";
import { busyButton } from "../feedback.js";
import { photo, SIZES } from "./cards.js";
import { verdictTitle } from "./ledger.js";
import { settled } from "./outbox.js";

const PAGE = 6;

function entry({ dataset, task }, step, toggle) {
  const [first] = step.examples;
  const labels = [...new Set(step.examples.map(({ label }) => task.text(label)))].filter(Boolean);
  const more = step.count > step.examples.length;
  return h(
    step.undone ? "li.step.undone" : "li.step",
    h(
      "div.examples",
      step.examples.map((example) => photo(dataset, example, SIZES.neighbour, example.file)),
    ),
    h(
      "div",
      h("b", `${verdictTitle(task, step.verdict)}: ${task.item.count(step.count)}`),
      labels.length > 0 && named(`As ${labels.join(", ")}${more && labels.length > 1 ? ", …" : ""}`),
      first && h("div.muted", named(step.count > 1 ? `${first.file}, …` : first.file)),
      h("div.muted", named(`${step.by}, ${moment(step.at)}${step.undone ? ", undone" : ""}`)),
    ),
    busyButton(step.undone ? "Redo" : "Undo", () => toggle(step)),
  );
}

/** An undone step keeps its place in the list. `changed` is called after each undo or redo. */
export async function showHistory(context, ledger, changed) {
  const body = h("div.stack");

  async function show(offset) {
    await settled();
    const { items, total } = await get(ledger.url, { limit: PAGE, offset, with_undone: true });

    async function toggle(step) {
      await (step.undone ? ledger.redo(step) : ledger.undo(step));
      await Promise.all([changed(), show(offset)]);
    }

    const entries = items.map((step) => entry(context, step, toggle));
    refill(
      body,
      total ? h("ul", entries) : h("p.blank", "No decisions yet."),
      total > PAGE && h("div.pager", pager(offset, PAGE, total, show)),
    );
  }

  await show(0);
  openDialog("History", body);
}
