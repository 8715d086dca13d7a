from collections.abc import Iterator

from care_core.datasets.exporting.base import Export, File
from care_core.datasets.tables.records import dump
from care_core.schemas.formats import EXPORT_FILES


def write(export: Export) -> File:
    def chunks() -> Iterator[bytes]:
        for page in export.values():
            yield b"".join(dump(dict(zip(export.columns, row, strict=True))) + b"\n" for row in page)

    return File(EXPORT_FILES["jsonl"], "application/jsonl", chunks)
