// A dataset's classes, to describe, rename and merge, with a preview of the merges.
import { fill, h } from "../../report/dom.js";
import { number } from "../../report/format.js";
import { named, notice } from "../../report/parts.js";
import { pagedTable } from "../../report/table.js";
import { post } from "../api.js";
import { taskOf } from "../tasks/index.js";

const PREVIEW_AFTER_MS = 400;

/** A table's column of text boxes. `typed` holds what is in them, also for the rows on other pages. */
function textColumn(title, typed, { placeholder, edited }) {
  const oninput =
    (name) =>
    ({ target }) => {
      if (target.value.trim()) typed.set(name, target.value.trim());
      else typed.delete(name);
      edited?.();
    };
  const cell = ({ name }) =>
    h("input", {
      value: typed.get(name),
      placeholder: placeholder?.(name),
      maxlength: 1000,
      "aria-label": `${title}: ${name}`,
      oninput: oninput(name),
    });
  return { title, cell };
}

const merge = ({ name, members, count }, item) =>
  h("p", h("b", h("bdi", name)), ` will have ${item.count(count)}, from `, h("bdi", members.join(", ")), ".");

/** Starts with the `class_map` and `descriptions` of some options. `read()` gives those two back. */
export function classTable(dataset, options) {
  const { item, kind } = taskOf(dataset);
  const renames = new Map(Object.entries(options.class_map ?? {}));
  const renamed = (name) => renames.get(name) ?? name;
  const [known, ends] = [new Map(Object.entries(options.descriptions ?? {})), new Set(renames.values())];
  const described = (name) => known.get(renamed(name)) ?? (ends.has(name) ? null : known.get(name));
  const descriptions = new Map(dataset.classes.map(({ name }) => [name, described(name)]).filter(([, text]) => text));
  const preview = h("div", { "aria-live": "polite" });
  let timer;

  async function showMerges(own) {
    const body = { class_map: Object.fromEntries(renames), descriptions: {} };
    const asked = post(`v1/datasets/${dataset.id}/preview`, body);
    const merges = (classes) => classes.filter(({ members }) => members.length > 1).map((one) => merge(one, item));
    const shown = await asked.then(merges, (error) => [h("p", error.message)]);
    if (own === timer) fill(preview, shown.length > 0 && notice("info", shown));
  }

  function edited() {
    clearTimeout(timer);
    const own = (timer = setTimeout(() => showMerges(own), PREVIEW_AFTER_MS));
  }

  const table = pagedTable({
    label: kind.many,
    rows: dataset.classes,
    text: ({ name }) => name,
    sort: 1,
    size: 8,
    columns: [
      { title: kind.One, cell: ({ name }) => named(name) },
      { title: item.Many, kind: "number", by: ({ count }) => count, cell: ({ count }) => number(count) },
      textColumn("Description", descriptions, { placeholder: (name) => name.replaceAll("_", " ") }),
      textColumn("Rename to", renames, { edited }),
    ],
  });
  // Enter ends a cell or a search. It must not start the job.
  table.addEventListener(
    "keydown",
    (event) => event.key === "Enter" && event.target.matches("input") && event.preventDefault(),
  );
  if (renames.size) edited();
  return {
    element: [table, preview],
    read: () => ({
      descriptions: Object.fromEntries([...descriptions].map(([name, words]) => [renamed(name), words])),
      class_map: Object.fromEntries(renames),
    }),
  };
}
