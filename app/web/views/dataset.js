import { classSizes } from "../../report/charts.js";
import { h } from "../../report/dom.js";
import { moment, number, sentence } from "../../report/format.js";
import { button, columns, facts, figures, named, notice, openDialog, panel } from "../../report/parts.js";
import { fileReasons, skippedFiles, unusable } from "../../report/report.js";
import { pagedTable } from "../../report/table.js";
import { get, isActive, remove, usedSplits } from "../api.js";
import { deleteButton } from "../feedback.js";
import { go, href } from "../router.js";
import { taskOf } from "../tasks/index.js";
import { interrupted } from "../upload/tray.js";
import { newJob } from "./new-job.js";
import { laterVersion, newVersion, readAgain, versionLinks } from "./versions.js";
import { heading, progressPanel, statusTag } from "./work.js";

const LISTED_JOBS = 1000;
const LISTED_TABLES = 10;

function summary({ images, classes, splits, skipped }, { item, kind, coverage }) {
  const counts = classes.map(({ count }) => count).sort((one, other) => other - one);
  const labels = counts.reduce((sum, count) => sum + count, 0);
  const parts = usedSplits(splits).map((split) => `${number(splits[split])} ${split}`);
  return h(
    "section.panel",
    { "aria-label": "Summary" },
    figures(
      [item.Many, number(images), parts.join(" · ")],
      [
        kind.Many,
        number(classes.length),
        counts.length > 0 && `of ${number(counts.at(-1))} to ${item.count(counts[0])}`,
      ],
      coverage(images, labels),
      ["Skipped files", number(unusable(skipped).length)],
    ),
  );
}

const sizes = ({ classes }, task) =>
  panel(
    `${task.item.Many} per ${task.kind.one}`,
    null,
    classSizes(
      task,
      classes.map(({ name }) => name),
      classes.map(({ count }) => count),
    ),
  );

const jobList = (rows) =>
  panel(
    "Jobs",
    null,
    pagedTable({
      label: "jobs",
      rows,
      size: 5,
      text: (job) => `Job ${job.number} ${job.summary} ${moment(job.created_at)} ${job.status}`,
      columns: [
        {
          title: "Job",
          cell: (job) => [
            h("a", { href: href(`/jobs/${job.id}`) }, `Job ${job.number}`),
            h("p.muted", moment(job.created_at)),
          ],
        },
        { title: "Options", cell: (job) => job.summary },
        { title: "Status", cell: (job) => statusTag(job, "Finished") },
      ],
    }),
  );

const unmatchedRows = (rows) =>
  panel(
    "Unmatched",
    "Rows of a table without an image, and images without a row.",
    fileReasons("unmatched rows", rows),
  );

const failure = async (dataset) => [
  notice("error", h("b", "This dataset could not be read"), h("p", dataset.error)),
  panel("Read it again", "If one of these settles it, there is no need to upload again.", await readAgain(dataset)),
];

function reading(dataset) {
  const change = async () =>
    openDialog("Read again", [h("p", "This makes the next version."), await readAgain(dataset)], "large");
  return panel(
    "How it was read",
    null,
    facts([
      ["Layout", dataset.layout],
      ...Object.entries(dataset.options).map(([name, value]) => [sentence(name), named([value].flat().join(", "))]),
      ...dataset.skipped
        .filter(({ used }) => used)
        .slice(0, LISTED_TABLES)
        .map(({ file, reason }) => [named(file), h("bdi", sentence(reason))]),
    ]),
    !laterVersion(dataset) && h("div", button("Read again…", change)),
  );
}

export async function datasetView({ id, signal }) {
  const path = `v1/datasets/${id}`;
  const [dataset, jobs] = await Promise.all([
    get(path, {}, signal),
    get("v1/jobs", { dataset_id: id, limit: LISTED_JOBS }, signal),
  ]);
  const task = taskOf(dataset);
  const ready = dataset.status === "succeeded";
  const head = heading(
    [],
    dataset.name,
    ready && !laterVersion(dataset) && button("New version", () => newVersion(dataset)),
    deleteButton("dataset", "Its images, jobs, results and decisions are removed for good.", () =>
      remove(path).then(() => go("/")),
    ),
  );
  if (isActive(dataset)) return [head, versionLinks(dataset), progressPanel(path, dataset, signal)];
  const problems = [
    skippedFiles(dataset.skipped),
    dataset.unmatched.length > 0 && unmatchedRows(dataset.unmatched),
  ];
  return [
    head,
    versionLinks(dataset),
    interrupted(`${path}/versions`),
    ready
      ? [
          dataset.notes.length > 0 &&
            notice(
              "info",
              dataset.notes.map((note) => h("p", note)),
            ),
          summary(dataset, task),
          columns(
            await newJob(dataset),
            h("div.stack", jobs.total > 0 && jobList(jobs.items), sizes(dataset, task), reading(dataset)),
          ),
        ]
      : await failure(dataset),
    problems.some(Boolean) && columns(problems),
  ];
}
