"""Parquet: coming in, files that hold the images themselves, as Hugging Face's do; going out, the label table."""

from collections.abc import Iterator
from dataclasses import replace

from care_core.datasets import tables
from care_core.datasets.exporting.base import Export, File
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document
from care_core.datasets.tables.base import Rows, Table
from care_core.datasets.tables.parquet import MEDIA_TYPE
from care_core.datasets.tables.rows import NUMBERS
from care_core.schemas.formats import EXPORT_FILES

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


def write(export: Export) -> File:
    def chunks() -> Iterator[bytes]:
        import pyarrow as pa

        from care_core.datasets.scanning.embedded import parquet_stream

        kinds = dict.fromkeys(NUMBERS, pa.float64()) | dict.fromkeys(export.lists, pa.list_(pa.string()))
        schema = pa.schema([(name, kinds.get(name, pa.string())) for name in export.columns])
        pages = (list(zip(*page, strict=True)) for page in export.values() if page)
        return parquet_stream(schema, (pa.record_batch(columns, schema) for columns in pages))

    return File(EXPORT_FILES["parquet"], MEDIA_TYPE, chunks)
