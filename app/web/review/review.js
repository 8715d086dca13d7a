// The review tab's commands, as keys and as a bar of buttons.
import { h } from "../../report/dom.js";
import { counted, number } from "../../report/format.js";
import { button } from "../../report/parts.js";
import { refill } from "../../report/table.js";
import { toast } from "../feedback.js";
import { photo, SIZES } from "./cards.js";
import { likelyClasses, pickClass } from "./class-picker.js";
import { showImport, showKeys } from "./dialogs.js";
import { selectionOf } from "./filters.js";
import { showHistory } from "./history.js";
import { bindKeys, keyButton } from "./keys.js";
import { VERDICTS } from "./ledger.js";
import { follow } from "./live.js";
import { PAGE } from "./pages.js";
import { Workspace } from "./workspace.js";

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
    const tools = [
      button("History", () => showHistory(context.dataset, this.ledger, () => this.workspace.reload())),
      button("Import…", () => showImport(context.path)),
    ];
    this.workspace = new Workspace(context, { moved: paint, pick: (index) => this.pickAlternative(index), tools });
    this.grid = this.workspace.grid;
    this.pages = this.workspace.pages;
    const progressed = (progress) => this.workspace.showProgress(progress);
    Object.assign(this, follow(context, { items: () => this.grid.items, changed: paint, progressed }));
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
      "Shift+U": () => this.redo(),
      "Control+Shift+Z": () => this.redo(),
      ...Object.fromEntries([1, 2, 3].map((key) => [key, () => this.pickAlternative(key - 1)])),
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

  /** Among several selected images, those with a decision keep it, unless the filter asks for them. */
  get targets() {
    const { targets, count } = this.grid;
    return count > 1 && this.pages.place.decided !== "true" ? targets.filter(({ decision }) => !decision) : targets;
  }

  decide(verdict, label, isNew) {
    if (!this.ready) return;
    const { workspace, grid, pages, targets } = this;
    const { everything } = grid;
    const count = everything?.count ?? targets.length;
    if (!count) return toast("Each of these has a decision. To change several at once, filter by Decided.");
    const [{ position, decision: replaced } = {}] = targets;
    const last = grid.items.findLastIndex((item) => grid.targets.includes(item));
    const request = { verdict, label, new_class: isNew, count, selection: everything?.selection };
    this.ledger.decide(request, targets, { ...pages.place, position });
    const open = grid.items.findIndex((item, index) => index > last && (replaced || !item.decision));
    const spared = grid.count > count && `. ${counted(grid.count - count, "earlier decision")} stayed.`;
    if (grid.count > 1) toast(`${VERDICTS[verdict].title}: ${counted(count, "image")}`, spared);
    else if (replaced && !this.ledger.own(replaced.step))
      toast("That replaces a decision by ", h("bdi", replaced.by ?? "local"), ". U brings it back.");
    else if (open < 0 && !pages.hasMore)
      toast("That was the last image here. Clean again to learn from your decisions.");
    grid.select([]);
    if (everything) workspace.reload();
    else if (open >= 0) workspace.advance(open);
    else if (pages.hasMore) pages.next();
    else workspace.advance(last);
  }

  pick() {
    if (!this.ready) return;
    const { count, targets } = this.grid;
    const { dataset, report } = this.context;
    const [item] = targets;
    const title = count > 1 ? `Pick a class for ${counted(count, "image")}` : "Pick a class";
    const hints = item && { likely: likelyClasses(item), picture: count === 1 && photo(dataset, item, SIZES.card) };
    pickClass(title, report, (name, isNew) => this.decide("label", name, isNew), { ...hints, mayAdd: true });
  }

  pickAlternative(index) {
    const alternative = this.ready && this.grid.count === 1 && this.grid.targets[0]?.alternatives[index];
    if (alternative) this.decide("label", alternative.label);
  }

  undo() {
    const step = this.ledger.last;
    if (!step) return toast("Nothing is left to undo in this tab. History lists every decision.");
    this.ledger.undo(step);
    toast(`Undone: ${counted(step.count, "image")}`);
    return this.returnTo(step);
  }

  redo() {
    const step = this.ledger.lastUndone;
    if (!step) return toast("Nothing is left to redo in this tab. History lists every decision.");
    this.ledger.redo(step);
    toast(`Redone: ${counted(step.count, "image")}`);
    return this.returnTo(step);
  }

  returnTo(step) {
    const index = this.grid.items.findIndex(({ position }) => position in step.before);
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
