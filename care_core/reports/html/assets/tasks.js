// How the report tells of each task: one class for each image, one for each box, or any number of tags.
import { classChange, classFigures, modelGain } from "./classes.js";
import { noun } from "./format.js";
import { confusedPairs } from "./galleries.js";
import { tagChange, tagFigures, tagGalleries, tagText } from "./tags.js";

/**
 * `item` is the noun for what gets a label, and `kind` for what a label is made of. `name(item)` tells an item from
 * the others, `text(label)` is a label in words, and `change(given, suggested)` shows how two labels differ.
 * The rest are panels: `changes(report, source)`, `figures(report, source, sizes)` and `gain(benefit, source)`.
 */
const OF_IMAGES = {
  item: noun("image"),
  kind: noun("class", "classes"),
  name: ({ file }) => file,
  text: (label) => label,
  change: classChange,
  changes: confusedPairs,
  figures: classFigures,
  gain: modelGain,
};

export const TASKS = {
  images: OF_IMAGES,
  boxes: { ...OF_IMAGES, item: noun("box", "boxes"), name: ({ file, box }) => `${file}#${box.id}` },
  tags: {
    ...OF_IMAGES,
    kind: noun("tag"),
    text: tagText,
    change: tagChange,
    changes: tagGalleries,
    figures: tagFigures,
    gain: () => null,
  },
};
