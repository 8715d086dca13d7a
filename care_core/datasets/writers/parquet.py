from collections.abc import Iterator

from care_core.datasets.exporting.base import Export, File
from care_core.datasets.tables.parquet import MEDIA_TYPE
from care_core.datasets.tables.rows import COLUMNS
from care_core.schemas.reading import EXPORT_FILES


def write(export: Export) -> File:
    def chunks() -> Iterator[bytes]:
        import pyarrow as pa

        from care_core.datasets.scanning.embedded import parquet_stream

        schema = pa.schema([(name, pa.float64() if name == "confidence" else pa.string()) for name in COLUMNS])
        pages = (list(zip(*page, strict=True))[: len(COLUMNS)] for page in export.pages() if page)
        return parquet_stream(schema, (pa.record_batch(columns, schema) for columns in pages))

    return File(EXPORT_FILES["parquet"], MEDIA_TYPE, chunks)
