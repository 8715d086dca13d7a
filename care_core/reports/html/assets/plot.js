// A chart's frame. Marks are drawn in a stretched 100 by 100 box and text is HTML, so any width stays legible.
import { fill, h, svg } from "./dom.js";
import { compact } from "./format.js";

const LOG_RATIO = 50;

export const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);

/** Round ticks from 0 to at least `most`, none closer than `finest`. `y` maps a value into the box. */
export function linearScale(most, text = compact, finest = 1) {
  const rough = Math.max(finest, most / 4);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * unit >= rough) * unit;
  const ticks = Array.from({ length: Math.max(1, Math.ceil(most / step)) + 1 }, (_, index) => index * step);
  return { ticks, text, y: (value) => 100 - (100 * value) / ticks.at(-1) };
}

/** A scale for counts: logarithmic where a long tail would otherwise lie flat on the axis. */
export function countScale(counts) {
  const most = largest(counts);
  if (counts.filter((count) => count && count * LOG_RATIO < most).length * 10 <= counts.length)
    return linearScale(most);
  const powers = Math.floor(Math.log10(most));
  return {
    ticks: [0, ...Array.from({ length: powers }, (_, power) => 10 ** (power + 1))],
    text: compact,
    y: (value) => 100 - (100 * Math.log10(1 + value)) / Math.log10(1.25 * most),
    note: "Log scale",
  };
}

export const trace = (points) => `M${points.map(([x, y]) => `${x.toFixed(2)} ${y.toFixed(2)}`).join("L")}`;

/**
 * `marks` are `[classes, path]`, and `xs` is where each step lies, from 0 to 100. `labels` go below the box.
 * `read(step)` is the text for the step under the pointer; the arrow keys move through the steps too.
 */
export function plot({ label, scale, marks, xs, labels, read, key }) {
  const [cursor, readout] = [h("div.cursor", { hidden: true }), h("p.readout", { "aria-live": "polite" })];
  let step = -1;

  function point(to) {
    step = to;
    cursor.hidden = to < 0;
    cursor.style.setProperty("--x", xs[to]);
    fill(readout, to < 0 ? scale.note : read(to));
  }

  function onpointermove({ clientX }) {
    const { left, width } = box.getBoundingClientRect();
    const gap = (index) => Math.abs(xs[index] - (100 * (clientX - left)) / width);
    point(xs.reduce((best, _, index) => (gap(index) < gap(best) ? index : best), 0));
  }

  function onkeydown(event) {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (move) point(Math.min(xs.length - 1, Math.max(0, step + move)));
  }

  const leave = () => point(-1);
  const box = h(
    "div.box",
    { role: "img", "aria-label": label, tabindex: 0, onpointermove, onkeydown, onpointerleave: leave, onblur: leave },
    scale.ticks.map((tick) => h("div.tick", { "--y": scale.y(tick) }, h("span", scale.text(tick)))),
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      marks.map(([kind, d]) => svg(`path.${kind}`, { d })),
    ),
    cursor,
  );
  leave();
  return h("div.plot", key, readout, box, labels);
}
