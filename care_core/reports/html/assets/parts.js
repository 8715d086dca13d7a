// The small pieces that every view is made of.
import { h } from "./dom.js";
import { sentence } from "./format.js";

export const panel = (title, hint, ...body) =>
  h("section.panel", h("header", h("h2", title), hint && h("p.muted", hint)), body);

export const columns = (...panels) => h("div.columns", panels);

export const button = (label, onclick, kind = "plain", attributes = {}) =>
  h(`button.button.${kind}`, { type: "button", onclick, ...attributes }, label);

/** `kind` is info, warning or error. */
export const notice = (kind, ...body) => h(`div.notice.${kind}`, { role: kind === "error" ? "alert" : null }, body);

/** Each figure is `[label, value, note]`. */
export const figures = (...entries) =>
  h(
    "dl.figures",
    entries.map(([label, value, note]) => h("div", h("dt", label), h("dd", value), note && h("dd.muted", note))),
  );

export const facts = (entries) =>
  h(
    "dl.facts",
    entries.filter(Boolean).map(([label, value]) => h("div", h("dt", label), h("dd", value))),
  );

/** A user's text on one line: cut short where it must be, and unable to reorder the text around it. */
export const named = (text) => h("bdi.name", { title: text }, text);

const FAMILIES = [
  [/dinov2/i, "DINOv2"],
  [/siglip/i, "SigLIP"],
  [/^open_clip:(?!dir=)/, "CLIP"],
];

/** An expert's name, such as `linear timm:vit_base_patch14_dinov2@168`, with its encoder in brief. */
export function expert(name) {
  if (!name.includes(":")) return h("span.name", { title: name }, sentence(name));
  const [, kind, encoder, size] = name.match(/^(\S*) ?(.*?)(?:@(\d+))?$/s);
  const brief = FAMILIES.find(([pattern]) => pattern.test(encoder))?.[1] ?? encoder.split(/[:/]/).at(-1);
  return h("span.name", { title: name }, sentence(kind), brief && ` · ${brief}`, size && ` ${size}`);
}

export const change = (from, to) => h("span.change", named(from ?? "no label"), h("span.muted", "→"), named(to));

export const meter = (share, text, tone = "accent") =>
  h("span.meter", h(`span.track.${tone}`, { "--share": share || 0 }), h("span", text));

/** Each entry is `[tone, label]`. */
export const legend = (entries) =>
  h(
    "ul.legend",
    entries.map(([tone, label]) => h("li", h(`span.swatch.${tone}`), label)),
  );

/** Opens a modal dialog, which leaves the document once it is closed. */
export function openDialog(title, body, kind = "medium") {
  const dialog = h(
    `dialog.${kind}`,
    {
      "aria-label": title.textContent ?? title,
      onclose: () => dialog.remove(),
      onmousedown: ({ target }) => target === dialog && dialog.close(),
    },
    h(
      "div.stack",
      h(
        "div.spread",
        h("h2", title),
        button("✕", () => dialog.close(), "quiet", { "aria-label": "Close" }),
      ),
      body,
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
