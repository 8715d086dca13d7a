// Starts the HTML file, whose data and images lie in the document itself.
import { h } from "./dom.js";
import { chance } from "./format.js";
import { named, openDialog } from "./parts.js";
import { reportView } from "./report.js";
import { TASKS } from "./tasks.js";

const embedded = JSON.parse(document.getElementById("data").textContent);
const reported = TASKS[embedded.report.task];

/** Only the commonest pairs and tags have any. */
const picturesOf = (wanted) =>
  embedded.galleries.find(({ selection }) => Object.keys(wanted).every((key) => selection[key] === wanted[key]))
    ?.pictures ?? [];

const captioned = ({ source, given_label: given, suggested_label: suggested, confidence, ...item }) =>
  h(
    "figure",
    h("img", { src: source, alt: "" }),
    h(
      "figcaption",
      suggested && reported.change(given, suggested),
      suggested && h("span.muted", `${chance(confidence)} sure`),
      h("span.muted", named(reported.name(item))),
    ),
  );

function opener(selection, label) {
  const onclick = () =>
    openDialog(
      label.cloneNode(true),
      h("div.pictures", { tabindex: 0 }, picturesOf(selection).map(captioned)),
      "large",
    );
  return picturesOf(selection).length ? h("button", { type: "button", onclick }, label) : label;
}

document.querySelector("main").append(
  h(
    "div.stack",
    reportView(embedded.report, embedded.frequencies, {
      pictures: async (selection, limit) => picturesOf(selection).slice(0, limit),
      link: (_, label) => label,
      opener,
    }),
  ),
);
