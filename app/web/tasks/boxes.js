// Boxes. Each has one class, as an image has, and is also shown in its whole image.
import { h, svg } from "../../report/dom.js";
import { number } from "../../report/format.js";
import { TASKS } from "../../report/tasks.js";
import { imageUrl } from "../api.js";
import { photo, SIZES } from "../review/cards.js";
import { CLASSES } from "./classes.js";

const REACH = 0.5; // How far past the image's edge the view follows a box, as a share of the image's side.
const RING = 0.03; // The radius of the ring around a box that is smaller, as a share of the image's longer side.

/** Along one axis: the box's ends, as far as they are in reach, and the view's. */
function axis(start, length, side) {
  const inReach = (at) => Math.min((1 + REACH) * side, Math.max(-REACH * side, at));
  const [from, to] = [Math.min(start, start + length), Math.max(start, start + length)].map(inReach);
  return { from, to, low: Math.min(0, from), high: Math.max(side, to) };
}

function inItsImage(dataset, { position, box }, size, label) {
  const { image_width: width, image_height: height } = box;
  const [x, y] = [axis(box.x, box.width, width), axis(box.y, box.height, height)];
  const ring = RING * Math.max(width, height);
  const isSmall = Math.max(x.to - x.from, y.to - y.from) < ring;
  const margin = isSmall ? ring : ring / 4;
  const viewBox = [x.low - margin, y.low - margin, x.high - x.low + 2 * margin, y.high - y.low + 2 * margin].join(" ");
  // A path, since a rectangle with no width or no height is not drawn.
  const outline = `M${x.from} ${y.from}H${x.to}V${y.to}H${x.from}Z`;
  const marks = (kind) => [
    svg(`path.${kind}`, { d: outline }),
    isSmall && svg(`circle.${kind}`, { cx: (x.from + x.to) / 2, cy: (y.from + y.to) / 2, r: ring }),
  ];
  const href = `${imageUrl(dataset.id, position, size)}&whole=true`;
  return svg(
    "svg.photo",
    { viewBox, role: "img", "aria-label": label },
    svg("image", { href, width, height, preserveAspectRatio: "none" }),
    marks("halo"),
    marks("outline"),
  );
}

function place({ x, y, width, height, image_width: right, image_height: bottom }) {
  const whole = (...values) => values.map((value) => number(Math.round(value) || 0));
  const isOutside = x >= right || y >= bottom || x + width < 0 || y + height < 0;
  const where = `${isOutside ? "outside" : "in"} an image of ${whole(right, bottom).join(" × ")}`;
  return `${whole(width, height).join(" × ")} pixels at ${whole(x, y).join(", ")}, ${where}`;
}

export const BOXES = {
  ...CLASSES,
  ...TASKS.boxes,
  picture: (dataset, item, size, label) =>
    h(
      "figure.boxed",
      inItsImage(dataset, item, size, label),
      size === SIZES.large && photo(dataset, item, size),
      h("figcaption.muted", place(item.box)),
    ),
};
