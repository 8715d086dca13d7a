"""Parquet, with the class names that Hugging Face keeps in its metadata."""

import json
from collections.abc import Iterator
from typing import Any

from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import DamagedError, Document
from care_core.datasets.tables.base import CONSENSUS, Editor, Rows, Table, rows_for, text_of

SUFFIXES = ("parquet",)
MEDIA_TYPE = "application/vnd.apache.parquet"
EXACT = b"care.exact_labels"  # In the metadata of our own exports.


def _features(schema: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Hugging Face's metadata, and the class-label features within it by column."""
    try:
        info = json.loads(schema.metadata[b"huggingface"])
        features = info["info"]["features"].items()
        outer = ((name, one[0] if isinstance(one, list) and one else one) for name, one in features)
        inner = {name: feature.get("feature", feature) for name, feature in outer if isinstance(feature, dict)}
        return info, {name: feature for name, feature in inner.items() if isinstance(feature.get("names"), list)}
    except TypeError, KeyError, AttributeError, ValueError, RecursionError:
        return {}, {}


def read(document: Document, context: Context) -> Table:
    import pyarrow as pa

    from care_core.datasets.scanning import embedded

    try:
        file = embedded.open_parquet(document.open())
        schema = file.schema_arrow
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise DamagedError(f"it is not a whole Parquet file ({error})") from None
    context.scan.spend(size := embedded.unpacked_size(file))
    context.limits.check_table(document.path, size)

    def rows() -> Rows:
        number = size = 0
        try:
            for batch in embedded.batches(file):
                context.limits.check_table(document.path, size := size + batch.nbytes)
                context.scan.foresee(size)
                for cells in zip(*map(_values, batch.columns), strict=True):
                    yield (number := number + 1), cells
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise DamagedError(f"it is not a whole Parquet file ({error})") from None

    features = _features(schema)[1]
    names = {at: [*map(text_of, features[name]["names"])] for at, name in enumerate(schema.names) if name in features}
    metadata = schema.metadata or {}
    table = Table(schema.names, rows, names=names, exact=EXACT in metadata)
    if document.path in context.scan.containers and not document.uploaded:
        table.file = schema.names.index(metadata[embedded.IMAGE_COLUMN].decode())
        table.form = {"images": table.file}
    return table


def _values(column: Any) -> list[Any]:
    import pyarrow as pa

    # Not every time has a Python value.
    values: list[Any] = (column.cast(pa.string()) if pa.types.is_temporal(column.type) else column).to_pylist()
    return values


def rewrite(document: Document, form: dict[str, Any], editor: Editor) -> Iterator[bytes]:
    import pyarrow as pa

    from care_core.datasets.scanning import embedded

    file, images = embedded.open_parquet(document.open()), form.get("images")
    schema = file.schema_arrow if images is None else embedded.full_schema(file.schema_arrow)
    schema = _corrected_schema(_with_headings(schema, form, editor), editor)

    def parts() -> Iterator[Any]:
        number = 0
        for whole in embedded.batches(file):
            for field in list(schema)[whole.num_columns :]:
                whole = whole.append_column(field.name, pa.nulls(len(whole), field.type))
            step = len(whole) if images is None else 16
            for batch in (whole.slice(start, step) for start in range(0, len(whole), step or 1)):
                old = {column: batch[column].to_pylist() for column in [*editor.columns, images] if column is not None}
                new: dict[int, list[Any]] = {column: [] for column in old}
                kept = []
                for at in range(len(batch)):
                    cells = [old[column][at] if column in old else None for column in range(max(old) + 1)]
                    for changes in rows_for(editor.edit(number := number + 1, cells)):
                        if images is not None:
                            data = editor.image()
                            is_struct = pa.types.is_struct(schema.field(images).type)
                            changes[images] = {"bytes": data, "path": cells[images]} if is_struct else data
                        kept.append(at)
                        for column, values in new.items():
                            values.append(changes.get(column, cells[column]))
                columns = batch.take(pa.array(kept, pa.int64())).columns
                for column, values in new.items():
                    columns[column] = pa.array(values, schema.field(column).type)
                yield pa.record_batch(columns, schema)

    return embedded.parquet_stream(schema, parts())


def _with_headings(schema: Any, form: dict[str, Any], editor: Editor) -> Any:
    """With the columns that are new, are renamed or come to hold lists. A new one is like the first of its kind."""
    import pyarrow as pa

    headings, fields, info = form.get("headings", {}), list(schema), _features(schema)[0]
    fields += [pa.field(name, pa.null()) for at, name in sorted(headings.items()) if at >= len(schema)]
    usual = next((fields[at].type for at in editor.columns if fields[at].type != pa.null()), pa.string())
    for at in editor.columns:
        kind = usual if fields[at].type == pa.null() else fields[at].type
        if form.get("as_lists") or pa.types.is_fixed_size_list(kind):
            kind = pa.list_(getattr(kind, "value_type", kind))
        fields[at] = fields[at].with_name(headings.get(at, fields[at].name)).with_type(kind)
    metadata, features = dict(schema.metadata or {}), info.get("info", {}).get("features", {})
    if form.get("as_lists"):
        metadata.pop(b"pandas", None)  # It would have the lists read as the column's old type.
        if (name := fields[editor.columns[0]].name) in features:
            features[name] = {"feature": features[name], "_type": "Sequence"}
            metadata[b"huggingface"] = json.dumps(info)
    return pa.schema(fields, metadata or None)


def _corrected_schema(schema: Any, editor: Editor) -> Any:
    import pyarrow as pa

    info, features = _features(schema)
    if editor.consensus is not None:
        return schema.set(editor.consensus, pa.field(CONSENSUS, pa.string()))
    label = schema.field(editor.columns[0])
    if editor.as_text:
        kind = pa.list_(pa.string()) if pa.types.is_nested(label.type) else pa.string()
        schema = schema.set(editor.columns[0], label.with_type(kind))
        info.get("info", {}).get("features", {}).pop(label.name, None)
    elif label.name in features and editor.names:
        features[label.name]["names"] = [editor.names.get(at, str(at)) for at in range(max(editor.names) + 1)]
    for column in editor.columns:
        schema = schema.set(column, schema.field(column).with_nullable(True))
    return schema.with_metadata(schema.metadata | {b"huggingface": json.dumps(info)}) if info else schema
