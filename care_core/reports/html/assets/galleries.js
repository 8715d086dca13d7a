// The report's confused pairs and audit findings, each with a few of its images.
import { fill, h } from "./dom.js";
import { counted, number } from "./format.js";
import { button, change, named, panel } from "./parts.js";

const STRIP = 4;
const FIRST_PAIRS = 8;
const MORE_PAIRS = 40;
const LISTED_PAIRS = 5;

function gallery(source, selection, title, count, ...notes) {
  const strip = h("div.strip");
  const show = (pictures) =>
    fill(
      strip,
      pictures.map(({ source: src }) => h("img", { src, alt: "", loading: "lazy" })),
    );
  source.pictures(selection, STRIP).then(show);
  return h("li.gallery", strip, h("h3", source.opener(selection, title)), h("p.muted", counted(count, "image")), notes);
}

export function confusedPairs({ confused_pairs: pairs, confused_pair_count: total }, source) {
  const tile = ({ given, suggested, count }) =>
    gallery(source, { given, suggested, split: "train" }, change(given, suggested), count);
  const [list, tally] = [h("ul.galleries"), h("span.muted")];

  function show(count) {
    const shown = list.children.length;
    list.append(...pairs.slice(shown, shown + count).map(tile));
    if (shown) list.children[shown].querySelector("a, button")?.focus();
    fill(tally, `The commonest ${number(list.children.length)} of ${counted(total, "pair")}`);
    tally.hidden = list.children.length >= total;
    more.hidden = list.children.length === pairs.length;
  }

  const more = button("Show more pairs", () => show(MORE_PAIRS));
  show(FIRST_PAIRS);
  return panel(
    "Confused pairs",
    "The given label, and the one suggested in its place. Open a pair to see its training images.",
    pairs.length ? list : h("p.blank", "No training image is suggested another label than it was given."),
    pairs.length > FIRST_PAIRS && h("div.row", more, tally),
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
    h("p.muted", counted(count, "pair")),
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
