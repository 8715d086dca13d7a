// A tab's decisions on one job. They show at once, and are taken back if the server refuses them.
// A step has a `key` from the start and an `id` once it is saved. Unsent requests outlast a reload.
import { counted } from "../../report/format.js";
import { reviewer } from "../account.js";
import { post, randomKey, send } from "../api.js";
import { complain } from "../feedback.js";
import { enqueue } from "./outbox.js";

export const VERDICTS = {
  accept: { title: "Accepted", tone: "good" },
  reject: { title: "Rejected", tone: "neutral" },
  label: { tone: "accent" },
  drop: { title: "Dropped", tone: "error" },
};
export const verdictTitle = (task, verdict) => VERDICTS[verdict].title ?? task.picked;
const REMEMBERED_STEPS = 200;
const PREFIX = "care.ledger.";

const ledgers = new Map();
let refusals = {};

/** Refusals add up for as long as their message is in view. */
function refuse(count, error) {
  count += refusals.message?.isConnected ? refusals.count : 0;
  const message = complain(`${counted(count, "decision was", "decisions were")} not saved. ${error.message}`);
  refusals = { count, message };
}

class Ledger {
  /** `items()` gives those in view. `changed` is called with `(answered, refused)` when they change. */
  view = { items: () => [], changed: () => {} };

  constructor(path) {
    this.path = path;
    this.url = `${path}/decisions`;
    Object.assign(this, { steps: [], unsent: [] }, JSON.parse(sessionStorage.getItem(PREFIX + path)));
    for (const order of this.unsent) this.#send(order);
  }

  /** The last step of this tab that still stands. */
  get last() {
    return this.steps.findLast(({ undone, refused }) => !undone && !refused);
  }

  /** The step that was undone last, if none has been made since. */
  get lastUndone() {
    return this.steps.slice(this.steps.indexOf(this.last) + 1).find(({ undone, refused }) => undone && !refused);
  }

  /** This tab's step with that key or id. */
  own(name) {
    return name && this.steps.find(({ key, id }) => key === name || id === name);
  }

  /** A step, and the others of its `batch` that stand or are undone as it does or is. */
  together(step) {
    const isAlike = ({ batch, undone, refused }) => batch === step.batch && undone === step.undone && !refused;
    return step.batch ? this.steps.filter(isAlike) : [step];
  }

  /**
   * `items` are those in view. A `selection` takes in every match. `place` is where an undo returns to. `outcome` is
   * the label that follows, where the request has no `label`.
   */
  decide({ count, batch, outcome, ...request }, items, place) {
    const step = {
      key: randomKey(),
      request: { ...request, reviewer: reviewer() },
      before: Object.fromEntries(items.map(({ position, decision }) => [position, decision])),
      at: new Date().toISOString(),
      count,
      batch,
      outcome,
      place,
    };
    this.steps.push(step);
    return this.#order("decide", step);
  }

  /** Each takes a step of this tab, or one that the API listed. */
  undo = (step) => this.#order("undo", this.own(step.id) || step);
  redo = (step) => this.#order("redo", this.own(step.id) || step);

  #order(kind, step) {
    const order = { kind, name: step.key ?? step.id, count: step.count };
    this.unsent.push(order);
    this.#show(step, kind !== "undo");
    this.#changed(false);
    return this.#send(order);
  }

  /** Lays a step over the items in view, or lifts it off them. */
  #show(step, standing) {
    step.undone = !standing;
    for (const item of this.view.items().filter(({ position }) => position in (step.before ?? {}))) {
      const { verdict, label: picked = step.outcome, reviewer: by, spot_check } = step.request;
      const label = { accept: item.suggested_label, label: picked }[verdict] ?? item.given_label;
      if (standing) item.decision = { step: step.key, verdict, label, by, at: step.at, spot_check, unsaved: true };
      else if (this.own(item.decision?.step) === step) item.decision = step.before[item.position];
    }
  }

  /** The id of the step whose decision the person saw on an item, just before `step`. */
  #seen(step, position) {
    const name = step.before[position]?.step ?? null;
    const earlier = this.own(name);
    return earlier?.refused ? this.#seen(earlier, position) : (earlier?.id ?? name);
  }

  #request({ kind, name }, signal) {
    const step = this.own(name) ?? { id: name };
    if (step.refused) return null;
    if (kind === "undo") return send(`${this.url}/${step.id}`, { method: "DELETE", signal });
    if (kind === "redo") return send(`${this.url}/${step.id}/redo`, { method: "POST", signal });
    const positions = Object.keys(step.before).map(Number);
    const target = !step.request.selection && { positions, seen: positions.map((at) => this.#seen(step, at)) };
    return post(this.url, { ...step.request, ...target }, { key: step.key, signal });
  }

  #send(order) {
    const answered = ({ value, error }) => {
      const step = this.own(order.name);
      if (order.kind === "decide") Object.assign(step, { id: value?.id, refused: Boolean(error) });
      if (error && !(order.kind === "undo" && error.status === 404)) {
        if (step) this.#show(step, order.kind === "undo");
        refuse(order.count, error);
      }
      for (const { decision } of this.view.items()) if (decision?.step === order.name) decision.unsaved = false;
      this.unsent.shift();
      this.#changed(true, Boolean(error));
    };
    return enqueue(order.count, (signal) => this.#request(order, signal), answered);
  }

  #changed(answered, refused) {
    const steps = this.steps.slice(-REMEMBERED_STEPS - this.unsent.length);
    sessionStorage.setItem(PREFIX + this.path, JSON.stringify({ steps, unsent: this.unsent }));
    this.view.changed(answered, refused);
  }
}

/** A job's ledger, which outlives the views of it. */
export function ledgerOf(path) {
  if (!ledgers.has(path)) ledgers.set(path, new Ledger(path));
  return ledgers.get(path);
}

for (const name of Object.keys(sessionStorage)) if (name.startsWith(PREFIX)) ledgerOf(name.slice(PREFIX.length));
