"""Hugging Face's imagefolder: a `metadata` table whose `file_name` is relative to the table's own folder."""

from care_core.datasets import tables
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document
from care_core.datasets.tables.base import Table

rewrite = tables.rewrite


def read(document: Document, context: Context) -> Table | None:
    if not document.name.startswith("metadata.") and context.options.format != "imagefolder":
        return None
    table = tables.read(document, context)
    if table and "file_name" in table.columns and not context.options.file_column:
        table.file = table.columns.index("file_name")
    return table
