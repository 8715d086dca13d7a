"""The formats in which datasets come and results go. The API, the command and the page all list them from here."""

from typing import TYPE_CHECKING, Literal, NamedTuple

from care_core.errors import ConflictError
from care_core.schemas.resources import Task


class Format(NamedTuple):
    """Its code is the module of its name in `datasets/formats`."""

    name: str
    # What shows that a dataset has this layout: one label file, which the module's `read` knows, or the files' paths.
    told_by: Literal["file", "paths"] | None
    export: str | None = None  # The name of the file that the module's `write` makes.
    title: str = ""
    about: str = ""


# A label file is read by the first of these that knows it.
FORMATS = (
    Format("folders", "paths", "folders.zip", "Class folders", "The images, each in its corrected folder."),
    Format("webdataset", "paths"),
    Format("parquet", "file", "labels.parquet", "Parquet", "The label table."),
    Format("roboflow", "file"),
    Format("label-studio", "file", "label-studio.json", "Label Studio", "Tasks to import."),
    Format("fiftyone", "file", "fiftyone.zip", "FiftyOne", "A classification dataset."),
    Format("mturk", "file"),
    Format("coco", "file", "coco.json", "COCO", "The boxes, with their classes corrected."),
    Format("yolo", "file", "yolo.zip", "YOLO", "The images and their boxes, with the classes corrected."),
    Format("voc", "file", "voc.zip", "Pascal VOC", "The boxes, with their classes corrected."),
    Format("cvat", "file", "cvat.zip", "CVAT", "Annotations to import."),
    Format("imagefolder", "file", "imagefolder.zip", "Hugging Face imagefolder", "The images with their metadata."),
    Format("lists", "file"),
    # A single table is named after the user's own instead.
    Format("table", "file", "tables.zip", "Your table", "The table that you uploaded, with its labels corrected."),
    Format("csv", None, "labels.csv", "CSV", "The label table."),
    Format("jsonl", None, "labels.jsonl", "JSON Lines", "The label table."),
    Format("probabilities", None, "probabilities.npz", "Probabilities", "Each image's probability of each class."),
    Format("wanted", None, "wanted.csv", "Images to label next", "Those for which one more label is worth most."),
    Format("wanted-tasks", None, "wanted-tasks.json", "Images to label next, for Label Studio", "The same, as tasks."),
)
EXPORT_FILES = {one.name: one.export for one in FORMATS if one.export}
OF_BOXES = (
    "coco",
    "voc",
    "cvat",
    "label-studio",
    "yolo",
    "table",
)  # A label file is read by the first of these that knows it.
OF_BOXES_ALONE = ("yolo", "voc")
OF_ROWS = ("parquet", "csv", "jsonl", "probabilities", "wanted")  # One writer serves every task.
# Those of boxes and tags are in `datasets/TASK/formats`, unless they are `OF_ROWS`.
EXPORTS: dict[Task, tuple[str, ...]] = {
    "images": tuple(name for name in EXPORT_FILES if name not in ("coco", *OF_BOXES_ALONE)),
    "boxes": ("coco", "yolo", "voc", "cvat", "label-studio", "table", *OF_ROWS),
    "tags": ("table", "label-studio", "cvat", "imagefolder", *OF_ROWS),
}
HOLDS: dict[Task, str] = {"images": "one class for each image", "boxes": "boxes", "tags": "tags"}


def check_export(name: str, task: Task) -> None:
    if name not in EXPORTS[task]:
        raise ConflictError(
            f"The dataset has {HOLDS[task]}, which the export {name} does not hold. Use {', '.join(EXPORTS[task])}."
        )


if TYPE_CHECKING:
    Layout = str
    ExportName = str
else:
    Layout = Literal[*(one.name for one in FORMATS if one.told_by)]
    ExportName = Literal[*EXPORT_FILES]
