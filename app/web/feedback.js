// How the page says that something is under way, done, empty or wrong.
import { fill, h } from "../report/dom.js";
import { button, notice, openDialog } from "../report/parts.js";

const toasts = document.getElementById("toasts");

/** A short message, which replaces the last one. */
export function toast(...body) {
  const message = h("div.toast", body);
  toasts.querySelector(".toast:not(.error)")?.remove();
  toasts.append(message);
  setTimeout(() => message.remove(), 5000);
}

/** A failure, which stays until it is dismissed. */
export function complain(text) {
  const dismiss = button("✕", () => message.remove(), "quiet", { "aria-label": "Dismiss" });
  const message = h("div.toast.error", { role: "alert" }, h("span", text), dismiss);
  fill(toasts, message);
  return message;
}

export const emptyState = (heading, title, text, ...actions) =>
  h("div.panel.empty", h(heading, title), h("p", text), actions.length > 0 && h("div.row", actions));

export const progressBar = (label) => h("progress", { max: 1, "aria-label": label });

/** A button that rests until its work is over. The second click of a double click does nothing. */
export function busyButton(label, work, kind) {
  const element = button(
    label,
    async ({ detail }) => {
      if (detail > 1) return;
      element.disabled = true;
      await work().finally(() => (element.disabled = false));
    },
    kind,
  );
  return element;
}

/** A form that shows why its `submit` failed beside its button, and keeps what was typed. */
export function form({ label, submit, kind = "primary", note }, ...fields) {
  const failure = h("div", { hidden: true });
  const send = h(`button.button.${kind}`, label);

  async function onsubmit(event) {
    event.preventDefault();
    [send.disabled, failure.hidden] = [true, true];
    try {
      await submit();
    } catch (error) {
      fill(failure, notice("error", error.message)).hidden = false;
    }
    send.disabled = false;
  }

  return h("form.stack", { onsubmit }, fields, failure, h("div.row", send, note && h("span.muted", note)));
}

/** A form in a dialog, which closes once it has succeeded. */
export function formDialog(title, { submit, size, ...options }, ...fields) {
  const dialog = openDialog(
    title,
    form({ ...options, submit: () => submit().then(() => dialog.close()) }, fields),
    size,
  );
}

export const deleteButton = (noun, warning, submit) =>
  button("Delete", () =>
    formDialog(`Delete this ${noun}?`, { label: `Delete ${noun}`, kind: "danger", submit }, h("p", warning)),
  );

/** Asks before the tab is closed, until `work` is over. */
export function holdTab(work) {
  const ask = (event) => event.preventDefault();
  addEventListener("beforeunload", ask);
  return work.finally(() => removeEventListener("beforeunload", ask));
}
