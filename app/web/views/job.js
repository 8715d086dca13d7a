// A job: live while it runs, then its tabs.
import { classSizes } from "../../report/charts.js";
import { fill, h } from "../../report/dom.js";
import { moment } from "../../report/format.js";
import { button, columns, notice, panel } from "../../report/parts.js";
import { historyPanel, reportView } from "../../report/report.js";
import { get, imageUrl, isActive, post, remove } from "../api.js";
import { busyButton, deleteButton, emptyState } from "../feedback.js";
import { settled } from "../review/outbox.js";
import { reviewTab } from "../review/review.js";
import { spotCheckTab } from "../review/spot-check.js";
import { go, href, refresh } from "../router.js";
import { taskOf } from "../tasks/index.js";
import { downloadsTab } from "./downloads.js";
import { cleanAgain } from "./new-job.js";
import { heading, progressPanel } from "./work.js";

const STAGES = ["load", "embed", "relabel", "audit", "train", "report", "export"];
const THUMBNAIL = 160;

async function reportTab({ job, path, report, signal }) {
  const link = (selection, label) => h("a", { href: href(`/jobs/${job.id}/review`, selection) }, label);

  async function pictures(selection, limit) {
    const { items } = await get(`${path}/review`, { ...selection, limit }, signal);
    return items.map(({ position }) => ({ source: imageUrl(job.dataset_id, position, THUMBNAIL) }));
  }

  const spotCheck = h("a", { href: href(`/jobs/${job.id}/spot-check`) }, "Start the spot check");
  return reportView(report, await get(`${path}/frequencies`, {}, signal), { link, opener: link, pictures, spotCheck });
}

const TABS = [
  [undefined, "Report", reportTab],
  ["review", "Review", reviewTab],
  ["spot-check", "Spot check", spotCheckTab],
  ["downloads", "Downloads", downloadsTab],
];

function liveCharts(task, { classes, counts }) {
  const { item, kind } = task;
  const waiting = h("p.blank", "The history starts with the first round of votes.");
  return [
    counts.length > 0 &&
      panel(
        `${kind.One} counts`,
        `Training ${item.many} per ${kind.one}.`,
        classSizes(task, classes, counts[0], counts.length > 1 ? counts.at(-1) : null, "Now"),
      ),
    counts.length > 1 ? historyPanel(task, { classes, counts }) : panel(`${kind.One}-frequency history`, null, waiting),
  ];
}

function live(job, path, dataset, signal) {
  const [task, { classes }] = [taskOf(dataset), dataset];
  const given = classes.length ? [classes.map(({ splits }) => splits.train ?? 0)] : [];
  const charts = columns(liveCharts(task, { classes: classes.map(({ name }) => name), counts: given }));
  let [rounds, asking] = [null, false];

  async function changed({ stage }) {
    if (asking || STAGES.indexOf(stage) < STAGES.indexOf("relabel")) return;
    asking = true;
    const frequencies = await get(`${path}/frequencies`, {}, signal).catch(() => null); // The next state asks again.
    if (frequencies?.counts.length && frequencies.counts.length !== rounds)
      fill(charts, liveCharts(task, frequencies));
    rounds = frequencies?.counts.length;
    asking = false;
  }

  return [progressPanel(path, job, signal, { stages: STAGES, changed }), charts];
}

/** The last finished job's dataset and report, which may be large. Only the report's own tab shows its counts. */
let kept = {};

async function details(job, path, tab, signal) {
  if (kept.id === job.id && tab) return kept;
  await settled();
  const [dataset, report] = await Promise.all([
    get(`v1/datasets/${job.dataset_id}`, {}, signal),
    job.status === "succeeded" && get(`${path}/report.json`, {}, signal),
  ]);
  if (report) kept = { id: job.id, dataset, report };
  return { dataset, report };
}

export async function jobView({ id, tab, query, signal }) {
  const path = `v1/jobs/${id}`;
  const job = await get(path, {}, signal);
  const { dataset, report } = await details(job, path, tab, signal);
  const parent = `/datasets/${dataset.id}`;
  const name = dataset.version > 1 ? `${dataset.name}, version ${dataset.version}` : dataset.name;
  const about = h("span.muted", [moment(job.created_at), job.summary].filter(Boolean).join(" · "));
  const head = (...actions) => heading([[href(parent), name]], `Job ${job.number}`, about, actions);
  if (isActive(job))
    return [
      head(busyButton("Cancel job", () => post(`${path}/cancel`).then(refresh))),
      live(job, path, dataset, signal),
    ];

  const actions = [
    deleteButton("job", "Its results are removed for good. The dataset stays.", () =>
      remove(path).then(() => go(parent)),
    ),
    button("Clean again", () => cleanAgain(job, dataset), "primary"),
  ];
  const anew = h("p", h("a", { href: href(parent) }, "Start a new job from the dataset"));
  if (job.status === "failed")
    return [head(actions), notice("error", h("b", "This job failed"), h("p", job.error)), anew];
  if (!report)
    return [
      head(actions),
      emptyState("h2", "This job was cancelled", "The images that it embedded need not be embedded again."),
    ];

  const link = ([name, title]) =>
    h("a", { href: href(`/jobs/${id}${name ? `/${name}` : ""}`), "aria-current": name === tab && "page" }, title);
  const [, , content] = TABS.find(([name]) => name === tab);
  return [
    head(actions),
    h("nav.tabs", { "aria-label": "Job" }, TABS.filter(([name]) => name !== "spot-check" || !report.audit_only).map(link)),
    await content({ job, path, dataset, report, task: taskOf(dataset), query, signal }),
  ];
}
