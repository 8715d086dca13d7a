"""Reads the label files of one upload: each of its images, with its split and its boxes."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count, takewhile

from care_core.datasets.boxes.catalogue import Frame, Link, Source, name_of
from care_core.datasets.boxes.found import Bounds, Found, Record, Shape
from care_core.datasets.boxes.placing import Placer
from care_core.datasets.contents import Entry
from care_core.datasets.images.box import Box
from care_core.datasets.layout.class_names import merge_spellings
from care_core.datasets.scanning.class_folders import IMAGE_FOLDER
from care_core.datasets.scanning.documents import folder_of
from care_core.datasets.scanning.splits import only_split, split_of
from care_core.errors import InputError
from care_core.schemas.resources import SPLITS, Split

_MOST_ID_LENGTH = 200


@dataclass(slots=True)
class Labelled:
    frame: Frame
    boxes: list[Entry]


def root_of(found: Found) -> str:
    """The folders that wrap the images and their label files. A split's is none, nor is one that the dataset has."""
    scan = found.context.scan
    inside = [path for path in found.forms if path in scan.documents]
    shared = folder_of(os.path.commonprefix([*scan.images, *inside])).split("/")[:-1]  # noqa: RUF071
    held = {file.partition("/")[0] for file in scan.held_files}
    parts = list(takewhile(lambda part: not only_split(part) and part not in held, shared))
    if parts and not inside and IMAGE_FOLDER.fullmatch(parts[-1]):
        parts.pop()  # Label files that come apart from the images may name it.
    return "" if scan.earlier.stands_in else "".join(f"{part}/" for part in parts)


class LotReader:
    def __init__(self, found: Found, lot: int, root: str, is_typed: bool) -> None:
        """`is_typed` is whether people may have typed the classes, and so spelled them in several ways."""
        self._found, self._lot, self._root, self._scan = found, lot, root, found.context.scan
        self._placer = Placer(found.records, self._scan.extent)
        counts = Counter(shape.label for record in found.records for shape in record.shapes if shape.label)
        found.context.limits.check_files(counts.total())
        self._classes, notes = merge_spellings(counts, () if is_typed else counts)
        found.context.notes += notes
        self._split_in = cache(lambda folder: next(filter(None, map(split_of, folder.split("/"))), None))
        # A dataset that is one file, val.json, would have nothing to train on.
        is_added = lot > 0 and not self._scan.earlier.stands_in
        self._names_say_splits = is_added or len({record.document.path for record in found.records}) > 1

    def read(self) -> list[Labelled]:
        """Sorted by file. Masks that no label file names are left out."""
        context, records = self._found.context, defaultdict[str, list[Record]](list)
        while self._found.records:  # They are let go as their boxes are made.
            record = self._found.records.pop()
            records[record.path].insert(0, record)
        paths = [path for path in sorted(self._scan.images) if path in records or path not in context.masks]
        images = [self._image(path, records.pop(path, [])) for path in paths]
        context.notes += self._placer.notes()
        return images

    def _split(self, path: str, records: Sequence[Record]) -> Split:
        """Of an image that is listed in two, the held-out one."""
        stated = [split for split in (self._found.splits.get(path), *(one.split for one in records)) if split]
        by_folder = self._split_in(folder_of(path.removeprefix(self._root)))
        shared = [one.document for one in records if one.key != ""]  # A file for one image is named after that.
        places = (one.split or self._split_in(folder_of(name_of(one, self._root))) for one in shared)
        by_file = [split for split in places if split and self._names_say_splits]
        splits: list[Split] = stated or ([by_folder] if by_folder else by_file)
        return max(splits, key=SPLITS.index, default="train")

    def _image(self, path: str, records: list[Record]) -> Labelled:
        stored, extent = self._scan.images[path], self._scan.extent(path)
        file, split = path.removeprefix(self._root), self._split(path, records)
        boxes: list[Entry] = []
        sources: list[Source] = []
        taken, numbers = set[str](), count(1)
        own = {shape.id for record in records for shape in record.shapes}
        for record in sorted(records, key=lambda record: -len(record.shapes)):
            try:
                placed = self._placer(record, extent)
            except ValueError as error:
                self._found.miss(record.document, file, str(error))
                continue
            links: list[Link] = []
            twins = self._twins(file, record, placed, boxes, sources)
            for shape, bounds, twin in zip(record.shapes, placed, twins, strict=True):
                if not twin:
                    name = shape.id if shape.id and len(shape.id) <= _MOST_ID_LENGTH else None
                    while name is None or name in taken:
                        name = None if (number := str(next(numbers))) in own else number
                    taken.add(name)
                    box, label = Box(name, *bounds, *extent[:2], stored.digest), self._class(shape)
                    marks = shape.verified and bool(label), record.group
                    boxes.append(Entry(file, split, label, box.digest, *stored[1:], *marks, box=box))
                links.append((shape.place, twin or str(name), shape.label))
            sources.append(Source(name_of(record.document, self._root), record.key, links))
        return Labelled(Frame(file, split, *stored, *extent, self._lot, sources), boxes)

    def _class(self, shape: Shape) -> str | None:
        return shape.label and self._classes[shape.label]

    def _twins(
        self, file: str, record: Record, placed: list[Bounds], boxes: list[Entry], sources: list[Source]
    ) -> list[str | None]:
        """The ids of boxes that another file has already given, as COCO's files of keypoints repeat its instances."""
        name = name_of(record.document, self._root)
        if not (others := [source.name for source in sources if source.name != name]):
            return [None] * len(placed)
        known = defaultdict[object, list[str]](list)
        for entry in reversed(boxes):
            assert entry.box
            known[entry.label, *(round(value) for value in entry.box[1:5])].append(entry.box.id)
        keys = [(self._class(shape), *map(round, bounds)) for shape, bounds in zip(record.shapes, placed, strict=True)]
        twins = [known[key].pop() if known[key] else None for key in keys]
        classes, places = {entry.label for entry in boxes}, {key[1:] for key in known if known[key]}  # type: ignore[index]
        if any(not twin and (key[0] in classes or key[1:] in places) for twin, key in zip(twins, keys, strict=True)):
            raise InputError(
                f"{others[0]!r} and {name!r} give {file!r} different boxes. Give the file that you mean as "
                "the label table (--labels), or remove the other."
            )
        return twins
