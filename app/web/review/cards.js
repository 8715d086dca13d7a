// One item: as a card in the grid, and with the reasons for its suggestion.
import { h } from "../../report/dom.js";
import { chance, moment, sentence } from "../../report/format.js";
import { expert, facts, named } from "../../report/parts.js";
import { ACTIONS } from "../../report/report.js";
import { imageUrl } from "../api.js";
import { verdictTitle, VERDICTS } from "./ledger.js";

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
export const labelText = (name) => (name === null ? h("span.muted", "no label") : named(name));
export const keyed = (item, name) => h("span.key", swatch(item, name), labelText(name));

export function verdictTag(task, item) {
  const { decision } = item;
  if (!decision) return null;
  // What was accepted in another job of the dataset need not be this job's suggestion.
  const other =
    decision.verdict === "label" || (decision.verdict === "accept" && decision.label !== item.suggested_label);
  const text = other ? `Now ${task.text(decision.label)}` : verdictTitle(task, decision.verdict);
  return h(`span.tag.verdict.${VERDICTS[decision.verdict].tone}`, named(text));
}

function flag({ action, findings: [first, ...rest] }) {
  if (action === "drop") return h("span.tag.error", ACTIONS.drop.title);
  return first && h("span.tag.warning", named(`${sentence(first.kind)}${rest.length ? ` +${rest.length}` : ""}`));
}

export const cardLines = (task, item) =>
  item.suggested_label === null ? h("div.line", named(task.name(item))) : task.lines(item);

/** The grid fills `.lines`. */
export function cardBody(dataset, item) {
  const votes = Object.entries(item.votes);
  const agree = votes.filter(([, name]) => name === item.suggested_label).length;
  const hasClasses = item.suggested_label !== null;
  return [
    photo(dataset, item, SIZES.card),
    h("span.check"),
    h(
      "div.caption",
      h("div.flag", flag(item)),
      h("div.lines"),
      h(
        "div.line",
        h(
          "span.votes",
          {
            role: votes.length > 0 && "img",
            "aria-label": votes.length > 0 && `${agree} of ${votes.length} experts agree`,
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

function related({ dataset, task }, item, other) {
  const name = other.label ?? other.given_label;
  const title = `${other.file}\nGiven: ${task.text(other.given_label) ?? "no label"}`;
  return h(
    "figure",
    { title },
    photo(dataset, other, SIZES.neighbour),
    h("figcaption.key", swatch(item, name), name ? named(task.text(name)) : "no label"),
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

export const reason = (title, ...body) => h("section.reason", h("h3.muted", title), body);

/** `choose(index)` does what the digit for that choice does. */
export function reasons(context, item, choose) {
  const { dataset, task } = context;
  const { decision } = item;
  const votes = Object.entries(item.votes).map(([voter, name]) => [expert(voter), keyed(item, name)]);
  const { title, tone } = ACTIONS[item.action];
  return [
    h(
      "div",
      h("h2", named(task.name(item))),
      h(
        "p.tags",
        verdictTag(task, item) ?? h(`span.tag.${tone}`, title),
        h("span.tag", item.split),
        decision && h("span.muted", decision.by && `${decision.by}, `, moment(decision.at)),
      ),
    ),
    item.suggested_label !== null && task.details(item, choose),
    item.findings.length > 0 && reason("Audit findings", findings(dataset, item)),
    votes.length > 0 && reason("Experts' votes", facts(votes)),
    item.neighbours.length > 0 &&
      reason(
        "Nearest neighbours",
        h(
          "div.neighbours",
          item.neighbours.map((other) => related(context, item, other)),
        ),
      ),
  ];
}
