// Uploads under way. They lie above the views, and go on while the user looks at something else.
import { fill, h } from "../../report/dom.js";
import { bytes, duration } from "../../report/format.js";
import { button, named, notice } from "../../report/parts.js";
import { formData, post } from "../api.js";
import { holdTab, progressBar, toast } from "../feedback.js";
import { go, href } from "../router.js";
import { discard, forget, recall, unfinished, upload, uploadTable } from "./tus.js";

export const NEW_DATASET = "v1/datasets";
const PACE_AFTER_SECONDS = 2;
const tray = document.getElementById("uploads");
const shown = new Set();

/** Where an upload is to be posted, and with which fields. One that resumes keeps what it was begun with. */
async function purposeOf({ key, table }, path, fields, signal) {
  const earlier = recall(key)?.purpose;
  const kept = earlier && [NEW_DATASET, earlier.path].includes(path) ? earlier : { path };
  const tableField = table && { table_upload: await uploadTable(table, signal) };
  return { path: kept.path, fields: { ...kept.fields, ...fields, ...tableField } };
}

function gauge(size) {
  const [bar, text] = [progressBar("Upload"), h("p.muted", "Starting…")];
  let first;

  function show(sent) {
    if (sent === null) return fill(text, "The connection broke. Trying again…");
    first ??= { sent, at: performance.now() };
    const seconds = (performance.now() - first.at) / 1000;
    const paced = seconds > PACE_AFTER_SECONDS && sent > first.sent;
    bar.value = sent / size;
    return fill(
      text,
      `${bytes(sent)} of ${bytes(size)}`,
      paced && ` · ${duration(((size - sent) * seconds) / (sent - first.sent))} left`,
    );
  }

  return { show, elements: [bar, text] };
}

/** Uploads a source, posts it to `path` with the reading options, and opens the dataset. */
export async function startUpload(source, path, options) {
  if (shown.has(source.key)) return toast(`${source.name} is being uploaded already.`);
  const [row, stop, from] = [h("div.panel"), new AbortController(), location.hash];
  const { show, elements } = gauge(source.data.size);
  const close = () => {
    row.remove();
    shown.delete(source.key);
  };
  const cancel = button("Cancel", () => {
    stop.abort();
    close();
    discard(source.key);
  });
  const head = (verb, ...actions) =>
    h("div.spread", h("b.change", h("span", verb), named(source.name)), h("div.row", actions));
  shown.add(source.key);
  document.querySelector(`[data-upload="${source.key}"]`)?.remove();
  tray.append(fill(row, head("Uploading", cancel), elements));
  row.scrollIntoView({ block: "nearest" });
  try {
    const purpose = await purposeOf(source, path, options, stop.signal);
    const id = await holdTab(upload(source, show, stop.signal, purpose));
    cancel.disabled = true;
    const dataset = await post(purpose.path, formData({ upload: id, ...purpose.fields }));
    forget(source.key);
    close();
    if (location.hash === from) go(`/datasets/${dataset.id}`);
    else toast(h("a", { href: href(`/datasets/${dataset.id}`) }, `${source.name} is uploaded`));
  } catch (error) {
    if (stop.signal.aborted) return discard(source.key);
    const again = button("Try again", () => startUpload(source, path, options), "primary");
    cancel.disabled = false;
    shown.delete(source.key);
    row.dataset.upload = source.key;
    fill(row, head("Could not upload", again, cancel), notice("error", error.message));
  }
}

/** A notice for each upload that a reload or a closed tab cut short, or only for those to `path`. */
export const interrupted = (path) =>
  unfinished()
    .filter(({ purpose }) => !path || purpose?.path === path)
    .filter(({ key }) => !shown.has(key) && !tray.querySelector(`[data-upload="${key}"]`))
    .map(({ key, name, purpose }) => {
      const what = purpose && purpose.path !== NEW_DATASET && " as a new version";
      const rest = " was interrupted. Choose it again to resume, with the same table and options.";
      const text = h("span", "The upload of ", h("b", h("bdi", name)), what, rest);
      const element = notice(
        "info",
        h(
          "div.spread",
          text,
          button("Discard", () => discard(key).finally(() => element.remove())),
        ),
      );
      element.dataset.upload = key;
      return element;
    });
