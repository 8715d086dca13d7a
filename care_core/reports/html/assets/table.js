// A table that draws one page of its rows, so that it reads the same with ten rows or 100,000.
import { fill, h } from "./dom.js";
import { number } from "./format.js";
import { button } from "./parts.js";

export function pager(offset, size, total, turn) {
  const arrow = (label, sign, to, off) =>
    button(sign, () => off || turn(to), "plain", { "aria-label": label, "aria-disabled": String(off) });
  return [
    h(
      "span.muted",
      `${number(Math.min(total, offset + 1))}–${number(Math.min(total, offset + size))} of ${number(total)}`,
    ),
    arrow("Previous page", "‹", Math.max(0, offset - size), offset === 0),
    arrow("Next page", "›", offset + size, offset + size >= total),
  ];
}

/** Fills an element anew, and keeps the focus on the control in the same place. */
export function refill(element, ...children) {
  const controls = () => [...element.querySelectorAll("button, a, select")];
  const focused = controls().indexOf(document.activeElement);
  fill(element, children);
  controls()[focused]?.focus({ preventScroll: true });
}

/**
 * A column is `{title, cell(row), by(row), kind}`. `by` gives a number to sort on, largest first; `kind` is a class.
 * `text(row)` is what the search box looks in, and `sort` is the index of the column to start with.
 */
export function pagedTable({ label, rows, columns: fields, text, sort, size = 10 }) {
  const view = { query: "", offset: 0, sort, sign: -1 };
  const [head, body, foot] = [h("tr"), h("tbody"), h("div.pager")];

  function heading({ title, by, kind = "text" }, index) {
    const active = view.sort === index;
    const order = () => show({ sort: index, sign: active ? -view.sign : -1, offset: 0 });
    return h(
      `th.${kind}`,
      { scope: "col", "aria-sort": active && (view.sign < 0 ? "descending" : "ascending") },
      by ? h("button", { type: "button", onclick: order }, title) : title,
    );
  }

  function show(changes) {
    const { query, offset, sign } = Object.assign(view, changes);
    const found = rows.filter((row) => !query || text(row).toLowerCase().includes(query));
    const by = fields[view.sort]?.by;
    if (by) found.sort((one, other) => sign * (by(one) - by(other)));
    const line = (row) =>
      h(
        "tr",
        fields.map(({ cell, kind = "text" }) => h(`td.${kind}`, cell(row))),
      );
    refill(head, fields.map(heading));
    fill(body, found.slice(offset, offset + size).map(line));
    if (!found.length) body.append(h("tr", h("td.muted", { colspan: fields.length }, "Nothing matches.")));
    refill(
      foot,
      pager(offset, size, found.length, (to) => show({ offset: to })),
    );
  }

  show({});
  const search = h("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": `Search ${label}`,
    oninput: () => show({ query: search.value.trim().toLowerCase(), offset: 0 }),
  });
  return h(
    "div.table",
    h("table", { "aria-label": label }, h("thead", head), body),
    rows.length > size && h("div.spread", search, foot),
  );
}
