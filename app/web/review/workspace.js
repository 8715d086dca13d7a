// What the review shows: the filters, the grid, and the current image beside it or in its place.
import { fill, h } from "../../report/dom.js";
import { button } from "../../report/parts.js";
import { pager, refill } from "../../report/table.js";
import { emptyState } from "../feedback.js";
import { reasons, SIZES } from "./cards.js";
import { filters, selectionOf } from "./filters.js";
import { Grid } from "./grid.js";
import { PAGE, Pages } from "./pages.js";
import { progressLine } from "./progress.js";

export class Workspace {
  large = false;
  #filters = h("div.row.filters");
  #pager = h("div.pager");
  #progress = h("div.row");
  #others = h("span.muted");
  #picture = h("div.picture");
  #reasons = h("div.reasons");
  #inspector = h("aside.panel.inspector", { tabindex: 0 }, this.#picture, this.#reasons);
  #onward = button("Show the next page", () => this.pages.next(), "onward");
  #nothing;
  #body;
  #pictured;
  #painted;

  /**
   * `moved` is called when the cursor or the selection changes, and `choose` with the index of one of an item's
   * choices. `tools` go beside the pager.
   */
  constructor(context, { moved, choose, tools }) {
    Object.assign(this, { context, choose });
    const { item } = context.task;
    const clear = button("Clear the filters", () => this.pages.load({}));
    this.#nothing = emptyState("h2", `No ${item.one} matches`, "Try other filters.", clear);
    this.#inspector.ariaLabel = `The current ${item.one}`;
    this.grid = new Grid(context, { moved, choose, opened: () => this.enlarge(true) });
    this.pages = new Pages(context, {
      busy: (loading) => this.#body.setAttribute("aria-busy", loading),
      loaded: (options) => this.#show(options),
    });
    this.#body = h("div.workspace", this.grid.element, this.#inspector);
    this.elements = [
      h("div.spread", this.#filters, h("div.row", this.#pager, tools)),
      h("div.spread.progress", { role: "group", "aria-label": "Progress" }, this.#progress, this.#others),
      this.#nothing,
      this.#body,
      this.#onward,
    ];
  }

  /** The cursor starts on the image at `position`, on the `last`, or else on the first that is undecided. */
  #show({ position, last, keepFocus }) {
    const { pages } = this;
    const { items, offset, total } = pages;
    this.#nothing.hidden = total > 0;
    this.#body.hidden = !total;
    this.#onward.hidden = !pages.hasMore;
    const held = this.context.task.item.count(pages.withOthers);
    fill(this.#others, pages.withOthers > 0 && `Other reviewers have ${held} in view.`);
    refill(
      this.#filters,
      filters(selectionOf(pages.place), this.context, (selection, typing) =>
        pages.load(selection, { keepFocus: typing }),
      ),
    );
    refill(
      this.#pager,
      pager(offset, PAGE, total, (to) => (to > offset ? pages.next() : pages.previous())),
    );
    const wanted = (item) => (position === undefined ? !item.decision : item.position === position);
    this.grid.show(items, last ? items.length - 1 : items.findIndex(wanted));
    if (!keepFocus) this.focus();
  }

  showProgress(progress) {
    fill(this.#progress, progressLine(progress));
  }

  reload() {
    return this.pages.load(this.pages.place, { position: this.grid.current?.position, replace: true });
  }

  /** Moves the cursor, over the page's ends too. */
  advance(index) {
    const { cursor, items } = this.grid;
    if (index >= items.length && cursor === items.length - 1) this.pages.next();
    else if (index < 0 && cursor === 0) this.pages.previous({ last: true });
    else this.grid.move(index);
    this.focus();
  }

  focus() {
    (this.large ? this.#inspector : this.grid.element).focus({ preventScroll: true });
  }

  enlarge(large) {
    this.large = large;
    this.#body.classList.toggle("large", large);
    this.grid.select([]);
    this.advance(this.grid.cursor);
    if (large) this.#body.scrollIntoView({ block: "nearest" });
  }

  paint() {
    const { current, dataset, task } = this.grid;
    this.grid.paint();
    if (!current) return;
    const size = this.large ? SIZES.large : SIZES.card;
    const pictured = `${current.position} ${size}`;
    const painted = JSON.stringify([current.position, current.decision, task.state(current)]);
    if (pictured !== this.#pictured) fill(this.#picture, task.picture(dataset, current, size, task.name(current)));
    if (painted !== this.#painted) refill(this.#reasons, reasons(this.context, current, this.choose));
    [this.#pictured, this.#painted] = [pictured, painted];
  }
}
