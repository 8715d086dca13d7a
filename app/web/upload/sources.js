// Turns what was dropped or picked into one thing to upload.
import { tar } from "./tar.js";

const TABLE = /\.(csv|tsv|xlsx|jsonl?|ndjson|xml|txt|parquet)$/i;
const ARCHIVE = /\.(zip|tar|tgz|gz|bz2|xz|npz)$/i;

const HIDDEN = /\/\.|^\.[^/]*$/; // The folder that was chosen may itself be a hidden one.

async function walk(entry, found) {
  if (entry.isFile)
    return found.push({ path: entry.fullPath.slice(1), file: await new Promise(entry.file.bind(entry)) });
  const reader = entry.createReader();
  for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length; ) {
    await Promise.all(batch.filter(({ name }) => !HIDDEN.test(name)).map((child) => walk(child, found)));
  }
}

/** Resolves to `[{path, file}]`. It must be called while the drop event is handled. */
export async function dropped({ items }) {
  const found = [];
  const roots = [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  await Promise.all(roots.map((root) => walk(root, found)));
  return found;
}

export const picked = (files) => [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));

/** FNV-1a, twice: `crypto.subtle` is missing on a page served without TLS. */
function fingerprint(entries) {
  const hashes = Uint32Array.of(0x811c9dc5, 0x9e3779b9);
  for (const { path, file } of entries) {
    for (const character of `${path}/${file.size}/${file.lastModified}/`) {
      for (const half of [0, 1]) hashes[half] = Math.imul(hashes[half] ^ character.codePointAt(0), 0x01000193);
    }
  }
  return hashes.join("-");
}

/**
 * `{name, data, files, key, table}`: one file as it is, an archive with its table, or else a tar without the hidden
 * files. `key` is the same when the same files are chosen again.
 */
export function source(all) {
  const entries = all.filter(({ path }) => !HIDDEN.test(path));
  if (!entries.length) throw new Error("There are no files in what you chose.");
  entries.sort((one, other) => (one.path < other.path ? -1 : 1));
  const loose = entries.filter(({ path }) => !path.includes("/"));
  const [archive, table] = [ARCHIVE, TABLE].map((pattern) => loose.find(({ path }) => pattern.test(path)));
  const single = entries.length === 1 ? loose[0] : entries.length === 2 && table && archive;
  if (single)
    return {
      name: single.path,
      data: single.file,
      files: 1,
      key: fingerprint([single]),
      table: single === table ? null : table?.file,
    };
  const roots = new Set(entries.map(({ path }) => path.split("/")[0]));
  const name = roots.size === 1 ? [...roots][0] : "Dropped files";
  return { name, data: tar(entries), files: entries.length, key: fingerprint(entries) };
}
