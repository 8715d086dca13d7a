// The report's parts for items that have one class each.
import { h } from "./dom.js";
import { number, percent, sentence } from "./format.js";
import { change, columns, facts, legend, meter, named, panel } from "./parts.js";
import { largest } from "./plot.js";
import { pagedTable } from "./table.js";

export const classChange = (given, suggested) => (given === suggested ? named(given) : change(given, suggested));

/** After the `first` column come `counts`, which maps titles to fields, and a rate, by which the rows are sorted. */
export function rateTable(label, rows, first, counts, [title, rate]) {
  const worst = largest(rows.map((row) => row[rate]));
  const count = ([heading, field]) => ({
    title: heading,
    kind: "number",
    by: (row) => row[field],
    cell: (row) => number(row[field]),
  });
  const bar = { title, by: (row) => row[rate], cell: (row) => meter(row[rate] / worst, percent(row[rate]), "warning") };
  const fields = [first, ...Object.entries(counts).map(count), bar];
  return pagedTable({ label, rows, text: ({ name }) => name, sort: fields.length - 1, columns: fields });
}

export const classFigures = ({ classes }, { link, task }, sizes) =>
  columns(
    sizes,
    panel(
      "Noise per class",
      `The estimated share of wrong labels among the ${task.item.many} given each class.`,
      rateTable(
        "classes",
        classes,
        { title: "Class", cell: ({ name }) => link({ label: name }, named(name)) },
        { Before: "count_before", After: "count_after" },
        ["Wrong", "estimated_noise_rate"],
      ),
    ),
  );

export const score = (share, tone) => meter(share, percent(share), tone);

export function modelGain(benefit, { task }) {
  const title = "Accuracy before and after";
  if (!benefit)
    return panel(
      title,
      null,
      h("p.blank", "Give the dataset a labelled test split to see what a model gains from the cleaning."),
    );

  function rows(against, count) {
    const [before, after] = [benefit.given[against], benefit.corrected[against]];
    const pair = (label, part, field) =>
      before[part] &&
      after[part] && [label, [score(before[part][field], "neutral"), score(after[part][field], "accent")]];
    const shots = ["head", "medium", "tail"].map((part) => pair(`${sentence(part)} classes`, part, "accuracy"));
    return (
      before.all && [
        h("h3.muted", `On ${task.item.count(count, against)}`),
        facts([pair("Accuracy", "all", "accuracy"), pair("Macro-F1", "all", "macro_f1"), ...shots]),
      ]
    );
  }

  return panel(
    title,
    "The same model, trained on each set of labels. Head classes are the commonest.",
    legend([
      ["neutral", "Given labels"],
      ["accent", "Corrected labels"],
    ]),
    rows("test", benefit.test_images),
    rows("verified", benefit.verified_images),
  );
}
