import { fill, h } from "../../report/dom.js";
import { columns, notice, panel } from "../../report/parts.js";
import { get, isActive, pause, post, send, withQuery } from "../api.js";
import { busyButton } from "../feedback.js";
import { openApi } from "../fields.js";
import { settled } from "../review/outbox.js";

const results = ({ item }) => [
  ["labels.csv", `A row for each ${item.one}, with the label to use.`],
  ["report.html", "The report with its pictures, as one file to share."],
  ["report.json", "The report's figures."],
];
const MODEL = [
  ["adapter.safetensors", "The classifier trained on the corrected labels."],
  ["model-card.md", "What it was trained on, and how to use it."],
];

const entry = (title, text, action) => h("li.download", h("div", h("b", title), h("p.muted", text)), action);
const link = (title, href, kind = "plain") =>
  checked(h(`a.button.${kind}`, { href, download: true, "aria-label": `Download ${title}` }, "Download"));

/** A browser does not say why a download was refused, so the link first asks for the answer's head. */
function checked(anchor) {
  anchor.addEventListener("click", async (event) => {
    if (!event.isTrusted) return;
    event.preventDefault();
    await (await send(anchor.href)).body.cancel();
    anchor.click();
  });
  return anchor;
}

/** Each as `[name, title, text]`: the user's own table, then the others by title. */
async function exportFormats() {
  const { parameters } = (await openApi()).paths["/v1/jobs/{id}/exports/{name}"].get;
  const key = ([name, title]) => (name === "table" ? "" : title);
  const formats = parameters.find(({ name }) => name === "name").schema["x-formats"];
  return formats.toSorted((a, b) => key(a).localeCompare(key(b)));
}

/** The ONNX file takes a while to make, so it is made on request. */
function onnx(path, signal) {
  const [action, failure] = [h("div.row"), h("div", { hidden: true })];

  async function build() {
    fill(start, "Building…");
    try {
      let state = await post(`${path}/onnx`);
      while (isActive(state)) state = await pause(1).then(() => get(`${path}/onnx`, {}, signal));
      if (state.status === "succeeded") fill(action, link("model.onnx", `${path}/model.onnx`, "primary"));
      fill(failure, notice("error", state.error)).hidden = !state.error;
    } finally {
      fill(start, "Build");
    }
  }

  const start = busyButton("Build", build);
  return [
    entry("model.onnx", "Encoders and classifier as one graph, to run without CARE.", fill(action, start)),
    failure,
  ];
}

export async function downloadsTab({ path, dataset, report, task, signal }) {
  await settled();
  const file = ([name, text]) =>
    entry(name, text, link(name, `${path}/${name}`, name === "labels.csv" ? "primary" : "plain"));
  const applies = ([name]) => dataset.exports.includes(name) && !(name === "probabilities" && report.audit_only);
  const formats = (await exportFormats()).filter(applies);
  const [list, changedOnly] = [h("ul"), h("input", { type: "checkbox", onchange: listExports })];

  function listExports() {
    const url = (name) => withQuery(`${path}/exports/${name}`, { changed_only: changedOnly.checked || null });
    fill(
      list,
      formats.map(([name, title, text]) => entry(title, text, link(title, url(name)))),
    );
  }

  listExports();
  const [graph, failure] = onnx(path, signal);
  return columns(
    h(
      "div.stack",
      panel(
        "Results",
        "People's decisions override the method in the labels and in every export.",
        h("ul", results(task).map(file)),
      ),
      !report.audit_only &&
        panel("Model", "It learns from new decisions when you clean again.", h("ul", MODEL.map(file), graph), failure),
    ),
    panel(
      "Other formats",
      null,
      h("label.row", changedOnly, `Only the ${task.item.many} that were changed or dropped`),
      list,
    ),
  );
}
