"""What a version keeps in the pack beside its boxes: its label files, and all its images, with or without boxes.

It is JSON Lines: the lots, then each label file, then each image, in the order of the items.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, NamedTuple

from care_core.datasets.archives.streams import ReadAt, chunks_of, window
from care_core.datasets.boxes.found import Key
from care_core.datasets.scanning.documents import Document
from care_core.datasets.scanning.scan import Scan
from care_core.schemas.resources import Split

Link = tuple[int, str, str | None]  # A box's place in its label file, its id, and its class there.


class Lot(NamedTuple):
    """One upload. Its label files are read together, and number their classes in their own way."""

    layout: str
    names: dict[int, str]
    is_reduced: bool = False  # Whether images have been removed since.


class LabelFile(NamedTuple):
    lot: int
    name: str
    offset: int
    length: int
    uploaded: bool
    form: dict[str, Any] | None  # What its writer needs to know. None where it was not used.
    gone: Sequence[Key] = ()  # Its images that a later version removed, or labelled anew.

    def document(self, read_pack: ReadAt) -> Document:
        return Document(self.name, read_pack, self.offset, self.length, self.uploaded)


class Source(NamedTuple):
    """Where a label file of the image's lot describes it."""

    name: str
    key: Key
    links: Sequence[Link]


class Frame(NamedTuple):
    """An image."""

    file: str
    split: Split
    image_digest: bytes
    offset: int
    size: int
    width: int
    height: int
    orientation: int
    lot: int
    sources: Sequence[Source]


@dataclass
class Catalogue:
    lots: list[Lot] = field(default_factory=list)
    files: list[LabelFile] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)

    def keep(self, scan: Scan) -> dict[str, Any]:
        """Appends it to the pack, and returns what the dataset records of it."""
        names = next((lot.names for lot in self.lots if lot.names), {})
        lots = [(lot.layout, list(lot.names.items()), lot.is_reduced) for lot in self.lots]
        frames = (one._asdict() | {"image_digest": one.image_digest.hex()} for one in self.frames)
        head = {"names": list(names.items()), "lots": lots, "files": len(self.files)}
        lines: Iterable[object] = chain([head], self.files, (list(one.values()) for one in frames))
        offset = scan.append(json.dumps(line).encode() + b"\n" for line in lines)
        layout = self.lots[0].layout
        return {"name": "", "offset": offset, "length": 0, "size": scan.packed - offset, "layout": layout, "boxes": 1}


def keep_file(document: Document, scan: Scan, root: str, lot: int, form: dict[str, Any] | None = None) -> LabelFile:
    is_packed = document.read_at == scan.earlier.read_pack
    offset = document.offset if is_packed else scan.append(chunks_of(document.open()))
    return LabelFile(lot, name_of(document, root), offset, document.size, document.uploaded, form)


def name_of(document: Document, root: str) -> str:
    return document.path if document.uploaded else document.path.removeprefix(root)


def is_catalogue(stored: Mapping[str, Any]) -> bool:
    return "boxes" in stored


class StoredCatalogue:
    """Its images are read as they are asked for."""

    def __init__(self, stored: Mapping[str, Any], read_pack: ReadAt) -> None:
        self._place = read_pack, stored["offset"], stored["size"]
        head = json.loads((lines := window(*self._place)).readline())
        self.lots = [Lot(layout, dict(names), is_reduced) for layout, names, is_reduced in head["lots"]]
        self.files = [LabelFile(*json.loads(line)) for line in islice(lines, head["files"])]

    def frames(self) -> Iterator[Frame]:
        for line in islice(window(*self._place), 1 + len(self.files), None):
            file, split, digest, *rest, sources = json.loads(line)
            yield Frame._make((file, split, bytes.fromhex(digest), *rest, [*map(Source._make, sources)]))

    def whole(self) -> Catalogue:
        return Catalogue(self.lots, self.files, list(self.frames()))
