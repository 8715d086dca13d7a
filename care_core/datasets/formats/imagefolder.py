"""Hugging Face's imagefolder: a `metadata` table whose `file_name` is relative to the table's own folder.

An export's metadata is Parquet, in which labels such as `007` and `NA` stay text.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import batched
from typing import Any

from care_core.datasets import tables
from care_core.datasets.archives.streams import Spool
from care_core.datasets.archives.zip_stream import MEDIA_TYPE, zip_stream
from care_core.datasets.exporting.base import Export, File
from care_core.datasets.exporting.names import Names, image_name
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document
from care_core.datasets.tables.base import Table
from care_core.datasets.tables.parquet import EXACT
from care_core.schemas.formats import EXPORT_FILES

rewrite = tables.rewrite


def read(document: Document, context: Context) -> Table | None:
    if not document.name.startswith("metadata.") and context.options.format != "imagefolder":
        return None
    table = tables.read(document, context)
    if table and "file_name" in table.columns and not context.options.file_column:
        table.file = table.columns.index("file_name")
    return table


def _metadata(records: Iterator[list[Any]], label: tuple[str, Any]) -> Iterator[bytes]:
    import pyarrow as pa

    from care_core.datasets.scanning.embedded import parquet_stream

    schema = pa.schema([("file_name", pa.string()), label, ("original_file", pa.string())], {EXACT: b""})
    pages = batched(records, 5000, strict=False)
    return parquet_stream(schema, (pa.record_batch(list(zip(*page, strict=True)), schema) for page in pages))


def write(
    export: Export,
    column: tuple[str, Any] = ("label", "string"),
    cell: Callable[[str | None], object] = lambda label: label,
) -> File:
    """`column` has the labels' heading and Arrow type, and `cell` gives each its value."""

    def files() -> Iterator[tuple[str, bytes | Iterable[bytes]]]:
        names, records = Names(), dict[str, Spool]()
        for row in export.kept():
            stem, suffix = image_name(row.file, data := export.results.image(row))
            yield (path := names.unique(f"{row.split}/{stem}", suffix, row.position)), data
            if row.split not in records:
                records[row.split] = Spool()
            records[row.split].append([path.partition("/")[2], cell(row.label), row.file])
        for split, spool in records.items():
            yield f"{split}/metadata.parquet", _metadata(iter(spool), column)

    return File(EXPORT_FILES["imagefolder"], MEDIA_TYPE, lambda: zip_stream(files()))
