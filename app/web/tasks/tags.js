// Images that have any number of tags, which are toggled one at a time.
import { h } from "../../report/dom.js";
import { chance } from "../../report/format.js";
import { button, facts, meter, named } from "../../report/parts.js";
import { tagsIn } from "../../report/tags.js";
import { TASKS } from "../../report/tasks.js";
import { formDialog, toast } from "../feedback.js";
import { photo, SIZES } from "../review/cards.js";
import { pickClass } from "../review/class-picker.js";
import { CLASSES } from "./classes.js";
import { asking, asLabel, complete, labelOf, setTag, tagsOf } from "./tag-sets.js";

const KEYED = 9;
const ON_A_CARD = 5;
// Those of `REFUSED` in care_core/service/jobs/tasks.py. A test fails if one is offered.
const REFUSED = ["recipe", "method", "tuning", "epochs", "batch_size", "learning_rate", "folds", "truth"];

/** What the method did to a tag. It asks where the tag is not as it suggests. */
function suggestion({ given, suggested, on }) {
  if (given === suggested) return null;
  const [done, proposed] = suggested ? ["added", "add?"] : ["removed", "remove?"];
  return h(`span.tag.${suggested ? "accent" : "warning"}`, on === suggested ? done : proposed);
}

const digit = (index) => index < KEYED && h("kbd", { "aria-hidden": "true" }, index + 1);
const toggleBody = (tag, index, tick) => [digit(index), h("span.tick-box", tick), named(tag.name), suggestion(tag)];
const toggleState = ({ on, given }) => `toggle${on ? ".on" : ""}${given ? ".given" : ""}`;

/** A card is a list's option, and so may hold no buttons. The grid passes on a click, and the digits do the same. */
function lines(item) {
  const tags = tagsOf(item);
  const shows = ({ on, given, suggested }, index) => index < ON_A_CARD || on !== given || suggested !== given;
  const toggle = (tag, index) =>
    shows(tag, index) &&
    h(
      `div.${toggleState(tag)}`,
      { "data-choice": index },
      toggleBody(tag, index, { role: "img", "aria-label": tag.on ? "has" : "lacks" }),
    );
  const more = tags.filter((tag, index) => tag.on && !shows(tag, index)).length;
  return h(
    "div.toggles",
    { "aria-busy": labelOf(item) === undefined && "true" },
    tags.map(toggle),
    more > 0 && h("p.muted", `and ${more} more`),
  );
}

function details(item, choose) {
  const toggle = (tag, index) =>
    h(
      `button.${toggleState(tag)}`,
      {
        type: "button",
        "aria-pressed": String(tag.on),
        "aria-keyshortcuts": index < KEYED && index + 1,
        onclick: () => choose(index),
      },
      toggleBody(tag, index),
      tag.probability !== null && h("span.muted", chance(tag.probability)),
    );
  return [
    h("div.toggles", { role: "group", "aria-label": "Tags" }, tagsOf(item).map(toggle)),
    facts([
      ["Given", h("bdi", TAGS.text(item.given_label) ?? "no label")],
      ["Confidence", meter(item.confidence, chance(item.confidence))],
    ]),
  ];
}

/** Each image keeps its other tags, and those of the images on other pages are not known here. */
function isInView({ grid }) {
  if (grid.everything) toast("Tags are changed a page at a time. Clear the selection, and select the page.");
  return !grid.everything;
}

/** A toggle on a selected card sets that tag on all the selected cards. */
function choose(review, index) {
  const { current, selected } = review.grid;
  const name = tagsOf(current)[index]?.name;
  const wanted = () => !tagsIn(labelOf(current)).includes(name);
  if (name && isInView(review)) setTag(review, selected.has(current) ? [...selected] : [current], name, wanted);
}

const pick = (on) => (review) => {
  if (!isInView(review)) return;
  const { context, grid } = review;
  const items = grid.targets;
  const names = items.flatMap(tagsOf).flatMap((tag) => (tag.on === on ? [] : tag.name));
  const picture = items.length === 1 && photo(context.dataset, items[0], SIZES.card);
  pickClass(
    `${on ? "Add a tag to" : "Remove a tag from"} ${context.task.item.count(items.length)}`,
    context,
    (name, isNew) => setTag(review, items, name, () => on, isNew),
    { likely: names, only: !on, mayAdd: on, picture },
  );
};

/** The tags come in the order of their names, which says nothing of what the method thinks. */
function correct(context, item, answered) {
  const [boxes, list] = [new Map(), h("div.toggles")];

  function offer(name, checked) {
    if (!boxes.has(name)) {
      boxes.set(name, h("input", { type: "checkbox", autofocus: !boxes.size }));
      list.append(h("label.toggle", digit(boxes.size - 1), boxes.get(name), named(name)));
    }
    return Object.assign(boxes.get(name), { checked });
  }

  for (const name of item.tags.map((tag) => tag.name).sort()) offer(name, tagsIn(item.label).includes(name));
  const another = () => pickClass("Add a tag", context, (name) => offer(name, true).focus());
  const onkeydown = ({ key, repeat }) => repeat || [...boxes.values()].slice(0, KEYED)[key - 1]?.click();
  const submit = async () => answered(asLabel(boxes.keys().filter((name) => boxes.get(name).checked)));
  formDialog(
    "Which tags does it have?",
    { label: "Save", submit, size: "picker" },
    photo(context.dataset, item, SIZES.large),
    h("div.stack", { onkeydown }, list, h("div", button("Another tag…", another))),
  );
}

const changeChoices = (way, title, tags) => tags.map(({ name }) => [{ [way]: name }, `${title}: ${name}`]);

export const TAGS = {
  ...CLASSES,
  ...TASKS.tags,
  coverage: (items, labels) => ["Tags per image", (labels / items).toFixed(1)],
  renaming: "Tags can be renamed, but not merged.",
  refusedOptions: REFUSED,

  lines,
  details,
  state: (item) => String(labelOf(item)),
  complete,
  picked: "Tags changed",
  pickers: [
    ["C", "Tag…", "Add any tag, or a new one", pick(true)],
    ["X", "Untag…", "Remove a tag", pick(false)],
  ],
  choices: KEYED,
  choiceHelp: [["1", "…", "9"], "Toggle one of the image's tags"],
  choose,
  changeMenu: ({ tags }) => [
    "Change",
    ["added", "removed"],
    [...changeChoices("added", "Added", tags), ...changeChoices("removed", "Removed", tags)],
  ],

  question: ({ label }) => [
    h("p", "Are these tags right, with none missing?"),
    h("h2.tags", tagsIn(label).length ? tagsIn(label).map((name) => h("span.tag", named(name))) : "No tags"),
  ],
  answers: ["No, change them…", "Drop the image"],
  asking,
  correct,
};
