// The tags that an image in view has, and changes to them.
import { tagsIn } from "../../report/tags.js";
import { get, randomKey } from "../api.js";
import { toast } from "../feedback.js";
import { settled } from "../review/outbox.js";

/** By item: the method's own label, and the request for it while that is under way. */
const [own, asked] = [new WeakMap(), new WeakMap()];
const arrived = new WeakSet();

/** Undefined while it is not known: an item that came with a decision has only that decision's label. */
export const labelOf = (item) => (item.decision ? item.decision.label : own.get(item));

/** Resolves to whether there was a label to learn, and it is known now. */
function learn(path, item) {
  async function ask() {
    for (let last; last !== settled(); ) await (last = settled()); // The undo may not be in the outbox yet.
    const [now] = (await get(`${path}/review`, { after: item.rank ? item.rank - 1 : null, limit: 1 })).items;
    if (!now.decision) own.set(item, now.label);
    return own.has(item);
  }

  if (labelOf(item) !== undefined) return false;
  if (!asked.has(item))
    asked.set(
      item,
      ask().finally(() => asked.delete(item)),
    );
  return asked.get(item);
}

/** Keeps the label of each item that has come without a decision, and asks for that of one whose decision has gone. */
export function complete(review) {
  for (const item of review.grid.items) {
    if (!arrived.has(item) && !item.decision) own.set(item, item.label);
    arrived.add(item);
    if (labelOf(item) === undefined && !asked.has(item))
      learn(review.context.path, item).then((learnt) => learnt && review.paint());
  }
}

/**
 * An item's tags, each with whether it is `on`. Those that the method disputes come first. A tag keeps its place, and
 * so its key, whatever is toggled.
 */
export function tagsOf(item) {
  const on = new Set(tagsIn(labelOf(item)));
  const others = on.difference(new Set(item.tags.map(({ name }) => name)));
  item.tags.push(...[...others].map((name) => ({ name, given: false, suggested: false, probability: null })));
  const agreed = ({ given, suggested }) => given === suggested;
  return item.tags
    .toSorted((one, other) => agreed(one) - agreed(other))
    .map((tag) => ({ ...tag, on: on.has(tag.name) }));
}

export const asking = (label) => ({ tags: tagsIn(label), outcome: label });
export const asLabel = (names) => JSON.stringify([...names].sort());

/**
 * Gives some items a tag, or takes it from them, as `wanted()` says by then. A request has one set of tags for all its
 * images, so there is one for each set, and they are undone together.
 */
export async function setTag(review, items, name, wanted, isNew) {
  const { context, ledger, pages } = review;
  const unknown = items.map((item) => learn(context.path, item)).filter(Boolean);
  if (unknown.length) await Promise.all(unknown);
  if (items.some((item) => labelOf(item) === undefined)) return toast("Someone else has just decided on that image.");
  const on = wanted();
  const isDropped = ({ decision }) => items.length > 1 && decision?.verdict === "drop";
  const changing = items.filter((item) => !isDropped(item) && tagsIn(labelOf(item)).includes(name) !== on);
  const changed = (item) => asLabel(new Set(tagsIn(labelOf(item))).symmetricDifference(new Set([name])));
  const [batch, place] = [randomKey(), { ...pages.place, position: changing[0]?.position }];
  for (const [label, alike] of Map.groupBy(changing, changed))
    ledger.decide({ verdict: "label", ...asking(label), new_class: isNew, count: alike.length, batch }, alike, place);
  if (items.length > 1 || !changing.length)
    toast(`${on ? "Added to" : "Removed from"} ${context.task.item.count(changing.length)}`);
}
