// The report's parts for a dataset of tags. A label is an image's whole set of them, as a JSON list.
import { rateTable } from "./classes.js";
import { h } from "./dom.js";
import { gallery, growingGalleries } from "./galleries.js";
import { columns, named, panel } from "./parts.js";

export const tagsIn = (label) => JSON.parse(label ?? "[]");
export const tagText = (label) => label && (tagsIn(label).join(" · ") || "no tags");

export function tagChange(given, suggested) {
  const [had, has] = [given, suggested].map((label) => new Set(tagsIn(label)));
  const signed = (sign, names) => [...names].map((name) => h("span.change", h("span.muted", sign), named(name)));
  const kept = had.intersection(has);
  return [
    signed("added", has.difference(had)),
    signed("removed", had.difference(has)),
    (kept.size > 0 || had.size + has.size === 0) && named(tagText(JSON.stringify([...kept]))),
  ];
}

/** `way` is added or removed. */
const changedBy = (way, name) => ({ [way]: name, split: "train" });

export function tagGalleries({ tags }, source) {
  function galleries(way, title, hint) {
    const changed = tags.filter((tag) => tag[way]).sort((one, other) => other[way] - one[way]);
    const tile = (tag) => gallery(source, changedBy(way, tag.name), named(tag.name), tag[way]);
    return panel(
      title,
      `${hint} Open one to see the training images for which that is suggested.`,
      changed.length
        ? growingGalleries(changed, tile, source.task.kind)
        : h("p.blank", `No tag of a training image was ${way}.`),
    );
  }

  return [
    galleries("added", "Added tags", "Tags that images lacked."),
    galleries("removed", "Removed tags", "Tags that images were wrongly given."),
  ];
}

export function tagFigures({ tags }, { link }, sizes) {
  const rates = (label, way, counts, rate) =>
    rateTable(label, tags, { title: "Tag", cell: ({ name }) => link(changedBy(way, name), named(name)) }, counts, rate);
  return [
    columns(
      panel(
        "Missing tags",
        "Of the images that truly have each tag, the estimated share that lacked it.",
        rates("missing tags", "added", { Added: "added" }, ["Missing", "missing_rate"]),
      ),
      panel(
        "False tags",
        "Of the images that were given each tag, the estimated share that does not have it.",
        rates("false tags", "removed", { Removed: "removed" }, ["False", "false_rate"]),
      ),
    ),
    sizes,
  ];
}
