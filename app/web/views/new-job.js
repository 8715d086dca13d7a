// The forms that start a job.
import { h } from "../../report/dom.js";
import { counted, duration } from "../../report/format.js";
import { panel } from "../../report/parts.js";
import { get, post } from "../api.js";
import { form, formDialog } from "../feedback.js";
import { folded, schemaFields } from "../fields.js";
import { settled } from "../review/outbox.js";
import { go } from "../router.js";
import { classTable } from "./class-table.js";

const IN_THE_TABLE = ["dataset_id", "descriptions", "class_map"];

const open = (job) => go(`/jobs/${job.id}`);

/** The classes and the other options, filled with `values`. `check()` refuses a class that would fail the job. */
async function jobFields(dataset, values) {
  const options = await schemaFields("JobRequest", { without: IN_THE_TABLE, values });
  const classes = classTable(dataset, values);

  async function check() {
    const { protected_classes, class_vectors } = options.read();
    if (dataset.status === "succeeded")
      await post(`v1/datasets/${dataset.id}/preview`, { ...classes.read(), protected_classes, class_vectors });
  }

  return { options, classes, check };
}

export async function newJob(dataset) {
  const { options, classes, check } = await jobFields(dataset, dataset.job_options);

  async function submit() {
    await check();
    open(await post("v1/jobs", { dataset_id: dataset.id, ...classes.read(), ...options.read() }));
  }

  const note = dataset.estimated_seconds && `A first job takes about ${duration(dataset.estimated_seconds)}.`;
  return panel(
    "Clean the labels",
    "Describe any class whose name says little. Classes renamed alike are merged.",
    form({ label: "Start cleaning", submit, note }, classes.element, folded("Advanced options", options.element)),
  );
}

/** Asks, then starts a job like this one. */
export async function cleanAgain(job, dataset) {
  await settled();
  const [before, decided] = await Promise.all([
    get(`v1/jobs/${job.id}/options`),
    job.status === "succeeded" && get(`v1/jobs/${job.id}/review`, { decided: true, limit: 1 }),
  ]);
  const { options, classes, check } = await jobFields(dataset, before);

  async function submit() {
    await check();
    open(await post(`v1/jobs/${job.id}/again`, { ...classes.read(), ...options.changes() }));
  }

  formDialog(
    "Clean again",
    { label: "Start cleaning", submit, size: "large" },
    h(
      "p",
      decided.total > 0 &&
        `A new job locks in the ${counted(decided.total, "decision")} made so far, and learns from them. `,
      "No image is embedded twice, and this job stays as it is.",
    ),
    h("p.muted", `It keeps these: ${job.summary || "this job's options"}. Clear a field to bring its default back.`),
    folded("Change classes", classes.element),
    folded("Change options", options.element),
  );
}
