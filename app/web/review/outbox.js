// Sends requests one at a time, in order. Each is tried until the server answers, and what waits is shown meanwhile.
import { fill, h } from "../../report/dom.js";
import { counted } from "../../report/format.js";
import { pause } from "../api.js";
import { holdTab } from "../feedback.js";

const PATIENCE_SECONDS = 10;
const SHOWN_AFTER_SECONDS = 1;
const banner = h("div.toast.unsaved");

let queue = Promise.resolve();
let [waiting, cause, timer] = [0, "", null];

/** Resolves once the server has answered for everything so far. */
export const settled = () => queue;
export const idle = () => waiting === 0;

function count(change) {
  waiting += change;
  fill(banner, `${counted(waiting, "decision is", "decisions are")} not saved yet. ${cause}`);
  if (waiting) {
    timer ??= setTimeout(() => document.getElementById("unsaved").append(banner), SHOWN_AFTER_SECONDS * 1000);
  } else {
    clearTimeout(timer);
    [timer, cause] = [null, ""];
    banner.remove();
  }
}

async function persist(request) {
  for (let failures = 1; ; failures++) {
    try {
      return await request(AbortSignal.timeout(PATIENCE_SECONDS * 1000));
    } catch (error) {
      const silent = error.name === "TimeoutError" || error.name === "AbortError";
      if (!(silent || error.passing || error.status === 401 || error.status === 429)) throw error;
      cause = `${silent ? "The server does not answer." : error.message} Trying again…`;
      count(0);
      await pause(Math.min(5, failures));
    }
  }
}

/** `request(signal)` must be safe to repeat. `answered` gets `{value}` or `{error}`. `size` is in decisions. */
export function enqueue(size, request, answered) {
  count(size);
  const attempt = async () => {
    const outcome = await persist(request).then(
      (value) => ({ value }),
      (error) => ({ error }),
    );
    count(-size);
    answered(outcome);
  };
  return (queue = holdTab(queue.then(attempt)));
}
