// The REST API. Paths are relative, so the page also works below a proxy's prefix.

const ATTEMPTS = 3;
const UNREACHABLE = "The server cannot be reached. Check that it is running, and your connection.";

/** A problem document, or no answer at all (status 0). */
export class ApiError extends Error {
  constructor(status, detail) {
    super(detail ?? (status ? `The server answered with status ${status}.` : UNREACHABLE));
    this.status = status;
  }

  /** Whether the same request may succeed a little later. */
  get passing() {
    return [0, 502, 503, 504].includes(this.status);
  }
}

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
export const isActive = ({ status }) => status === "queued" || status === "running";
export const usedSplits = (counts) => ["train", "validation", "test"].filter((split) => counts[split]);

export function withQuery(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export const imageUrl = (dataset, position, size) => `v1/datasets/${dataset}/images/${position}?size=${size}`;

/** Resolves to the response, and tries again where the connection or the server fails for a moment. */
export async function send(path, options) {
  for (let attempt = 1; ; attempt++) {
    const response = await fetch(path, options).catch(() => options.signal?.throwIfAborted());
    if (response?.ok) return response;
    const problem = await response?.json().catch(() => null);
    const error = new ApiError(response?.status ?? 0, problem?.detail);
    if (!error.passing || attempt === ATTEMPTS) throw error;
    await pause(0.3 * attempt);
  }
}

export const get = async (path, query, signal) => (await send(withQuery(path, query), { signal })).json();
export const remove = (path) => send(path, { method: "DELETE" });

export const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** Headers that make a POST safe to send twice. */
export const once = (key = randomKey()) => ({ "Idempotency-Key": key });

export async function post(path, body, { key, signal } = {}) {
  const json = body && !(body instanceof FormData);
  const headers = { ...once(key), ...(json && { "Content-Type": "application/json" }) };
  return (await send(path, { method: "POST", headers, body: json ? JSON.stringify(body) : body, signal })).json();
}

/** A list is sent as its field several times, and an empty value not at all. */
export function formData(fields) {
  const data = new FormData();
  for (const [name, values] of Object.entries(fields))
    for (const value of [values].flat()) if (value) data.append(name, value);
  return data;
}

/** Passes states to `show` until the stream ends, or until the tab is hidden: browsers allow few connections. */
function listen(path, show, signal) {
  return new Promise((resolve) => {
    signal.throwIfAborted();
    const events = new EventSource(`${path}/events`);
    const over = new AbortController();
    const stop = (ended) => {
      events.close();
      over.abort();
      resolve(ended === true);
    };
    events.onerror = stop;
    events.onmessage = ({ data }) => (isActive(JSON.parse(data)) ? show(JSON.parse(data)) : stop(true));
    signal.addEventListener("abort", stop, { signal: over.signal });
    document.addEventListener("visibilitychange", stop, { signal: over.signal });
  });
}

/** Follows a dataset or job until it ends. `show` gets each state, or null while the server is away. */
export async function watch(path, show, signal) {
  while (document.hidden || !(await listen(path, show, signal))) {
    await pause(1);
    try {
      if (!isActive(await get(path, {}, signal))) return;
    } catch (error) {
      if (!error.passing) throw error;
      show(null);
    }
  }
}
