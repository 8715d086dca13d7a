// Keeps the images in view from other reviewers, and brings in everyone's decisions on them.
import { randomKey, send } from "../api.js";
import { ledgerOf } from "./ledger.js";
import { idle, settled } from "./outbox.js";

const POLL_SECONDS = 2;
const HOLDER = "care.holder";

sessionStorage.setItem(HOLDER, sessionStorage.getItem(HOLDER) ?? randomKey());

export const claimUrl = (path) => `${path}/claims/${sessionStorage.getItem(HOLDER)}`;

/**
 * Ties a view to its job's ledger. `items()` gives those in view, and `changed` is called when
 * their decisions may have changed. `progressed` is called when the server's have, with the review's progress.
 */
export function follow({ path, signal }, { items, changed, progressed }) {
  const ledger = ledgerOf(path);
  let [revision, asking] = [null, false];

  function claim(positions, options) {
    const [headers, body] = [{ "Content-Type": "application/json" }, JSON.stringify({ positions, revision })];
    return send(claimUrl(path), { method: "PUT", headers, body, ...options });
  }

  async function poll() {
    const [asked, wasIdle, shown] = [settled(), idle(), items()];
    if (asking || document.hidden || !shown.length) return;
    asking = true;
    try {
      const positions = shown.map(({ position }) => position);
      const patience = AbortSignal.any([signal, AbortSignal.timeout(10_000)]);
      const now = await (await claim(positions, { signal: patience })).json();
      revision = now.revision;
      if (now.progress) progressed(now.progress);
      if (!wasIdle || asked !== settled()) return; // The answer may lack this tab's latest decisions.
      for (const item of shown) item.decision = now.decisions[item.position];
      changed();
    } catch (error) {
      if (error.status !== 401 && error.status !== 404) return; // The next poll asks again.
      clearInterval(timer);
      throw error;
    } finally {
      asking = false;
    }
  }

  const timer = setInterval(poll, POLL_SECONDS * 1000);
  const letGo = () => items().length && claim([], { keepalive: true }).catch(() => {}); // A claim also lapses.
  document.addEventListener("visibilitychange", poll, { signal });
  addEventListener("pagehide", letGo, { signal });
  signal.addEventListener("abort", () => {
    clearInterval(timer);
    letGo();
  });
  ledger.view = {
    items,
    changed(answered, refused) {
      if (signal.aborted) return;
      changed(answered);
      if (refused) settled().then(poll);
    },
  };
  return { ledger, poll };
}
