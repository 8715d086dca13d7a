"""Roboflow's `_classes.csv`: a file name, then a column of 0 and 1 for each class."""

from dataclasses import replace
from itertools import islice

from care_core.datasets import tables
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document
from care_core.datasets.tables.base import Table, cell_at, text_of
from care_core.datasets.tables.headings import SAMPLE_ROWS

rewrite = tables.rewrite


def read(document: Document, context: Context) -> Table | None:
    if document.suffix != "csv" or (not document.name.startswith("_classes") and context.options.format != "roboflow"):
        return None
    table = tables.delimited.read(document, context)
    sample = [cells for _, cells in islice(table.rows(), SAMPLE_ROWS) if any(cells)]
    classes = [
        column
        for column in range(len(table.columns))
        if 2 * sum(text_of(cell_at(cells, column)).strip() in ("0", "1", "0.0", "1.0") for cells in sample)
        > len(sample)
    ]
    return replace(table, labels=classes, one_hot=True)
