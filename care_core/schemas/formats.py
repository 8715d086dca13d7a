"""The formats in which datasets come and results go. The API, the command and the page all list them from here."""

from typing import TYPE_CHECKING, Literal, NamedTuple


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
    Format("coco", "file"),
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

if TYPE_CHECKING:
    Layout = str
    ExportName = str
else:
    Layout = Literal[*(one.name for one in FORMATS if one.told_by)]
    ExportName = Literal[*EXPORT_FILES]
