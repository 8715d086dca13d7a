// The forms that start a job.
import { h } from "../../report/dom.js";
import { counted, duration } from "../../report/format.js";
import { panel } from "../../report/parts.js";
import { formData, get, post } from "../api.js";
import { form, formDialog } from "../feedback.js";
import { field, folded, schemaFields } from "../fields.js";
import { settled } from "../review/outbox.js";
import { go } from "../router.js";
import { taskOf } from "../tasks/index.js";
import { uploadTable } from "../upload/tus.js";
import { classTable } from "./class-table.js";

const IN_THE_TABLE = ["dataset_id", "descriptions", "class_map"];
const FILES = {
  embeddings_file: ["Your own embeddings", "A .npz or a table, used beside the encoders' features."],
  predictions_file: ["Your own predictions", "A .npz or a table with each class's probability, as one more expert."],
};

const open = (job) => go(`/jobs/${job.id}`);

/** File inputs. `send()` adds the chosen files to the dataset, each once, and gives their ids by option. */
function suppliedFiles(dataset, values) {
  const inputs = Object.keys(FILES).map((name) => [name, h("input", { type: "file" })]);
  const sent = new Map();

  async function add(file) {
    if (!sent.has(file)) {
      const upload = await uploadTable(file);
      sent.set(file, (await post(`v1/datasets/${dataset.id}/files`, formData({ upload }))).id);
    }
    return sent.get(file);
  }

  const fields = inputs.map(([name, input]) => {
    const [title, hint] = FILES[name];
    return field(title, input, values[name] ? "The earlier job's file is used, unless you choose another." : hint);
  });
  const send = async () => {
    const chosen = inputs.filter(([, { files }]) => files.length);
    return Object.fromEntries(await Promise.all(chosen.map(async ([name, { files }]) => [name, await add(files[0])])));
  };
  return { element: dataset.status === "succeeded" && h("div.fields", fields), send };
}

/** The classes and the other options, filled with `values`. `check()` refuses a class that would fail the job. */
async function jobFields(dataset, values) {
  const without = [...IN_THE_TABLE, ...Object.keys(FILES), ...taskOf(dataset).refusedOptions];
  const options = await schemaFields("JobRequest", { without, values });
  const classes = classTable(dataset, values);

  async function check() {
    const { protected_classes, class_vectors } = options.read();
    if (dataset.status === "succeeded")
      await post(`v1/datasets/${dataset.id}/preview`, { ...classes.read(), protected_classes, class_vectors });
  }

  return { options, classes, check, files: suppliedFiles(dataset, values) };
}

export async function newJob(dataset) {
  const { options, classes, check, files } = await jobFields(dataset, dataset.job_options);

  async function submit() {
    await check();
    const body = { dataset_id: dataset.id, ...classes.read(), ...options.read() };
    open(await post("v1/jobs", { ...body, ...(await files.send()) }));
  }

  const { kind, renaming } = taskOf(dataset);
  const note = dataset.estimated_seconds && `A first job takes about ${duration(dataset.estimated_seconds)}.`;
  const advanced = folded("Advanced options", options.element, files.element);
  if (dataset.status === "succeeded" && !dataset.classes.length)
    return panel(
      "Audit the images",
      "This dataset has no labels. A job finds its duplicates, its leaks, and its blank, blurred and tiny images.",
      form({ label: "Start the audit", submit, note }, advanced),
    );
  return panel(
    "Clean the labels",
    `Describe any ${kind.one} whose name says little. ${renaming}`,
    form({ label: "Start cleaning", submit, note }, classes.element, advanced),
  );
}

/** Asks, then starts a job like this one. */
export async function cleanAgain(job, dataset) {
  await settled();
  const [before, decided] = await Promise.all([
    get(`v1/jobs/${job.id}/options`),
    job.status === "succeeded" && get(`v1/jobs/${job.id}/review`, { decided: true, limit: 1 }),
  ]);
  const { options, classes, check, files } = await jobFields(dataset, before);

  async function submit() {
    await check();
    open(await post(`v1/jobs/${job.id}/again`, { ...classes.read(), ...options.changes(), ...(await files.send()) }));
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
    folded(`Change ${taskOf(dataset).kind.many}`, classes.element),
    folded("Change options", options.element, files.element),
  );
}
