// Keyboard commands, and the buttons that show them.
import { h } from "../../report/dom.js";
import { button } from "../../report/parts.js";

/** Some keyboards need Shift for a digit, and most for the question mark. */
function keyName({ key, ctrlKey, metaKey, shiftKey }) {
  const name = key === " " ? "Space" : key.length === 1 ? key.toUpperCase() : key;
  return `${ctrlKey || metaKey ? "Control+" : ""}${shiftKey && !/^[?\d]$/.test(key) ? "Shift+" : ""}${name}`;
}

/** `commands` maps names such as `A` or `Shift+ArrowUp` to functions. Only arrows repeat: a held key decides once. */
export function bindKeys(commands, signal) {
  function onkeydown(event) {
    const name = keyName(event);
    const controls =
      name === "Enter" || name === "Space" ? "input, select, textarea, button, a" : "input, select, textarea";
    if (!commands[name] || event.altKey || event.target.closest(controls) || document.querySelector("dialog[open]"))
      return;
    event.preventDefault();
    if (!event.repeat || name.includes("Arrow")) commands[name]();
  }

  addEventListener("keydown", onkeydown, { signal });
}

export const keyButton = (key, label, command, kind) =>
  button([h("kbd", { "aria-hidden": "true" }, key), label], () => command(), kind, { "aria-keyshortcuts": key });
