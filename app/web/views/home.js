import { h } from "../../report/dom.js";
import { moment } from "../../report/format.js";
import { named, panel } from "../../report/parts.js";
import { pager } from "../../report/table.js";
import { get, post } from "../api.js";
import { busyButton } from "../feedback.js";
import { go, href } from "../router.js";
import { taskOf } from "../tasks/index.js";
import { dropZone } from "../upload/drop-zone.js";
import { interrupted, NEW_DATASET } from "../upload/tray.js";
import { statusTag } from "./work.js";

const PAGE = 20;
const STEPS = [
  ["Upload", "Bring the dataset as it is. Your files are never changed."],
  ["Clean", "Several experts vote on each label, with care for the rare classes."],
  ["Review", "See the doubtful images first, decide by keyboard, and download the labels."],
];

const openDemo = async () => go(`/datasets/${(await post("v1/demo")).id}`);

const entry = (dataset) =>
  h(
    "li",
    h(
      "a.entry",
      { href: href(`/datasets/${dataset.id}`) },
      h("b", named(dataset.name)),
      h(
        "span.muted",
        [
          dataset.images && taskOf(dataset).item.count(dataset.images),
          dataset.version > 1 && `version ${dataset.version}`,
          moment(dataset.created_at),
        ]
          .filter(Boolean)
          .join(" · "),
      ),
      statusTag(dataset, "Ready"),
    ),
  );

export async function homeView({ query, signal }) {
  const [page, zone] = await Promise.all([
    get("v1/datasets", { limit: PAGE, offset: query.offset }, signal),
    dropZone(NEW_DATASET),
  ]);
  const upload = h("div.panel", zone);
  if (page.total) {
    const turn =
      page.total > PAGE &&
      h(
        "div.pager",
        pager(page.offset, PAGE, page.total, (offset) => go("/", { offset })),
      );
    return [
      h("h1", "Datasets"),
      interrupted(),
      upload,
      panel("Your datasets", null, h("ul.entries", page.items.map(entry)), turn),
    ];
  }
  return h(
    "div.stack.welcome",
    h(
      "header",
      h("h1", "Find and fix the wrong labels in your images"),
      h("p", "Even where some classes have only a handful of examples."),
    ),
    interrupted(),
    upload,
    h(
      "div.panel",
      h(
        "div.spread",
        h(
          "div",
          h("h2", "No dataset at hand?"),
          h("p.muted", "Handwritten digits, with a long tail and wrong labels added."),
        ),
        busyButton("Try the demo", openDemo),
      ),
    ),
    h(
      "ol.steps",
      STEPS.map(([title, text]) => h("li", h("b", title), h("p.muted", text))),
    ),
  );
}
