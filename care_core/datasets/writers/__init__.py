"""One module for each export. Its `write` checks at once, and returns a file that is made as it is read."""

from collections.abc import Callable

from care_core.datasets.exporting.base import Export, File
from care_core.datasets.formats import csv, folders, jsonl, probabilities
from care_core.datasets.writers import cvat, fiftyone, imagefolder, label_studio, parquet, table
from care_core.schemas.reading import ExportName

WRITERS: dict[ExportName, Callable[[Export], File]] = {
    "csv": csv.write,
    "jsonl": jsonl.write,
    "parquet": parquet.write,
    "probabilities": probabilities.write,
    "table": table.write,
    "folders": folders.write,
    "imagefolder": imagefolder.write,
    "label-studio": label_studio.write,
    "cvat": cvat.write,
    "fiftyone": fiftyone.write,
}
