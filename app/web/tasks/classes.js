// Images that have one class each.
import { h } from "../../report/dom.js";
import { chance, number } from "../../report/format.js";
import { facts, meter, named } from "../../report/parts.js";
import { TASKS } from "../../report/tasks.js";
import { keyed, labelText, photo, reason, SIZES } from "../review/cards.js";
import { likelyClasses, pickClass } from "../review/class-picker.js";
import { keyButton } from "../review/keys.js";

/** People's votes by label, the commonest first. */
const ballots = ({ annotations }) =>
  [...Map.groupBy(annotations, ({ label }) => label)].sort(([, one], [, other]) => other.length - one.length);
const tally = (item) =>
  ballots(item)
    .map(([label, votes]) => `${votes.length} ${label}`)
    .join(", ");

function lines(item) {
  const line = (title, name) =>
    h(name === item.given_label ? "div.line" : "div.line.disputed", h("span.muted", title), labelText(name));
  return [
    line("Given", item.given_label),
    line("Suggested", item.suggested_label),
    item.annotations.length > 1 && h("div.line", h("span.muted", "Votes"), named(tally(item))),
    h(
      "div.line.alternatives",
      item.alternatives.map(({ label }, index) => [h("kbd", index + 1), named(label)]),
    ),
  ];
}

function details(item, choose) {
  const alternatives = item.alternatives.map(({ label, probability }, index) =>
    keyButton(String(index + 1), [named(label), h("span.muted", chance(probability))], () => choose(index), "quiet"),
  );
  const voters = ([label, cast]) => {
    const names = cast.flatMap(({ annotator }) => annotator ?? []);
    const others = cast.length - names.length;
    return [keyed(item, label), h("bdi", [...names, ...(others ? [`${others} anonymous`] : [])].join(", "))];
  };
  return [
    facts([
      ["Given", h("b", keyed(item, item.given_label))],
      ["Suggested", h("b", keyed(item, item.suggested_label))],
      ["Confidence", meter(item.confidence, chance(item.confidence))],
    ]),
    alternatives.length > 0 && reason("Or else", h("div.offers", alternatives)),
    item.annotations.length > 0 && reason("Annotators' votes", facts(ballots(item).map(voters))),
  ];
}

function pick(review) {
  const { count, targets } = review.grid;
  const { dataset, task } = review.context;
  const [item] = targets;
  const title = count > 1 ? `Pick a class for ${task.item.count(count)}` : "Pick a class";
  const hints = item && { likely: likelyClasses(item), picture: count === 1 && photo(dataset, item, SIZES.card) };
  pickClass(title, review.context, (name, isNew) => review.decide("label", name, isNew), { ...hints, mayAdd: true });
}

function choose(review, index) {
  const alternative = review.grid.count === 1 && review.grid.targets[0]?.alternatives[index];
  if (alternative) review.decide("label", alternative.label);
}

export const CLASSES = {
  ...TASKS.images,

  // The dataset's view. `coverage` is a figure, from the number of items and the sum of the classes' counts.
  coverage: (items, labels) => ["Unlabelled", number(items - labels)],
  renaming: "Classes renamed alike are merged.",
  refusedOptions: [],

  // The review. A card's `lines` and the `details` beside the grid are drawn anew when an item's `state` changes.
  picture: photo,
  lines,
  details,
  state: () => "",
  /** Gets what the items in view lack, and then has the review paint them. */
  complete: () => {},
  picked: "Class picked",
  /** Each is `[key, button, help, command(review)]`. */
  pickers: [["C", "Class…", "Pick another class", pick]],
  /** The digits up to `choices` call `choose(review, index)`. */
  choices: 3,
  choiceHelp: [["1", "2", "3"], "Pick one of the next likeliest classes"],
  choose,
  /** A filter, as `[title, keys, choices]`. */
  changeMenu: ({ confused_pairs: pairs }) => [
    "Pair",
    ["given", "suggested"],
    pairs.map((pair) => [pair, `${pair.given} → ${pair.suggested}`]),
  ],

  // The spot check. `correct` asks for the right label, and `asking(label)` is a request's fields for one.
  question: (item) => [h("p", "Is this label right?"), h("h2", named(item.label))],
  answers: ["No, it is…", "No class fits"],
  asking: (label) => ({ label }),
  correct(context, item, answered) {
    const picture = photo(context.dataset, item, SIZES.large);
    pickClass("What is it?", context, answered, { likely: likelyClasses(item, item.label), picture });
  },
};
