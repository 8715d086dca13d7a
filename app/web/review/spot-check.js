// The spot check: random images, one at a time. The method's reasons stay out of sight, so that they sway nobody.
import { fill, h } from "../../report/dom.js";
import { number, percent } from "../../report/format.js";
import { panel } from "../../report/parts.js";
import { get, imageUrl, post } from "../api.js";
import { busyButton, emptyState, progressBar, toast } from "../feedback.js";
import { refresh } from "../router.js";
import { SIZES } from "./cards.js";
import { bindKeys, keyButton } from "./keys.js";
import { follow } from "./live.js";
import { settled } from "./outbox.js";

const intro = ({ item }) =>
  `Judge 100 random ${item.many}, and learn how many labels are still wrong without taking the method's word for it.`;

function estimateOf({ size, decided, wrong, estimate, low, high }, report) {
  if (estimate === null) return h("p.blank", "The estimate starts with your first answers.");
  const most = Math.min(1, Math.ceil(high * 10 + 0.2) / 10);
  return [
    h("p.estimate", h("b", percent(estimate)), " of the training labels are still wrong"),
    h(
      "div",
      h("div.interval", { "--low": low / most, "--high": high / most, "--at": estimate / most }),
      h("div.ends.muted", h("span", "0%"), h("span", percent(most, 0))),
    ),
    h("p", `The 95% interval is ${percent(low)} to ${percent(high)}.`, decided < size && " It narrows as you go on."),
    h(
      "p.muted",
      `You found ${number(wrong)} wrong in ${number(decided)}. `,
      `The method's own estimate is ${percent(report.estimated_remaining_noise_rate)}.`,
    ),
  ];
}

const questionOn = ({ dataset, task }, item) => [
  task.picture(dataset, item, SIZES.large, `The ${task.item.one} to judge`),
  h("div", task.question(item)),
];

const completion = () => [
  h("h2", "The sample is complete"),
  h("p", "Your answers count as decisions in every export. Clean again, and the method learns the noise from them."),
];

export async function spotCheckTab(context) {
  const { path, dataset, report, task, signal } = context;
  await settled();
  const url = `${path}/spot-check`;
  const check = await get(url, {}, signal);

  async function draw() {
    await settled();
    if ((await post(url)).size) refresh();
    else toast(`No training ${task.item.one} is left without a decision.`);
  }

  const again = busyButton("Draw a new sample", draw);
  if (!check.size)
    return emptyState("h2", "How clean is it now?", intro(task), busyButton("Draw a sample", draw, "primary"));

  const { items } = await get(`${path}/review`, { spot_check: true, limit: 200 }, signal);
  const question = h("div.stack", { "aria-live": "polite" });
  const result = h("div.stack", estimateOf(check, report));
  const [bar, tally] = [progressBar(`${task.item.Many} judged`), h("p.muted")];
  const changed = (answered) => (answered ? update() : paint());
  const { ledger } = follow({ path, signal }, { items: () => items, changed, progressed: update });
  const nextOpen = (from) => [...items.slice(from), ...items].find(({ decision }) => !decision);
  const unanswered = new Set(items.filter(({ decision }) => !decision)); // The others' `label` is the answer's.
  let item = nextOpen(0);

  /** Asks for the estimate, unless a later decision is on its way. */
  async function update() {
    paint();
    const asked = settled();
    await asked;
    const now = asked === settled() && (await get(url, {}, signal));
    if (asked === settled()) fill(result, estimateOf(now, report));
  }

  function decide(verdict, label) {
    if (!item) return;
    const judged = item;
    if (judged.decision)
      toast(`Someone else has just decided on that ${task.item.one}, so your answer was not needed.`);
    else ledger.decide({ verdict, ...(label && task.asking(label)), spot_check: true, count: 1 }, [judged]);
    item = nextOpen(items.indexOf(judged));
    paint();
  }

  /** A label that is neither the suggested nor the given one has only some of the method's changes. */
  function right() {
    if (!item) return;
    if (item.label === item.suggested_label) decide("accept");
    else if (item.label === item.given_label) decide("reject");
    else decide("label", item.label);
  }

  const wrong = () => item && task.correct(context, item, (label) => decide("label", label));
  const drop = () => decide("drop");

  function undo() {
    const answerBy = (made) => items.find(({ decision }) => decision?.spot_check && ledger.own(decision.step) === made);
    const step = ledger.steps.findLast(answerBy);
    if (!step) return toast("Nothing is left to undo here. The review's history lists every decision.");
    item = answerBy(step);
    return unanswered.has(item) ? ledger.undo(step) : ledger.undo(step).then(refresh);
  }

  const answers = [
    keyButton("Y", "Yes", right, "primary"),
    keyButton("N", task.answers[0], wrong),
    keyButton("D", task.answers[1], drop),
  ];
  let drawn = null;

  function paint() {
    item ??= nextOpen(0);
    const sample = items.filter(({ decision }) => !decision || decision.spot_check); // The grid's decisions leave it.
    const done = sample.filter(({ decision }) => decision).length;
    bar.value = done / (sample.length || 1);
    fill(tally, `${done} of ${sample.length} judged`);
    if (item === drawn) return;
    drawn = item;
    for (const answer of answers) answer.hidden = !item;
    again.hidden = Boolean(item);
    fill(question, item ? questionOn(context, item) : completion());
    const following = nextOpen(items.indexOf(item) + 1);
    if (following) new Image().src = imageUrl(dataset.id, following.position, SIZES.large);
  }

  bindKeys({ Y: right, N: wrong, D: drop, U: undo, "Control+Z": undo }, signal);
  paint();
  const buttons = h("div.row", answers, again, keyButton("U", "Undo", undo, "quiet"));
  return h(
    "div.spot",
    h("section.panel.stage", { "aria-label": `${task.item.One} to judge` }, question, buttons),
    panel("Remaining error", null, h("div", bar, tally), result),
  );
}
