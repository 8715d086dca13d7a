// The review's list of keys, and its import of decisions.
import { h } from "../../report/dom.js";
import { counted } from "../../report/format.js";
import { facts, openDialog } from "../../report/parts.js";
import { reviewer } from "../account.js";
import { formData, post } from "../api.js";
import { formDialog, toast } from "../feedback.js";
import { field, folded, readingFields } from "../fields.js";
import { refresh } from "../router.js";
import { settled } from "./outbox.js";

const keysOf = ({ item, pickers, choiceHelp }) => [
  [["A"], "Accept the suggested label"],
  [["R"], "Reject it, and keep the given label"],
  ...pickers.map(([key, , help]) => [[key], help]),
  choiceHelp,
  [["D"], `Drop the ${item.one}`],
  [["U"], "Undo"],
  [["Shift", "U"], "Redo"],
  [["←", "→", "↑", "↓"], "Move"],
  [["N", "P"], "Next and previous page"],
  [["Space"], `Select the ${item.one}`],
  [["Shift", "→"], "Select a range"],
  [["Ctrl", "A"], "Select the page"],
  [["Enter"], `Enlarge the ${item.one}, or return to the grid`],
  [["Esc"], "Clear the selection"],
];

export const showKeys = (task) =>
  openDialog(
    "Keys",
    facts(
      keysOf(task).map(([keys, text]) => [
        h(
          "span.tags",
          keys.map((key) => h("kbd", key)),
        ),
        text,
      ]),
    ),
  );

export async function showImport(path) {
  const [table, newClasses] = [h("input", { type: "file", required: true }), h("input", { type: "checkbox" })];
  const options = await readingFields({ only: ["file_column", "label_column", "encoding"] });

  async function submit() {
    await settled();
    const fields = { table: table.files[0], new_classes: newClasses.checked, reviewer: reviewer(), ...options.read() };
    const { step } = await post(`${path}/decisions/import`, formData(fields));
    toast(step ? `Imported: ${counted(step.count, "decision")}` : "The table holds no new decision.");
    refresh();
  }

  formDialog(
    "Import decisions",
    { label: "Import", submit },
    field("Table", table, "A column of files and one of labels, or a labels.csv that you have edited."),
    h("label.row", newClasses, "Allow classes that the dataset does not have yet"),
    folded("Reading options", options.element),
  );
}
