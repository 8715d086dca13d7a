import { fill, h } from "../../report/dom.js";
import { named, openDialog } from "../../report/parts.js";

const SHOWN = 200;

/** The classes that an image is likeliest to be, apart from the one it has. */
export const likelyClasses = (item, apart) =>
  [
    item.suggested_label,
    item.given_label,
    ...item.alternatives.map(({ label }) => label),
    ...Object.values(item.votes),
    ...item.neighbours.map(({ label }) => label),
  ].filter((name) => name && name !== apart);

/**
 * A dialog in which to type a few letters and press Enter. The `likely` classes come first, or they `only`. With
 * `mayAdd`, the last choice is a new class, and `picked(name, isNew)` tells. It is never first, so a typo adds none.
 */
export function pickClass(title, { report, task: { kind } }, picked, { likely = [], only, picture, mayAdd } = {}) {
  const names = [...new Set([...likely, ...(only ? [] : report.classes.map(({ name }) => name))])];
  const [list, rest] = [h("ul.choices", { id: "choices", role: "listbox", "aria-label": kind.Many }), h("p.muted")];
  let [found, fresh, active] = [names, "", 0];

  function choose(name) {
    if (name === fresh) report.classes.push({ name, added: true });
    dialog.close();
    picked(name, report.classes.find((one) => one.name === name)?.added);
  }

  function point(index) {
    list.children[active]?.setAttribute("aria-selected", "false");
    const option = list.children[(active = index)];
    option?.setAttribute("aria-selected", "true");
    option?.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", option?.id ?? "");
  }

  function show() {
    const option = (name, index) =>
      h(
        "li",
        { role: "option", id: `choice-${index}`, onclick: () => choose(name) },
        named(name === fresh ? `Add the ${kind.one} “${name}”` : name),
      );
    fill(list, [...found.slice(0, SHOWN), fresh].filter(Boolean).map(option)).hidden = !list.children.length;
    fill(
      rest,
      found.length > SHOWN
        ? `${kind.count(found.length)}. Type to narrow them down.`
        : !found.length && `No ${kind.one} matches.`,
    );
    input.ariaExpanded = String(!list.hidden);
    point(found.length ? 0 : -1);
  }

  function oninput() {
    const typed = input.value.trim().toLowerCase();
    const rank = (name) => (name.toLowerCase() === typed ? 0 : name.toLowerCase().startsWith(typed) ? 1 : 2);
    found = names.filter((name) => name.toLowerCase().includes(typed)).sort((one, other) => rank(one) - rank(other));
    fresh = mayAdd && found[0]?.toLowerCase() !== typed ? input.value.trim() : "";
    show();
  }

  function onkeydown(event) {
    const move = { ArrowUp: -1, ArrowDown: 1, Enter: 0 }[event.key];
    if (move === undefined || list.hidden || event.isComposing) return;
    event.preventDefault();
    event.stopPropagation();
    if (move) point(Math.min(list.children.length - 1, Math.max(0, active + move)));
    else list.children[active]?.click();
  }

  const input = h("input", {
    role: "combobox",
    "aria-label": kind.One,
    "aria-controls": "choices",
    placeholder: `Type a ${kind.one}`,
    autofocus: true,
    autocomplete: "off",
    oninput,
    onkeydown,
  });
  show();
  const dialog = openDialog(title, [picture, input, list, rest], "picker");
}
