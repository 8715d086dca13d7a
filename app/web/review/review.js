// The review tab's commands, as keys and as a bar of buttons.
import { h } from "../../report/dom.js";
import { counted, number } from "../../report/format.js";
import { button } from "../../report/parts.js";
import { refill } from "../../report/table.js";
import { toast } from "../feedback.js";
import { showImport, showKeys } from "./dialogs.js";
import { selectionOf } from "./filters.js";
import { showHistory } from "./history.js";
import { bindKeys, keyButton } from "./keys.js";
import { verdictTitle } from "./ledger.js";
import { follow } from "./live.js";
import { PAGE } from "./pages.js";
import { Workspace } from "./workspace.js";

const buttonsOf = ({ pickers }) => [
  ["A", "Accept", "primary"],
  ["R", "Reject"],
  ...pickers.map(([key, label]) => [key, label]),
  ["D", "Drop"],
  ["U", "Undo", "quiet"],
];

class Review {
  scope = h("div.row.scope");

  constructor(context) {
    const paint = () => this.paint();
    this.context = context;
    const tools = [
      button("History", () => showHistory(context, this.ledger, () => this.workspace.reload())),
      button("Import…", () => showImport(context.path)),
    ];
    this.workspace = new Workspace(context, { moved: paint, choose: (index) => this.choose(index), tools });
    this.grid = this.workspace.grid;
    this.pages = this.workspace.pages;
    const progressed = (progress) => this.workspace.showProgress(progress);
    Object.assign(this, follow(context, { items: () => this.grid.items, changed: paint, progressed }));
    const commands = this.commands();
    const verdicts = h(
      "div.row.verdicts",
      buttonsOf(context.task).map(([key, label, kind]) => keyButton(key, label, commands[key], kind)),
    );
    const help = h("div.row.roomy", keyButton("?", "Keys", commands["?"], "quiet"));
    this.element = h(
      "div.stack.review",
      this.workspace.elements,
      h("div.bar", { role: "group", "aria-label": "Decide" }, this.scope, verdicts, help),
    );
    bindKeys(commands, context.signal);
  }

  commands() {
    const { workspace, grid, pages } = this;
    const { task } = this.context;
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
    const pickers = task.pickers.map(([key, , , pick]) => [key, () => this.ready && pick(this)]);
    const digits = Array.from({ length: task.choices }, (_, index) => [index + 1, () => this.choose(index)]);
    return {
      ...Object.fromEntries([...arrows, ...pickers, ...digits]),
      A: () => this.decide("accept"),
      R: () => this.decide("reject"),
      D: () => this.decide("drop"),
      U: () => this.undo(),
      "Control+Z": () => this.undo(),
      "Shift+U": () => this.redo(),
      "Control+Shift+Z": () => this.redo(),
      N: () => pages.next(),
      P: () => pages.previous(),
      Space: () => workspace.large || grid.toggle(grid.cursor),
      "Control+A": () => workspace.large || grid.select(grid.items),
      Enter: () => workspace.enlarge(!workspace.large),
      Escape: () => workspace.enlarge(false),
      "?": () => showKeys(task),
    };
  }

  /** No decision is taken while a page loads, since the person has not seen its images. */
  get ready() {
    return !this.pages.loading && this.grid.items.length > 0;
  }

  /** Among several selected images, those with a decision keep it, unless the filter asks for them. */
  get targets() {
    const { targets, count } = this.grid;
    return count > 1 && this.pages.place.decided !== "true" ? targets.filter(({ decision }) => !decision) : targets;
  }

  decide(verdict, label, isNew) {
    if (!this.ready) return;
    const { workspace, grid, pages, targets } = this;
    const [{ everything }, { task }] = [grid, this.context];
    const count = everything?.count ?? targets.length;
    if (!count) return toast("Each of these has a decision. To change several at once, filter by Decided.");
    const [{ position, decision: replaced } = {}] = targets;
    const last = grid.items.findLastIndex((item) => grid.targets.includes(item));
    const request = { verdict, label, new_class: isNew, count, selection: everything?.selection };
    this.ledger.decide(request, targets, { ...pages.place, position });
    const open = grid.items.findIndex((item, index) => index > last && (replaced || !item.decision));
    const spared = grid.count > count && `. ${counted(grid.count - count, "earlier decision")} stayed.`;
    if (grid.count > 1) toast(`${verdictTitle(task, verdict)}: ${task.item.count(count)}`, spared);
    else if (replaced && !this.ledger.own(replaced.step))
      toast("That replaces a decision by ", h("bdi", replaced.by ?? "local"), ". U brings it back.");
    else if (open < 0 && !pages.hasMore)
      toast(`That was the last ${task.item.one} here. Clean again to learn from your decisions.`);
    grid.select([]);
    if (everything) workspace.reload();
    else if (open >= 0) workspace.advance(open);
    else if (pages.hasMore) pages.next();
    else workspace.advance(last);
  }

  choose(index) {
    if (this.ready) this.context.task.choose(this, index);
  }

  undo() {
    const step = this.ledger.last;
    if (!step) return toast("Nothing is left to undo in this tab. History lists every decision.");
    return this.revisit(step, this.ledger.undo, "Undone");
  }

  redo() {
    const step = this.ledger.lastUndone;
    if (!step) return toast("Nothing is left to redo in this tab. History lists every decision.");
    return this.revisit(step, this.ledger.redo, "Redone");
  }

  /** Undoes or redoes a step with the rest of its batch, and returns to where it was made. */
  revisit(step, change, done) {
    const steps = this.ledger.together(step);
    for (const one of steps) change(one);
    toast(`${done}: ${this.context.task.item.count(steps.reduce((sum, { count }) => sum + count, 0))}`);
    const index = this.grid.items.findIndex(({ position }) => steps.some(({ before }) => position in before));
    const { position, ...place } = step.place ?? this.pages.place;
    if (index >= 0 && this.ready && !step.request.selection) return this.workspace.advance(index);
    return this.pages.load(place, { position, replace: true });
  }

  /** Selects the matches on every page. Those with a decision keep it, unless the filter asks for them. */
  async selectEverything() {
    const selection = { decided: "false", ...selectionOf(this.pages.place) };
    const { items } = this.grid;
    const count = await this.pages.count(selection);
    const matching = items.filter(({ decision }) => selection.decided === String(Boolean(decision)));
    if (!count) toast(`Every ${this.context.task.item.one} here has a decision.`);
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
      return [
        control("‹ Grid", () => workspace.enlarge(false)),
        control("Skip", () => workspace.advance(grid.cursor + 1)),
      ];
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
    this.context.task.complete(this);
    this.workspace.paint();
    refill(this.scope, this.scopeControls());
  }
}

export async function reviewTab(context) {
  const review = new Review(context);
  await review.pages.load({ ...selectionOf(context.query), after: context.query.after }, { replace: true });
  review.poll();
  return review.element;
}
