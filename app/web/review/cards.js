// One image: as a card in the grid, and with the reasons for its suggestion.
import { h } from "../../report/dom.js";
import { chance, moment, sentence } from "../../report/format.js";
import { expert, facts, meter, named } from "../../report/parts.js";
import { ACTIONS } from "../../report/report.js";
import { imageUrl } from "../api.js";
import { keyButton } from "./keys.js";
import { VERDICTS } from "./ledger.js";

export const SIZES = { neighbour: 160, card: 320, large: 1024 };

export const photo = (dataset, { position }, size, alt = "") =>
  h("img.photo", {
    src: imageUrl(dataset.id, position, size),
    alt,
    loading: size === SIZES.card ? "lazy" : null,
    draggable: "false",
  });

const side = (item, name) =>
  name === item.suggested_label ? "accent" : name === item.given_label ? "warning" : "neutral";
const swatch = (item, name) => h(`span.swatch.${side(item, name)}`);
const labelText = (name) => (name === null ? h("span.muted", "no label") : named(name));

export function verdictTag(item) {
  const { decision } = item;
  if (!decision) return null;
  const { title, tone } = VERDICTS[decision.verdict];
  // What was accepted in another job of the dataset need not be this job's suggestion.
  const other =
    decision.verdict === "label" || (decision.verdict === "accept" && decision.label !== item.suggested_label);
  return h(`span.tag.verdict.${tone}`, named(other ? `Now ${decision.label}` : title));
}

function flag({ action, findings: [first, ...rest] }) {
  if (action === "drop") return h("span.tag.error", ACTIONS.drop.title);
  return first && h("span.tag.warning", named(`${sentence(first.kind)}${rest.length ? ` +${rest.length}` : ""}`));
}

/** People's votes by label, the commonest first. */
const ballots = ({ annotations }) =>
  [...Map.groupBy(annotations, ({ label }) => label)].sort(([, one], [, other]) => other.length - one.length);
const tally = (item) =>
  ballots(item)
    .map(([label, votes]) => `${votes.length} ${label}`)
    .join(", ");

export function cardBody(dataset, item) {
  const votes = Object.entries(item.votes);
  const agree = votes.filter(([, name]) => name === item.suggested_label).length;
  const hasClasses = item.suggested_label !== null;
  const line = (title, name) =>
    h(name === item.given_label ? "div.line" : "div.line.disputed", h("span.muted", title), labelText(name));
  return [
    photo(dataset, item, SIZES.card),
    h("span.check"),
    h(
      "div.caption",
      h("div.flag", flag(item)),
      hasClasses && [line("Given", item.given_label), line("Suggested", item.suggested_label)],
      item.annotations.length > 1 && h("div.line", h("span.muted", "Votes"), named(tally(item))),
      !hasClasses && h("div.line", named(item.file)),
      h(
        "div.line.alternatives",
        item.alternatives.map(({ label }, index) => [h("kbd", index + 1), named(label)]),
      ),
      h(
        "div.line",
        h(
          "span.votes",
          {
            role: "img",
            "aria-label": `${agree} of ${votes.length} experts agree`,
            title: votes.map((vote) => vote.join(": ")).join("\n"),
          },
          votes.map(([, name]) => swatch(item, name)),
        ),
        item.split !== "train" && h("span.tag", named(item.split)),
        hasClasses && h("span.muted", chance(item.confidence)),
      ),
    ),
  ];
}

function related(dataset, item, other) {
  const name = other.label ?? other.given_label;
  const title = `${other.file}\nGiven: ${other.given_label ?? "no label"}`;
  return h(
    "figure",
    { title },
    photo(dataset, other, SIZES.neighbour),
    h("figcaption.key", swatch(item, name), name ? h("bdi.name", name) : "no label"),
  );
}

/** Findings that concern the same other image share a row. */
function findings(dataset, item) {
  return [...Map.groupBy(item.findings, (finding) => finding.related?.position).values()].map((alike) => {
    const other = alike[0].related;
    const tags = alike.map(({ kind }) => h("span.tag.warning", sentence(kind)));
    return h(
      "div.finding",
      other && photo(dataset, other, SIZES.neighbour),
      h("div", h("p.tags", tags), other && h("p.muted", named(other.file))),
    );
  });
}

const group = (title, ...body) => h("section.reason", h("h3.muted", title), body);

/** `pick(index)` decides on one of the item's alternatives. */
export function reasons(dataset, item, pick) {
  const { decision } = item;
  const alternatives = item.alternatives.map(({ label, probability }, index) =>
    keyButton(String(index + 1), [named(label), h("span.muted", chance(probability))], () => pick(index), "quiet"),
  );
  const keyed = (name) => h("span.key", swatch(item, name), labelText(name));
  const votes = Object.entries(item.votes).map(([voter, name]) => [expert(voter), keyed(name)]);
  const voters = ([label, cast]) => {
    const names = cast.flatMap(({ annotator }) => annotator ?? []);
    const others = cast.length - names.length;
    return [keyed(label), h("bdi", [...names, ...(others ? [`${others} anonymous`] : [])].join(", "))];
  };
  const { title, tone } = ACTIONS[item.action];
  return [
    h(
      "div",
      h("h2", named(item.file)),
      h(
        "p.tags",
        verdictTag(item) ?? h(`span.tag.${tone}`, title),
        h("span.tag", item.split),
        decision && h("span.muted", decision.by && `${decision.by}, `, moment(decision.at)),
      ),
    ),
    item.suggested_label !== null &&
      facts([
        ["Given", h("b", keyed(item.given_label))],
        ["Suggested", h("b", keyed(item.suggested_label))],
        ["Confidence", meter(item.confidence, chance(item.confidence))],
      ]),
    alternatives.length > 0 && group("Or else", h("div.offers", alternatives)),
    item.findings.length > 0 && group("Audit findings", findings(dataset, item)),
    item.annotations.length > 0 && group("Annotators' votes", facts(ballots(item).map(voters))),
    votes.length > 0 && group("Experts' votes", facts(votes)),
    item.neighbours.length > 0 &&
      group(
        "Nearest neighbours",
        h(
          "div.neighbours",
          item.neighbours.map((other) => related(dataset, item, other)),
        ),
      ),
  ];
}
