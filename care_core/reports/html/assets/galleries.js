// The report's confused pairs and audit findings, each with a few of its images.
import { fill, h } from "./dom.js";
import { noun, number } from "./format.js";
import { button, change, named, panel } from "./parts.js";

const STRIP = 4;
const FIRST_GALLERIES = 8;
const MORE_GALLERIES = 40;
const LISTED_PAIRS = 5;
const PAIR = noun("pair");

export function gallery(source, selection, title, count, ...notes) {
  const strip = h("div.strip");
  const show = (pictures) =>
    fill(
      strip,
      pictures.map(({ source: src }) => h("img", { src, alt: "", loading: "lazy" })),
    );
  source.pictures(selection, STRIP).then(show);
  const size = h("p.muted", source.task.item.count(count));
  return h("li.gallery", strip, h("h3", source.opener(selection, title)), size, notes);
}

/** A `tile` for the first few rows, and a button for more. The rows are the commonest of `total` such `things`. */
export function growingGalleries(rows, tile, things, total = rows.length) {
  const [list, tally] = [h("ul.galleries"), h("span.muted")];

  function show(count) {
    const shown = list.children.length;
    list.append(...rows.slice(shown, shown + count).map(tile));
    if (shown) list.children[shown].querySelector("a, button")?.focus();
    fill(tally, `The commonest ${number(list.children.length)} of ${things.count(total)}`);
    tally.hidden = list.children.length >= total;
    more.hidden = list.children.length === rows.length;
  }

  const more = button(`Show more ${things.many}`, () => show(MORE_GALLERIES));
  show(FIRST_GALLERIES);
  return [list, rows.length > FIRST_GALLERIES && h("div.row", more, tally)];
}

export function confusedPairs({ confused_pairs: pairs, confused_pair_count: total }, source) {
  const { item } = source.task;
  const tile = ({ given, suggested, count }) =>
    gallery(source, { given, suggested, split: "train" }, change(given, suggested), count);
  return panel(
    "Confused pairs",
    `The given label, and the one suggested in its place. Open a pair to see its training ${item.many}.`,
    pairs.length
      ? growingGalleries(pairs, tile, PAIR, total)
      : h("p.blank", `No training ${item.one} is suggested another label than it was given.`),
  );
}

/** A finding is about images, or else about the pairs in its `classes`. */
function finding({ kind, title, count, advice, classes }, source) {
  if (!classes.length) return gallery(source, { finding: kind }, h("span", title), count, h("p", advice));
  const pair = (names) => h("li.change", named(names[0]), h("span.muted", "and"), named(names[1]));
  const rest = count > LISTED_PAIRS && h("li.muted", `and ${count - LISTED_PAIRS} more`);
  return h(
    "li.gallery",
    h("ul.overlaps", classes.slice(0, LISTED_PAIRS).map(pair), rest),
    h("h3", title),
    h("p.muted", PAIR.count(count)),
    h("p", advice),
  );
}

export function auditFindings(checks, source) {
  const [found, clear] = [true, false].map((any) => checks.filter(({ count }) => count > 0 === any));
  return panel(
    "Audit findings",
    "Problems other than a wrong label.",
    found.length > 0 &&
      h(
        "ul.galleries",
        found.map((check) => finding(check, source)),
      ),
    clear.length > 0 &&
      h(
        "p.tags",
        h("span.muted", "None found:"),
        clear.map(({ title }) => h("span.tag.good", title)),
      ),
  );
}
