import { h } from "../../report/dom.js";
import { percent, sentence } from "../../report/format.js";
import { button, named } from "../../report/parts.js";
import { ACTIONS } from "../../report/report.js";
import { usedSplits } from "../api.js";
import { select } from "../fields.js";
import { pickClass } from "./class-picker.js";

const NAMES = [
  ...["label", "given", "suggested", "added", "removed", "annotator", "voted"],
  ...["action", "finding", "split", "decided", "novelty"],
];
const NOVELTIES = [
  [{ novelty: "new" }, "New in this version"],
  [{ novelty: "newly_doubtful" }, "Newly doubtful"],
];

/** The part of a URL's query that is the API's `Selection`. */
export const selectionOf = (query) =>
  Object.fromEntries(NAMES.filter((name) => query[name]).map((name) => [name, query[name]]));

/** The controls for a selection. `apply` gets the new one, and whether the keyboard is still choosing in a menu. */
export function filters(selection, context, apply) {
  const { report, dataset, task } = context;
  let typing = false;
  const set = (changes) => apply(selectionOf({ ...selection, ...changes }), typing);

  /** Each choice is `[changes, text]`. The first clears the filter, and one that only the URL has is added. */
  function menu(title, keys, choices, any = `Any ${title.toLowerCase()}`) {
    const all = [[{}, any], ...choices];
    const chosen = ([changes]) => keys.every((key) => changes[key] === selection[key]);
    if (!all.some(chosen)) all.push([selection, keys.map((key) => selection[key] ?? "any").join(" → ")]);
    const events = {
      onkeydown: () => (typing = true),
      onpointerdown: () => (typing = false),
      onchange: ({ target }) => set(Object.fromEntries(keys.map((key) => [key, all[target.value][0][key]]))),
    };
    const options = all.map(([, text], index) => [index, text]);
    return (
      all.length > 1 &&
      select(options, all.findIndex(chosen), { "aria-label": title, "data-set": !chosen(all[0]), ...events })
    );
  }

  const pickLabel = () => pickClass(`Show one ${task.kind.one}`, context, (label) => set({ label }));
  const cross = h("span", { role: "img", "aria-label": "Remove this filter" }, "✕");
  const splits = usedSplits(dataset.splits);
  const findings = report.audit.filter(({ count, classes }) => count && !classes.length);
  return [
    selection.label
      ? button([named(selection.label), cross], () => set({ label: null }), "plain", { "data-set": true })
      : button(`Any ${task.kind.one}`, pickLabel, "menu"),
    menu(...task.changeMenu(report)),
    menu(
      "Annotator",
      ["annotator", "voted"],
      report.annotators.map(({ name, accuracy }) => [{ annotator: name }, `${name} (${percent(accuracy)})`]),
    ),
    menu(
      "Action",
      ["action"],
      Object.entries(ACTIONS).map(([action, { title }]) => [{ action }, title]),
    ),
    menu(
      "Finding",
      ["finding"],
      findings.map(({ kind, title }) => [{ finding: kind }, title]),
    ),
    menu("Split", ["split"], splits.length > 1 ? splits.map((split) => [{ split }, sentence(split)]) : []),
    menu(
      "Decision",
      ["decided"],
      [
        [{ decided: "false" }, "Undecided"],
        [{ decided: "true" }, "Decided"],
      ],
      "Decided or not",
    ),
    menu("Novelty", ["novelty"], report.comparison ? NOVELTIES : [], "New or not"),
  ];
}
