"""Any table with a column of file names or ids, as Kaggle's are."""

from care_core.datasets import tables
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document, NotLabelsError
from care_core.datasets.tables.base import Table

rewrite = tables.rewrite


def read(document: Document, context: Context) -> Table | None:
    if not document.uploaded and ("submission" in document.name or "prediction" in document.name):
        raise NotLabelsError("a submission or predictions, which are read only if given as the label table")
    table = tables.read(document, context)
    if table and not document.uploaded and {"given_label", "suggested_label"} <= set(table.columns):
        raise NotLabelsError("the results of an earlier cleaning")
    return table
