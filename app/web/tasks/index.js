// What the page does differently for each task. `classes.js` has every member, and the others replace some.
import { BOXES } from "./boxes.js";
import { CLASSES } from "./classes.js";
import { TAGS } from "./tags.js";

export const taskOf = ({ task }) => ({ images: CLASSES, boxes: BOXES, tags: TAGS })[task];
