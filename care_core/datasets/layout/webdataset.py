"""WebDataset: a `.cls` or `.json` beside each image, in tar shards or not. Pickles are never opened."""

import json
from typing import Any

from care_core.datasets.images.decoding import without_suffix
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document, folder_of
from care_core.datasets.tables.base import Rows, Table

_MOST_KEYS = 200
_MOST_BYTES = 2**20


def sidecars(context: Context) -> dict[str, list[Document]]:
    """By image, the files that share its name. The name ends at its last dot or, as WebDataset has it, its first."""
    documents, found = context.scan.documents, {}
    for path in sorted(context.paths) if documents else []:
        if path not in context.scan.images and without_suffix(path) == path:
            continue
        folder = folder_of(path)
        for stem in (path.rpartition(".")[0], folder + path[len(folder) :].partition(".")[0]):
            if beside := [one for end in ("cls", "json", "txt", "xml") if (one := documents.get(f"{stem}.{end}"))]:
                found[path] = beside
                break
    # `labels.json` beside a picture called `labels.png` is still a table.
    return found if len(found) > min(3, len(context.scan.images) // 2) else {}


def holds_label(document: Document) -> bool:
    return document.suffix in ("cls", "json") and document.size <= _MOST_BYTES


def _record(beside: list[Document]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for document in filter(holds_label, reversed(beside)):
        if document.suffix == "cls":
            record["cls"] = document.read().decode("utf-8-sig", errors="backslashreplace").strip()
            continue
        try:
            value = json.loads(document.read())
        except ValueError, RecursionError:
            continue
        record |= value if isinstance(value, dict) else {"label": value}
    return record


def read(beside: dict[str, list[Document]]) -> Table:
    keys: dict[str, None] = {}
    for documents in beside.values():
        if len(keys) < _MOST_KEYS:
            keys.update(dict.fromkeys(_record(documents)))
    columns = list(keys)[:_MOST_KEYS]

    def rows() -> Rows:
        for number, (path, documents) in enumerate(beside.items(), start=1):
            if record := _record(documents):
                yield number, [path, *map(record.get, columns)]

    return Table(["__key__", *columns], rows, file=0, numbered=True)
