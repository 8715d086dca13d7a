// The review tab's commands, as keys and as a bar of buttons.
import { h } from "../../report/dom.js";
import { counted, number } from "../../report/format.js";
import { button } from "../../report/parts.js";
import { refill } from "../../report/table.js";
import { toast } from "../feedback.js";
import { photo, SIZES } from "./cards.js";
import { likelyClasses, pickClass } from "./class-picker.js";
import { Workspace } from "./workspace.js";
import { showHistory, showKeys } from "./dialogs.js";
import { selectionOf } from "./filters.js";
import { bindKeys, keyButton } from "./keys.js";
import { decisionOn, ledgerOf, VERDICTS } from "./ledger.js";
import { PAGE } from "./pages.js";

const BUTTONS = [
  ["A", "Accept", "primary"],
  ["R", "Reject"],
  ["C", "Class…"],
  ["D", "Drop"],
  ["U", "Undo", "quiet"],
];

class Review {
  scope = h("div.row.scope");

  constructor(context) {
    const paint = () => this.paint();
    this.context = context;
    this.ledger = ledgerOf(context.path, paint, context.signal);
    this.workspace = new Workspace(
      context,
      paint,
      button("History", () => showHistory(this.ledger, () => this.workspace.reload())),
    );
    this.grid = this.workspace.grid;
    this.pages = this.workspace.pages;
    const commands = this.commands();
    const verdicts = h(
      "div.row.verdicts",
      BUTTONS.map(([key, label, kind]) => keyButton(key, label, commands[key], kind)),
    );
    const help = h("div.row.roomy", keyButton("?", "Keys", showKeys, "quiet"));
    this.element = h(
      "div.stack.review",
      this.workspace.elements,
      h("div.bar", { role: "group", "aria-label": "Decide" }, this.scope, verdicts, help),
    );
    bindKeys(commands, context.signal);
  }

  commands() {
    const { workspace, grid, pages } = this;
    const steps = {
      ArrowLeft: () => -1,
      ArrowRight: () => 1,
      ArrowUp: () => -grid.columns,
      ArrowDown: () => grid.columns,
    };
    const arrows = Object.entries(steps).flatMap(([key, step]) => [
      [key, () => workspace.advance(grid.cursor + (workspace.large ? Math.sign(step()) : step()))],
      [`Shift+${key}`, () => workspace.large || grid.extend(grid.cursor + step())],
    ]);
    return {
      ...Object.fromEntries(arrows),
      A: () => this.decide("accept"),
      R: () => this.decide("reject"),
      C: () => this.pick(),
      D: () => this.decide("drop"),
      U: () => this.undo(),
      "Control+Z": () => this.undo(),
      N: () => pages.next(),
      P: () => pages.previous(),
      Space: () => workspace.large || grid.toggle(grid.cursor),
      "Control+A": () => workspace.large || grid.select(grid.items),
      Enter: () => workspace.enlarge(!workspace.large),
      Escape: () => workspace.enlarge(false),
      "?": showKeys,
    };
  }

  /** No decision is taken while a page loads, since the person has not seen its images. */
  get ready() {
    return !this.pages.loading && this.grid.items.length > 0;
  }

  decide(verdict, label) {
    if (!this.ready) return;
    const { workspace, grid, pages } = this;
    const { targets, count, everything } = grid;
    const last = grid.items.findLastIndex((item) => targets.includes(item));
    const place = { ...pages.place, position: targets[0]?.position };
    this.ledger.decide({ verdict, label, count, selection: everything?.selection }, targets, place);
    if (count > 1) toast(`${VERDICTS[verdict].title}: ${counted(count, "image")}`);
    else if (pages.offset + last + 1 === pages.total)
      toast("That was the last image here. Clean again to learn from your decisions.");
    grid.select([]);
    if (everything) {
      workspace.reload();
    } else {
      grid.cursor = last;
      workspace.advance(last + 1);
    }
  }

  pick() {
    if (!this.ready) return;
    const {
      count,
      targets: [item],
    } = this.grid;
    const { dataset, report } = this.context;
    const title = count > 1 ? `Pick a class for ${counted(count, "image")}` : "Pick a class";
    const hints = item && { likely: likelyClasses(item), picture: count === 1 && photo(dataset, item, SIZES.card) };
    pickClass(title, report, (name) => this.decide("label", name), hints);
  }

  undo() {
    const step = this.ledger.last;
    if (!step) return toast("Nothing is left to undo in this tab. History lists every decision.");
    const index = this.grid.items.findIndex((item) => item.steps?.includes(step));
    const { position, ...place } = step.place ?? this.pages.place;
    this.ledger.undo(step);
    toast(`Undone: ${counted(step.count, "image")}`);
    return index >= 0 && this.ready ? this.workspace.advance(index) : this.pages.load(place, { position, replace: true });
  }

  /** Selects the matches on every page. Those with a decision keep it, unless the filter asks for them. */
  async selectEverything() {
    const selection = { decided: "false", ...selectionOf(this.pages.place) };
    const { items } = this.grid;
    const { total: count } = await this.pages.ask({ ...selection, limit: 1 });
    const matching = items.filter((item) => selection.decided === String(Boolean(decisionOn(item))));
    if (!count) toast("Every image here has a decision.");
    else if (items === this.grid.items) this.grid.select(matching, { selection, count });
  }

  scopeControls() {
    const { workspace, grid, pages } = this;
    const control = (label, command) =>
      button(
        label,
        () => {
          command();
          workspace.focus();
        },
        "quiet",
      );
    if (workspace.large)
      return [control("‹ Grid", () => workspace.enlarge(false)), control("Skip", () => workspace.advance(grid.cursor + 1))];
    if (!grid.everything && !grid.selected.size)
      return [control("Select page", () => grid.select(grid.items)), control("Enlarge", () => workspace.enlarge(true))];
    const all = pages.place.decided === "true" ? "Select all pages" : "Select all undecided";
    return [
      h("b", `${number(grid.count)} selected`),
      !grid.everything && pages.total > PAGE && control(all, () => this.selectEverything()),
      control("Clear", () => grid.select([])),
    ];
  }

  paint() {
    this.workspace.paint();
    refill(this.scope, this.scopeControls());
  }
}

export async function reviewTab(context) {
  const review = new Review(context);
  await review.pages.load({ ...selectionOf(context.query), offset: context.query.offset }, { replace: true });
  return review.element;
}
