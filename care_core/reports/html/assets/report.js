// The report, as the page and the HTML file both show it.
import { annotatorRanking } from "./annotators.js";
import { classHistory, classSizes, shareHistory } from "./charts.js";
import { score } from "./classes.js";
import { h } from "./dom.js";
import { counted, duration, number, percent, percentRange, sentence } from "./format.js";
import { auditFindings } from "./galleries.js";
import { columns, expert, facts, figures, legend, meter, notice, panel } from "./parts.js";
import { pagedTable } from "./table.js";
import { TASKS } from "./tasks.js";

export const ACTIONS = {
  keep: { title: "Kept", tone: "neutral" },
  relabel: { title: "Sure change", tone: "accent" },
  review: { title: "Worth a look", tone: "warning" },
  drop: { title: "Better dropped", tone: "error" },
};

/** Files that were left out, each with the reason, and with its place in a label table if it has one. */
export const fileReasons = (label, rows) =>
  pagedTable({
    label,
    rows,
    text: ({ file, reason }) => `${file} ${reason}`,
    columns: [
      { title: "File", cell: ({ file }) => h("bdi", file) },
      {
        title: "Reason",
        cell: ({ reason, table, row }) => [reason, table && h("p.muted", table, row && `, row ${row}`)],
      },
    ],
  });

/** Of the files that are no images, those that were not read for their labels either. */
export const unusable = (skipped) => skipped.filter(({ used }) => !used);

export function skippedFiles(skipped) {
  const rows = unusable(skipped);
  const hint = `${counted(rows.length, "file")} could not be used.`;
  return rows.length > 0 && panel("Skipped files", hint, fileReasons("skipped files", rows));
}

export const historyPanel = (task, frequencies) =>
  panel(
    `${task.kind.One}-frequency history`,
    `Training ${task.item.many} per ${task.kind.one} after each round. The largest moves are in colour.`,
    classHistory(task, frequencies),
  );

/** Older reports have no range. */
const noiseFigure = (label, rate, range) =>
  range
    ? [label, percentRange(range), `of training labels, about ${percent(rate)}`]
    : [label, percent(rate), "of training labels, estimated"];

const labelFigures = (report, { item, kind }) =>
  figures(
    noiseFigure("Wrong as given", report.estimated_noise_rate, report.estimated_noise_range),
    noiseFigure("Wrong after cleaning", report.estimated_remaining_noise_rate, report.estimated_remaining_noise_range),
    [
      "Labels changed",
      number(report.changed),
      report.newly_labelled > 0 && `and ${number(report.newly_labelled)} newly labelled`,
    ],
    [item.Many, number(report.images), `with ${kind.count(report.classes.length)}`],
  );

function headline(report, { link, spotCheck, task }) {
  const actions = Object.entries(ACTIONS).filter(([action]) => report.actions[action]);
  const entry = ([action, { title, tone }]) => [
    tone,
    [link({ action }, title), h("b", number(report.actions[action]))],
  ];
  return h(
    "section.panel",
    { "aria-label": "Summary" },
    report.audit_only ? figures([task.item.Many, number(report.images), "with no labels"]) : labelFigures(report, task),
    report.trust && h("p", report.trust, " ", report.spot_check_advised && spotCheck),
    h(
      "div.shares",
      actions.map(([action, { tone }]) => h(`span.${tone}`, { "--share": report.actions[action] })),
    ),
    legend(actions.map(entry)),
    report.decided > 0 &&
      h(
        "p.muted",
        `The counts include people's decisions on ${task.item.count(report.decided)}, `,
        `${number(report.dropped)} of them dropped. The estimates change when you clean again.`,
      ),
  );
}

function sinceLastVersion({ comparison: since, estimated_noise_rate: rate }, link) {
  return panel(
    `Since version ${since.version}`,
    `Wrong as given: about ${percent(since.estimated_noise_rate)} then, and ${percent(rate)} now.`,
    figures(
      [
        link({ novelty: "new" }, "New"),
        number(since.added + since.relabelled),
        `${number(since.added)} added, ${number(since.relabelled)} with a new label`,
      ],
      [link({ novelty: "newly_doubtful" }, "Newly doubtful"), number(since.newly_doubtful)],
      ["Removed", number(since.removed)],
    ),
  );
}

const undoneNotice = (count, { item }) =>
  notice(
    "info",
    `This job learnt from decisions that are now undone, on ${item.count(count)}. `,
    `Those ${item.many} have the method's own labels again. Clean again for an adapter that has never seen them.`,
  );

function expertWeights(weights) {
  const rows = Object.entries(weights).sort(([, one], [, other]) => other - one);
  const bars = rows.map(([name, weight]) => [expert(name), meter(weight / rows[0][1], weight.toFixed(2))]);
  return (
    rows.length > 0 &&
    panel("Expert weights", "How much each expert's vote counted. A useless one is near 0.", facts(bars))
  );
}

function againstTruth({ remaining_noise: noise, labels, model }) {
  const rows = (scores, of) =>
    Object.entries(scores).map(([part, found]) => [`${of}, ${part} classes`, score(found.accuracy)]);
  return columns(
    panel(
      "Wrong labels left",
      "Measured against the true labels.",
      shareHistory("The share of wrong labels in each round", noise),
    ),
    panel("Accuracy against the true labels", null, facts([...rows(labels, "Labels"), ...rows(model, "Model")])),
  );
}

function settings({ options, device, seconds }) {
  const text = (value) =>
    Array.isArray(value) ? value.join(", ") : typeof value === "object" ? JSON.stringify(value) : String(value);
  const set = Object.entries(options).filter(([, value]) => value !== null && !["", "{}"].includes(text(value)));
  const times = Object.entries(seconds).map(([stage, spent]) => `${stage} ${duration(spent)}`);
  return h(
    "details.panel",
    h("summary", "How this job ran"),
    facts([
      device && ["Device", device],
      times.length && ["Time", times.join(" · ")],
      ...set.map(([name, value]) => [sentence(name), text(value)]),
    ]),
  );
}

/**
 * `medium` supplies what differs between the page and the file, each for a selection of images:
 * `pictures(selection, limit)`, `opener(selection, label)` for a gallery, and `link(selection, label)` for the rest.
 * The page also has `spotCheck`, a link to that.
 */
export function reportView(report, frequencies, medium) {
  const task = TASKS[report.task];
  const source = { ...medium, task };
  const notes = report.notes.map((note) => notice("info", note));
  if (report.audit_only) {
    const rest = [auditFindings(report.audit, source), skippedFiles(report.skipped), settings(report)];
    return [headline(report, source), notes, rest];
  }
  const column = (field) => report.classes.map((entry) => entry[field]);
  const sizes = panel(
    `${task.kind.One} counts before and after`,
    `Training ${task.item.many} per ${task.kind.one}.`,
    classSizes(task, column("name"), column("count_before"), column("count_after")),
  );
  return [
    headline(report, source),
    report.advice.map((advice) => notice("warning", advice)),
    notes,
    report.undone_since > 0 && undoneNotice(report.undone_since, task),
    report.comparison && sinceLastVersion(report, source.link),
    task.changes(report, source),
    report.annotators.length > 0 && annotatorRanking(report.annotators, source),
    task.figures(report, source, sizes),
    report.audit.length > 0 && auditFindings(report.audit, source),
    columns(task.gain(report.benefit, source), expertWeights(report.expert_weights)),
    report.evaluation && againstTruth(report.evaluation),
    frequencies.counts.length > 1 && historyPanel(task, frequencies),
    skippedFiles(report.skipped),
    settings(report),
  ];
}
