import { h, svg } from "../../report/dom.js";
import { button } from "../../report/parts.js";
import { complain } from "../feedback.js";
import { field, folded, readingFields } from "../fields.js";
import { dropped, picked, source } from "./sources.js";
import { startUpload } from "./tray.js";

const ARROW = "M12 15V4m-4.5 4.5L12 4l4.5 4.5M4 14v4a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-4";

/**
 * Takes an archive, a Parquet file or a folder, and posts it to `path`. A version has `inherited` reading options and
 * `more()` fields. `started` is called as the upload begins.
 */
export async function dropZone(path, { inherited, more, started } = {}) {
  const options = await readingFields({ inherited });
  const table = h("input", { type: "file" });

  async function take(entries) {
    hover(false);
    zone.ariaBusy = "true";
    try {
      const found = source(await entries);
      startUpload({ ...found, table: table.files[0] ?? found.table }, path, { ...options.read(), ...more?.() });
      started?.();
    } catch (error) {
      complain(error.message);
    }
    zone.ariaBusy = "false";
  }

  function chooser(label, kind, attributes) {
    const onchange = () => take(picked(input.files)).then(() => (input.value = ""));
    const input = h("input", { type: "file", hidden: true, onchange, ...attributes });
    return [button(label, () => input.click(), kind), input];
  }

  const hover = (over) => zone.classList.toggle("over", over);
  const zone = h(
    "div.drop",
    {
      ondragover: () => hover(true),
      ondragleave: () => hover(false),
      ondrop: (event) => take(dropped(event.dataTransfer)),
    },
    svg("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ARROW })),
    h("b", "Drop an archive or a folder here"),
    h("p.muted", "A folder for each class, or images with a table of labels or tags. Zip, tar and Parquet all work."),
    h("p.muted", "For boxes, bring the images with their COCO, YOLO, Pascal VOC, CVAT or Label Studio files."),
    h(
      "div.row",
      chooser("Choose a file", "primary", { multiple: true }),
      chooser("Choose a folder", "plain", { webkitdirectory: true }),
    ),
  );
  const tableField = field("Label table", table, "If the labels are not inside the dataset. Choose it first.");
  return [zone, folded("Label table and reading options", tableField, options.element)];
}
