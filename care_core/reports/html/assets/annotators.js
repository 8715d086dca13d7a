// The annotators, by their estimated accuracy, each with the mistakes that they make most.
import { fill, h } from "./dom.js";
import { number, percent, percentRange } from "./format.js";
import { change, meter, named, panel } from "./parts.js";
import { pagedTable } from "./table.js";

const PICTURES_OF_CONFUSION = 3;

function confusion(source, annotator, { given, suggested, count, habit }) {
  const [selection, strip] = [{ annotator, voted: given, suggested }, h("span.miniatures")];
  const picture = ({ source: src }) => h("img", { src, alt: "", loading: "lazy" });
  source.pictures(selection, PICTURES_OF_CONFUSION).then((pictures) => fill(strip, pictures.map(picture)));
  return h(
    "li.confusion",
    strip,
    source.opener(selection, change(given, suggested)),
    h("span.muted", source.task.item.count(count)),
    habit && h("span.tag.warning", "Habit"),
  );
}

export const annotatorRanking = (annotators, source) =>
  panel(
    "Annotators",
    "Each one's estimated share of right labels. A confusion shows the label that they gave, then the suggested one.",
    pagedTable({
      label: "annotators",
      rows: annotators,
      text: ({ name }) => name,
      sort: 2,
      columns: [
        {
          title: "Annotator",
          cell: ({ name, guesses, confusions }) => [
            source.link({ annotator: name }, named(name)),
            guesses && h("span.tag.error", "Guesses"),
            h(
              "ul",
              confusions.map((one) => confusion(source, name, one)),
            ),
          ],
        },
        { title: "Labels", kind: "number", by: (row) => row.labels, cell: (row) => number(row.labels) },
        {
          title: "Accuracy",
          by: (row) => row.accuracy,
          cell: ({ accuracy, range }) => [meter(accuracy, percent(accuracy)), h("p.muted", percentRange(range))],
        },
      ],
    }),
  );
