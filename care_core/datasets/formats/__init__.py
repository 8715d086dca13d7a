"""One module for each layout that has a label file. Class folders, which have none, are in `class_folders`."""

from collections.abc import Iterable
from typing import Any, Protocol

from care_core.datasets.formats import cvat, fiftyone, imagefolder, label_studio, lists, parquet, roboflow, table
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document
from care_core.datasets.tables.base import Editor, Table
from care_core.schemas.reading import Layout


class Reader(Protocol):
    def read(self, document: Document, context: Context) -> Table | None:
        """The file as a table, if it is of this layout."""

    def rewrite(self, document: Document, form: dict[str, Any], editor: Editor) -> Iterable[bytes]:
        """The same file with corrections."""


# The first that knows a file reads it. `webdataset` has a file for each image, and is asked once for all of them.
READERS: dict[Layout, Reader] = {
    "parquet": parquet,
    "roboflow": roboflow,
    "label-studio": label_studio,
    "fiftyone": fiftyone,
    "cvat": cvat,
    "imagefolder": imagefolder,
    "lists": lists,
    "table": table,
}
