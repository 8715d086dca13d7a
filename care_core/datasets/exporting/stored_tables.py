"""A user's table, kept in the pack to be handed back with corrected labels.

It is followed there by its key, in JSON Lines: how to write it, then a link from each row to its image.
"""

import json
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from care_core.datasets.archives.streams import ReadAt, chunks_of, window
from care_core.datasets.contents import Entry
from care_core.datasets.layout.listing import Listing
from care_core.datasets.scanning.documents import Document
from care_core.datasets.scanning.scan import Scan
from care_core.datasets.tables.base import CONSENSUS


class Link(NamedTuple):
    row: int
    file: str | None  # None where the image was skipped.
    label: str | None  # The image's, as given.
    name: str  # The image's, in the table.
    # Of bytes that the row itself held. They are counted back from the table, since a later version shifts the pack.
    back: int
    size: int


def keep(listing: Listing, scan: Scan, images: list[Entry], root: str) -> dict[str, Any]:
    document, columns, table = listing.document, listing.columns, listing.table
    offset = (stored := keep_file(document, scan, root))["offset"]

    consensus = None
    if listing.may_have_votes and (
        columns.voters or columns.tallies or listing.layout == "mturk" or _overlaps(listing, images)
    ):
        consensus = [*table.columns, CONSENSUS].index(CONSENSUS)

    def key() -> Iterator[object]:
        yield {
            "form": table.form,
            "label": columns.label,
            "file_heading": table.columns[columns.file],
            "heading": None if columns.label is None else table.columns[columns.label],
            "hot": [(column, table.columns[column]) for column in columns.hot],
            "consensus": consensus,
            "width": len(table.columns),
            "twins": list(listing.twins.items()),
            "names": list(listing.names.items()),
            "lists_names": columns.label in table.names,
            "numbered": table.numbered,
            "kind": next((kind.__name__ for kind in (str, bool, int, float) if kind in listing.kinds), None),
        } | listing.described()
        for line in listing.lines:
            file = line.path.removeprefix(root)
            at = bisect_left(images, file, key=lambda image: image.file)
            found = (file, images[at].label) if at < len(images) and images[at].file == file else (None, None)
            held = scan.images.get(line.path) or scan.damaged.get(line.path)
            is_inside = held and line.path.startswith(f"{document.path}/")
            yield line.row, *found, line.name, *((offset - held.offset, held.size) if held and is_inside else (0, 0))

    scan.append(json.dumps(item).encode() + b"\n" for item in key())
    return stored | {"layout": listing.layout, "size": scan.packed - offset}


def _overlaps(listing: Listing, images: list[Entry]) -> bool:
    return any(line.votes for line in listing.lines) and any(len(image.votes) > 1 for image in images)


def keep_file(document: Document, scan: Scan, root: str) -> dict[str, Any]:
    name = document.path if document.uploaded else document.path.removeprefix(root)
    offset = scan.append(chunks_of(document.open()))
    return {"name": name, "offset": offset, "length": document.size, "uploaded": document.uploaded}


def kept_file(stored: Mapping[str, Any], read_pack: ReadAt) -> Document:
    return Document(stored["name"], read_pack, stored["offset"], stored["length"], stored.get("uploaded", False))


class StoredTable:
    def __init__(self, stored: Mapping[str, Any], read_pack: ReadAt) -> None:
        self.name: str = stored["name"]
        self.layout = stored["layout"]
        self.document = kept_file(stored, read_pack)
        self._key = read_pack, stored["offset"] + stored["length"], stored["size"] - stored["length"]

    def key(self) -> tuple[dict[str, Any], Iterator[Link]]:
        lines = window(*self._key)
        return json.loads(lines.readline()), (Link(*json.loads(line)) for line in lines)
