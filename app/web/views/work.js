// What datasets and jobs share: a heading, a status, and progress while a worker has them.
import { fill, h } from "../../report/dom.js";
import { duration, percent, sentence } from "../../report/format.js";
import { named } from "../../report/parts.js";
import { watch } from "../api.js";
import { progressBar } from "../feedback.js";
import { refresh } from "../router.js";

const TONES = { queued: "neutral", running: "accent", succeeded: "good", failed: "error", cancelled: "neutral" };
const STAGES = {
  ingest: "Reading the files",
  load: "Loading the dataset",
  weights: "Loading the encoders. Their first use downloads about 1 GB",
  embed: "Embedding the images",
  relabel: "Weighing the labels",
  audit: "Looking for other faults",
  train: "Training the adapter",
  report: "Working out the report",
  export: "Writing the results",
};

export const statusTag = ({ status }, success) =>
  h(`span.tag.${TONES[status]}`, status === "succeeded" ? success : sentence(status));

/** `trail` is the `[href, text]` of each view above this one. */
export function heading(trail, title, ...actions) {
  const links = [["#/", "Datasets"], ...trail].map(([href, text]) => h("li", h("a", { href }, named(text))));
  return h(
    "header.heading",
    h("div", h("nav", { "aria-label": "Breadcrumb" }, h("ol.trail", links)), h("h1", named(title))),
    h("div.row", actions),
  );
}

/** Shows the work at `path` as it goes on, and draws the view anew when it ends. `changed` gets each state. */
export function progressPanel(path, first, signal, { stages = [], changed } = {}) {
  const [title, left, bar, steps] = [
    h("h2", { "aria-live": "polite" }),
    h("span"),
    progressBar("Progress"),
    h("ol.stages"),
  ];

  function show(state) {
    if (!state) return fill(left, "The server cannot be reached. Trying again…");
    const { status, stage, progress, eta_seconds: eta } = state;
    const running = status === "running";
    const now = running ? stages.indexOf(stage === "weights" ? "embed" : stage) : -1;
    const text = running ? (STAGES[stage] ?? "Starting") : "Waiting in the queue";
    if (title.textContent !== text) fill(title, text);
    fill(left, running && [h("b", percent(progress, 0)), eta !== null && ` · about ${duration(eta)} left`]);
    bar.value = progress;
    fill(
      steps,
      stages.map((name, index) =>
        h(index < now ? "li.done" : "li", { "aria-current": index === now && "step" }, sentence(name)),
      ),
    );
    return changed?.(state);
  }

  show(first);
  const ended = () => signal.aborted || refresh();
  watch(path, show, signal).then(ended, ended);
  return h("section.panel", h("div.spread", title, left), bar, stages.length > 0 && steps);
}
