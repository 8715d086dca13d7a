// A page of cards, with a cursor and a selection.
import { fill, h } from "../../report/dom.js";
import { cardBody, cardLines, verdictTag } from "./cards.js";

export class Grid {
  items = [];
  cursor = 0;
  selected = new Set();
  /** While the matches on every page are selected: `{selection, count}`. */
  everything = null;
  element = h("div.cards", { role: "listbox", "aria-multiselectable": "true", tabindex: 0, autofocus: true });
  #anchor = 0;

  /**
   * `moved` is called when the cursor or the selection changes, `opened` on a second click, and `choose(index)` on a
   * click on the part of a card that has that `data-choice`.
   */
  constructor({ dataset, task }, { moved, opened, choose }) {
    Object.assign(this, { dataset, task, moved, opened, choose });
    this.element.ariaLabel = task.item.Many;
  }

  get current() {
    return this.items[this.cursor];
  }

  /** The items in view that are selected, or else the current one. */
  get targets() {
    return this.selected.size || this.everything ? [...this.selected] : [this.current];
  }

  get count() {
    return this.everything?.count ?? this.targets.length;
  }

  get columns() {
    return getComputedStyle(this.element).gridTemplateColumns.split(" ").length;
  }

  show(items, cursor) {
    const card = (item, index) =>
      h(
        "div.card",
        { role: "option", id: `image-${item.position}`, onclick: (event) => this.#click(index, event) },
        cardBody(this.dataset, item),
        h("div.stamp"),
      );
    this.items = items;
    fill(this.element, items.map(card));
    this.select([]); // That paints the cards, which the scrolling needs at their full height.
    this.move(cursor);
  }

  #click(index, { shiftKey, ctrlKey, metaKey, target }) {
    const choice = target.closest("[data-choice]")?.dataset.choice;
    if (shiftKey) this.extend(index);
    else if (ctrlKey || metaKey || target.matches(".check")) this.toggle(index);
    else if (choice) this.#chosen(index, Number(choice));
    else if (this.selected.size) this.toggle(index);
    else if (index === this.cursor) this.opened();
    else this.move(index);
  }

  /** Nothing scrolls, so that the card stays under the pointer for the next click. */
  #chosen(index, choice) {
    this.cursor = this.#anchor = index;
    this.moved();
    this.choose(choice);
  }

  #point(index) {
    this.cursor = Math.min(this.items.length - 1, Math.max(0, index));
    this.element.children[this.cursor]?.scrollIntoView({ block: "nearest" });
  }

  move(index) {
    this.#point(index);
    this.#anchor = this.cursor;
    this.moved();
  }

  extend(index) {
    this.#point(index);
    this.select(this.items.slice(Math.min(this.#anchor, this.cursor), Math.max(this.#anchor, this.cursor) + 1));
  }

  toggle(index) {
    this.#point(index);
    this.#anchor = this.cursor;
    if (this.current && !this.selected.delete(this.current)) this.selected.add(this.current);
    this.select(this.selected);
  }

  select(items, everything = null) {
    this.selected = new Set(items);
    this.everything = everything;
    this.moved();
  }

  paint() {
    this.items.forEach((item, index) => {
      const [card, decision] = [this.element.children[index], item.decision];
      card.classList.toggle("current", index === this.cursor);
      card.ariaSelected = String(this.selected.has(item));
      if (decision || card.dataset.verdict) fill(card.lastChild, verdictTag(this.task, item));
      const [lines, state] = [card.querySelector(".lines"), this.task.state(item)];
      if (lines.dataset.state !== state) fill(lines, cardLines(this.task, item)).dataset.state = state;
      card.classList.toggle("unsaved", Boolean(decision?.unsaved));
      card.dataset.verdict = decision?.verdict ?? "";
    });
    this.element.setAttribute("aria-activedescendant", this.element.children[this.cursor]?.id ?? "");
  }
}
