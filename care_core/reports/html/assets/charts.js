// The charts of class counts and of a figure's course, for any number of classes and rounds.
import { h } from "./dom.js";
import { counted, number, percent } from "./format.js";
import { legend, named } from "./parts.js";
import { countScale, largest, linearScale, plot, trace } from "./plot.js";

const NAMED_CLASSES = 20;
const FOLLOWED_CLASSES = 5;
const BACKGROUND_CLASSES = 24;
const DRAWN_STEPS = 50;

const ends = (first, last) => h("div.ends", h("span", first), h("span", last));
const stepName = (step) => (step ? `Round ${step}` : "As given");
const across = (count) => Array.from({ length: count }, (_, index) => (100 * index) / Math.max(1, count - 1));
const evenly = (items, most) =>
  across(Math.min(most, items.length)).map((x) => items[Math.round((x / 100) * (items.length - 1))]);

/** Classes from the commonest down. `after` may be absent. Few classes get named bars, and many an outline. */
export function classSizes({ item, kind }, names, before, after, afterName = "After cleaning") {
  const order = names.map((_, index) => index).sort((one, other) => before[other] - before[one]);
  const scale = countScale([...before, ...(after ?? [])]);
  const [width, few] = [100 / order.length, order.length <= NAMED_CLASSES];
  const xs = order.map((_, rank) => (rank + 0.5) * width);
  const tops = (counts, from, to) =>
    order.map((index, rank) => [from, to].map((edge) => [(rank + edge) * width, scale.y(counts[index])]));
  const area = (points) => `${trace([[points[0][0], 100], ...points, [points.at(-1)[0], 100]])}Z`;
  const bars = (counts, from, to) => tops(counts, from, to).map(area).join("");
  const marks = few
    ? [["area.neutral", bars(before, 0.14, after ? 0.48 : 0.86)], after && ["area.accent", bars(after, 0.52, 0.86)]]
    : [
        ["area.neutral", area(tops(before, 0, 1).flat())],
        after && ["dots.accent", tops(after, 0.5, 0.5).map(trace).join("")],
      ];
  return plot({
    label: `${item.Many} in each of ${kind.count(names.length)}, from the commonest to the rarest`,
    scale,
    xs,
    marks: marks.filter(Boolean),
    key:
      after &&
      legend([
        ["neutral", "As given"],
        ["accent", afterName],
      ]),
    labels: few
      ? h(
          "div.categories",
          { "aria-hidden": "true" },
          order.map((index) => h("div", named(names[index]))),
        )
      : ends(`Commonest ${kind.one}`, `Rarest of ${number(names.length)}`),
    read: (rank) => [
      named(names[order[rank]]),
      number(before[order[rank]]),
      after && ` → ${number(after[order[rank]])}`,
    ],
  });
}

/** Classes as lines through the rounds: those that moved most in colour, over others of every size. */
export function classHistory({ item, kind }, { classes, counts }) {
  const steps = evenly([...counts.keys()], DRAWN_STEPS);
  const xs = across(steps.length);
  const scale = countScale(steps.flatMap((step) => counts[step]));
  const line = (index) => trace(steps.map((step, at) => [xs[at], scale.y(counts[step][index])]));
  const moved = (index) => Math.abs(counts.at(-1)[index] - counts[0][index]);
  const order = classes.map((_, index) => index).sort((one, other) => moved(other) - moved(one));
  const followed = order.slice(0, FOLLOWED_CLASSES);
  const others = order.slice(FOLLOWED_CLASSES).sort((one, other) => counts[0][other] - counts[0][one]);
  const sampled = others.length > BACKGROUND_CLASSES;
  const rest = others.length ? [["faint", sampled ? `${BACKGROUND_CLASSES} of the others` : "The others"]] : [];
  return plot({
    label: `${item.Many} in each ${kind.one} over ${counted(counts.length - 1, "round")}`,
    scale,
    xs,
    marks: [
      ["line.faint", evenly(others, BACKGROUND_CLASSES).map(line).join("")],
      ...followed.map((index, rank) => [`line.series-${rank}`, line(index)]),
    ],
    key: legend(followed.map((index, rank) => [`series-${rank}`, named(classes[index])]).concat(rest)),
    labels: ends(stepName(0), stepName(counts.length - 1)),
    read: (at) => [
      stepName(steps[at]),
      followed.map((index, rank) => h("span", h(`span.swatch.series-${rank}`), number(counts[steps[at]][index]))),
    ],
  });
}

export function shareHistory(label, shares) {
  const xs = across(shares.length);
  const scale = linearScale(largest(shares), (share) => percent(share, 0), 0.01);
  return plot({
    label,
    scale,
    xs,
    marks: [["line.accent", trace(shares.map((share, step) => [xs[step], scale.y(share)]))]],
    labels: ends(stepName(0), stepName(shares.length - 1)),
    read: (step) => `${stepName(step)}: ${percent(shares[step])}`,
  });
}
