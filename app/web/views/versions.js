// A dataset's versions, and the ways to make the next.
import { h } from "../../report/dom.js";
import { moment } from "../../report/format.js";
import { notice, openDialog } from "../../report/parts.js";
import { formData, post } from "../api.js";
import { form } from "../feedback.js";
import { field, folded, readingFields } from "../fields.js";
import { go, href } from "../router.js";
import { dropZone } from "../upload/drop-zone.js";
import { uploadTable } from "../upload/tus.js";

const linkTo = ({ id }, text, attributes) => h("a", { href: href(`/datasets/${id}`), ...attributes }, text);

/** The last version after this one that has not failed, if there is one. */
export const laterVersion = ({ versions, version }) =>
  versions.findLast((other) => other.version > version && other.status !== "failed");

export function versionLinks(dataset) {
  const link = (one) =>
    linkTo(one, `Version ${one.version}${one.status === "failed" ? ", failed" : ""}`, {
      title: moment(one.created_at),
      "aria-current": one.id === dataset.id && "page",
    });
  const later = laterVersion(dataset);
  return [
    dataset.versions.length > 1 && h("nav.tabs.versions", { "aria-label": "Versions" }, dataset.versions.map(link)),
    later && notice("info", h("p", "This is an earlier version. ", linkTo(later, `Open version ${later.version}`))),
  ];
}

export async function newVersion(dataset) {
  const path = `v1/datasets/${dataset.id}/versions`;
  const whole = h("input", { type: "checkbox" });
  const [table, gone] = [h("input", { type: "file" }), h("textarea", { rows: 3, placeholder: "One on each line" })];
  const options = await readingFields({ inherited: dataset.options });
  const zone = await dropZone(path, {
    inherited: dataset.options,
    more: () => whole.checked && { replace: true },
    started: () => dialog.close(),
  });

  async function submit() {
    const fields = { table: table.files[0], remove: gone.value.match(/.*\S.*/g), ...options.read() };
    if (!fields.table && !fields.remove) throw new Error("Choose a table, or name images to remove.");
    go(`/datasets/${(await post(path, formData(fields))).id}`);
  }

  const dialog = openDialog(
    "New version",
    [
      h("p", "Images are matched by their content, so one that has moved keeps its decision. Settings carry over."),
      h("label.row", whole, "This is the whole dataset, so remove the images that it lacks"),
      zone,
      folded(
        "Only change labels, or remove images",
        form(
          { label: "Make the version", submit },
          field("Table of new labels", table, "Images that it does not list keep their labels."),
          field("Files or folders to remove", gone),
          folded("Reading options", options.element),
        ),
      ),
    ],
    "large",
  );
}

/** The options that a dataset was read with, to change. Unless it had failed, that makes its next version. */
export async function readAgain(dataset) {
  const options = await readingFields({ values: dataset.options });
  const table = h("input", { type: "file" });

  async function submit() {
    const table_upload = table.files[0] && (await uploadTable(table.files[0]));
    go(`/datasets/${(await post(`v1/datasets/${dataset.id}/read`, { ...options.changes(), table_upload })).id}`);
  }

  const tableField = field("Label table", table, "One that was left out, or that takes the place of the last.");
  return form({ label: "Read again", submit }, tableField, options.element);
}
