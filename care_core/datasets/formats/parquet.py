"""Parquet files that hold the images themselves, as Hugging Face's do."""

from dataclasses import replace

from care_core.datasets import tables
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document
from care_core.datasets.tables.base import Rows, Table

rewrite = tables.rewrite


def read(document: Document, context: Context) -> Table | None:
    if document.uploaded or document.path not in context.scan.containers:
        return None
    from care_core.datasets.scanning.embedded import RowNames

    table = tables.parquet.read(document, context)

    def rows() -> Rows:
        names, column = RowNames(document.path), table.form["images"]
        for number, cells in table.rows():
            inner = f"{document.path.rpartition('/')[2]}/{names(cells[column])}"
            # A row without bytes names an image beside the file.
            name = inner if context.hints(document).folder + inner in context.paths else cells[column]
            yield number, [*cells[:column], name, *cells[column + 1 :]]

    return replace(table, rows=rows, numbered=True)
