"""Images inside a Parquet file, read a few at a time."""

import base64
from collections.abc import Iterable, Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from care_core.datasets.archives.members import relative
from care_core.datasets.archives.streams import Outlet
from care_core.datasets.contents import storable
from care_core.errors import InputError, some

# In the metadata of a file whose images were taken out: their column, and the schema as it was.
IMAGE_COLUMN, FULL_SCHEMA = b"care.image_column", b"care.schema"
_BATCH_BYTES = 2**24


def open_parquet(stream: IO[bytes]) -> Any:
    return pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)


def unpacked_size(file: Any) -> int:
    return sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))


def batches(file: Any, columns: list[str] | None = None) -> Iterator[Any]:
    """Batches of bounded size: by dictionary encoding, every value may be as large as its whole column."""
    for number in range(file.num_row_groups):
        group = file.metadata.row_group(number)
        chunks = (group.column(index) for index in range(group.num_columns))
        size = sum(
            chunk.total_uncompressed_size
            for chunk in chunks
            if columns is None or {chunk.path_in_schema, chunk.path_in_schema.partition(".")[0]} & set(columns)
        )
        yield from file.iter_batches(max(1, _BATCH_BYTES // max(size, 2**13)), [number], columns, use_threads=False)


def image_column(file: Any, name: str, chosen: str | None) -> str | None:
    def holds_bytes(kind: Any) -> bool:
        if pa.types.is_struct(kind):
            return kind.get_field_index("bytes") >= 0 and holds_bytes(kind.field("bytes").type)
        return bool(pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_binary_view(kind))

    fields = [field for field in file.schema_arrow if holds_bytes(field.type)]
    names: list[str] = [field.name for field in fields if pa.types.is_struct(field.type)] or [
        field.name for field in fields
    ]
    if chosen in [field.name for field in fields]:
        return chosen
    if len(names) > 1:
        raise InputError(f"In {name!r}, {some(names)} could each hold the images. Give one as file_column.")
    return names[0] if names else None


def light_columns(file: Any, column: str) -> list[str]:
    """Every column but the images' bytes."""
    kind = file.schema_arrow.field(column).type
    path = [f"{column}.path"] if pa.types.is_struct(kind) and kind.get_field_index("path") >= 0 else []
    return [name for name in file.schema_arrow.names if name != column] + path


def without_images(file: Any, column: str) -> tuple[Any, Iterator[Any]]:
    """The schema and batches of the same table, with each image's path in its place."""
    full = file.schema_arrow
    kept = {IMAGE_COLUMN: column.encode(), FULL_SCHEMA: base64.b64encode(full.serialize())}
    schema = full.set(full.get_field_index(column), pa.field(column, pa.string()))
    schema = schema.with_metadata((full.metadata or {}) | kept)

    def light(batch: Any) -> Any:
        paths = batch[column].field("path") if column in batch.schema.names else pa.nulls(len(batch))
        return pa.record_batch(
            [paths.cast(pa.string()) if name == column else batch[name] for name in full.names], schema
        )

    return schema, map(light, batches(file, light_columns(file, column)))


def full_schema(schema: Any) -> Any:
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(schema.metadata[FULL_SCHEMA])))


def images(file: Any, column: str) -> Iterator[tuple[str | None, bytes | None]]:
    """Each row's path and bytes."""
    for batch in batches(file, [column]):
        for cell in batch[column].to_pylist():
            yield (cell.get("path"), cell["bytes"]) if isinstance(cell, dict) else (None, cell)


class RowNames:
    """Names each row's image: by its path if it has one of its own, and else by the file's name and its number."""

    def __init__(self, path: str) -> None:
        self._stem = path.rpartition("/")[2].rpartition(".")[0]
        self._taken: set[str] = set()

    def __call__(self, path: object) -> str:
        path = storable(str(path or "")).replace("\\", "/")[-1000:]
        name, number = relative(path) or relative(path.rpartition("/")[2]), f"{len(self._taken) + 1:08}"
        while not name or name in self._taken:
            name = f"{number}-{name.rpartition('/')[2]}" if name else f"{self._stem}-{number}"
        self._taken.add(name)
        return name


def parquet_stream(schema: Any, parts: Iterable[Any]) -> Iterator[bytes]:
    """A Parquet file in pieces, with small batches gathered into row groups."""
    outlet, size = Outlet(), 0
    held: list[Any] = []
    with pq.ParquetWriter(outlet, schema) as writer:
        for batch in parts:
            held.append(batch)
            size += batch.nbytes + 2**12
            if size > _BATCH_BYTES // 2:
                writer.write_table(pa.Table.from_batches(held, schema))
                held, size = [], 0
                yield from outlet.drain()
        if held:
            writer.write_table(pa.Table.from_batches(held, schema))
    yield from outlet.drain()
