// Resumable uploads, by tus 1.0. An unfinished one is remembered, so that the same files resume it after a reload.
import { ApiError, once, pause, randomKey, send } from "../api.js";

const CHUNK_BYTES = 2 ** 24;
const CHUNK_FILES = 500; // Opening small files takes longer than sending them, and shows no progress.
const MAX_FAILURES = 10;
const PREFIX = "care.upload.";
const TUS = { "Tus-Resumable": "1.0.0" };

const url = (id) => `v1/uploads/${id}`;
const base64 = (text) => btoa(String.fromCharCode(...new TextEncoder().encode(text)));
export const recall = (key) => JSON.parse(localStorage.getItem(PREFIX + key));
const gone = (error) => error.status === 404 || error.status === 410;

export const forget = (key) => localStorage.removeItem(PREFIX + key);

/** `[{key, name, purpose}]` */
export const unfinished = () =>
  Object.keys(localStorage)
    .filter((name) => name.startsWith(PREFIX))
    .map((name) => JSON.parse(localStorage.getItem(name)));

export async function discard(key) {
  const known = recall(key);
  forget(key);
  for (const id of [known?.id, known?.purpose?.fields.table_upload].filter(Boolean))
    await send(url(id), { method: "DELETE", headers: TUS }).catch((error) => gone(error) || Promise.reject(error));
}

async function create({ name, data }) {
  const headers = { ...TUS, ...once(), "Upload-Length": data.size, "Upload-Metadata": `filename ${base64(name)}` };
  return (await send("v1/uploads", { method: "POST", headers })).headers.get("Location").split("/").at(-1);
}

async function stored(id, signal) {
  const { headers } = await send(url(id), { method: "HEAD", headers: TUS, cache: "no-store", signal });
  return Number(headers.get("Upload-Offset"));
}

/** Reading comes before sending, so that a file that has gone is not taken for a broken connection. */
async function read({ data, files }, offset) {
  const size = Math.min(CHUNK_BYTES, Math.ceil((data.size / files) * CHUNK_FILES));
  try {
    return new Blob([await data.slice(offset, offset + size).arrayBuffer()]);
  } catch {
    throw new Error("A file cannot be read: it may have been changed or moved. Choose it again.");
  }
}

/** Resolves to the new offset. Only XMLHttpRequest tells how much of a body has been sent. */
function append(id, offset, chunk, show, signal) {
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    const headers = { ...TUS, "Upload-Offset": offset, "Content-Type": "application/offset+octet-stream" };
    signal.throwIfAborted();
    const abort = () => request.abort();
    request.open("PATCH", url(id));
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    request.upload.onprogress = ({ loaded }) => show(offset + loaded);
    request.onloadend = () => {
      signal.removeEventListener("abort", abort);
      if (request.status === 204) resolve(Number(request.getResponseHeader("Upload-Offset")));
      else reject(new ApiError(request.status, request.response?.detail));
    };
    signal.addEventListener("abort", abort);
    request.send(chunk);
  });
}

/**
 * Resolves to the finished upload's id. `show` gets the bytes sent so far, or null while the connection is broken.
 * With a `purpose`, the upload and that are remembered until `forget`.
 */
export async function upload(source, show, signal, purpose) {
  let id = recall(source.key)?.id;
  let offset = id && (await stored(id, signal).catch((error) => (gone(error) ? null : Promise.reject(error))));
  if (typeof offset !== "number") [id, offset] = [await create(source), 0];
  const { key, name } = source;
  if (purpose) localStorage.setItem(PREFIX + key, JSON.stringify({ key, name, id, purpose }));
  for (let failures = 0; offset < source.data.size; ) {
    try {
      if (failures) offset = await stored(id, signal);
      show(offset);
      if (offset < source.data.size) offset = await append(id, offset, await read(source, offset), show, signal);
      failures = 0;
    } catch (error) {
      signal.throwIfAborted();
      const overtaken = error.status === 409 || error.status === 423; // The broken request has not ended yet.
      if (!(error.passing || overtaken) || ++failures > MAX_FAILURES) throw error;
      show(null);
      await pause(Math.min(15, 2 ** failures / 4));
    }
  }
  signal.throwIfAborted();
  return id;
}

export const uploadTable = (file, signal = new AbortController().signal) =>
  upload({ name: file.name, data: file, files: 1, key: randomKey() }, () => {}, signal);
