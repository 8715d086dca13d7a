"""A job's results as changes to the label files of boxes, and what their writers share."""

import mimetypes
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, groupby
from typing import NamedTuple

from care_core.datasets.archives.streams import gathered
from care_core.datasets.archives.zip_stream import MEDIA_TYPE, zip_stream
from care_core.datasets.boxes.catalogue import Frame, LabelFile, StoredCatalogue
from care_core.datasets.boxes.found import Key
from care_core.datasets.exporting.base import Export, File
from care_core.datasets.exporting.names import Names, safe
from care_core.datasets.images.box import Box
from care_core.datasets.scanning.documents import Document, suffix_of
from care_core.datasets.tables.rows import Row
from care_core.schemas.resources import Split

Files = Iterator[tuple[str, bytes | Iterable[bytes]]]  # For a zip.


class Cleaned(NamedTuple):
    frame: Frame
    rows: list[Row]

    def boxes(self) -> list[tuple[Box, str | None]]:
        """Those that no person dropped, with their classes."""
        return [(row.box, row.label) for row in self.rows if row.box and not row.dropped]


@dataclass
class Edits:
    """To one label file. Boxes are told by their places in it, and images by their keys."""

    renames: Mapping[str, str]
    gone: Collection[Key] = ()
    only: set[Key] | None = None  # With `changed_only`, the images that stay.
    labels: dict[int, str] = field(default_factory=dict)
    dropped: set[int] = field(default_factory=set)

    def keeps(self, key: Key) -> bool:
        return key not in self.gone and (self.only is None or key in self.only)

    def label(self, place: int, old: str | None) -> str | None:
        """What is no item, such as a crowd, follows its class where that is renamed or merged."""
        return self.labels.get(place) or (old and self.renames.get(old, old))


class _Changes(NamedTuple):
    edits: dict[tuple[int, str], Edits]
    renames: dict[str, str]
    classes: set[str]


class Corrections:
    def __init__(self, export: Export) -> None:
        self.export, self._catalogue = export, StoredCatalogue(export.stored_tables[0], export.results.read_pack)
        self.lots = self._catalogue.lots

    def files(self, layout: str) -> list[LabelFile]:
        """The user's own, in this format."""
        return [one for one in self._catalogue.files if one.form is not None and self.lots[one.lot].layout == layout]

    def document(self, file: LabelFile) -> Document:
        return file.document(self.export.results.read_pack)

    def is_in(self, layout: str, frame: Frame) -> bool:
        """Whether the files of this format say all that there is to say of an image. Others are converted."""
        return self.lots[frame.lot].layout == layout

    def is_as_it_came(self, layout: str) -> bool:
        """Whether the dataset is still one upload in this format, with every file in its place."""
        is_whole = len(self.lots) == 1 and not self.lots[0].is_reduced and not self.export.changed_only
        return is_whole and self.lots[0].layout == layout and not any(one.uploaded for one in self.files(layout))

    def converted_splits(self, layout: str) -> list[Split]:
        return sorted({frame.split for frame in self.frames() if not self.is_in(layout, frame)})

    def frames(self) -> Iterator[Frame]:
        return self._catalogue.frames()

    def _all_images(self) -> Iterator[Cleaned]:
        """The rows are in the catalogue's order, so neither is held."""
        by_file = groupby(chain.from_iterable(self.export.results.pages()), lambda row: row.file)
        file, rows = next(by_file, ("", iter(())))
        for frame in self.frames():
            yield Cleaned(frame, list(rows) if frame.file == file else [])
            if frame.file == file:
                file, rows = next(by_file, ("", iter(())))

    def _wants(self, image: Cleaned) -> bool:
        return not self.export.changed_only or any(map(self.export.wants, image.rows))

    def images(self) -> Iterator[Cleaned]:
        """With `changed_only`, those in which a box changed, each with all its boxes."""
        return filter(self._wants, self._all_images())

    def converted(self, layout: str) -> Iterator[Cleaned]:
        return (image for image in self.images() if not self.is_in(layout, image.frame))

    @cached_property
    def _changes(self) -> _Changes:
        renames: dict[str, str] = {}
        changes = _Changes(defaultdict(lambda: Edits(renames, only=self._no_images())), renames, set())
        for image in self._all_images():
            rows = {row.box.id: row for row in image.rows if row.box}
            changes.classes.update(row.label for row in image.rows if row.label and not row.dropped)
            for row in image.rows:
                if row.given_label and row.given_class and row.given_class != row.given_label:
                    changes.renames[row.given_label] = row.given_class
            for name, key, links in image.frame.sources:
                if self.export.changed_only and self._wants(image):
                    only = changes.edits[image.frame.lot, name].only
                    assert only is not None
                    only.add(key)
                for place, box_id, written in links:
                    if (row := rows[box_id]).dropped:
                        changes.edits[image.frame.lot, name].dropped.add(place)
                    elif row.label and (row.label, written) != (row.given_class, row.given_label):
                        changes.edits[image.frame.lot, name].labels[place] = row.label
        return changes

    def _no_images(self) -> set[Key] | None:
        return set() if self.export.changed_only else None

    def edits(self, file: LabelFile) -> Edits:
        edits = self._changes.edits.get((file.lot, file.name)) or Edits(self.renames, only=self._no_images())
        edits.gone = set(file.gone)
        return edits

    @property
    def renames(self) -> Mapping[str, str]:
        """By the job's `class_map`."""
        return self._changes.renames

    @property
    def classes(self) -> list[str]:
        """Those of the whole dataset, so that `changed_only` shifts no number."""
        return sorted(self._changes.classes)

    @cached_property
    def given_anew(self) -> set[str]:
        """The classes that a box gets in place of another."""
        return {label for edits in self._changes.edits.values() for label in edits.labels.values()}


class Numbering[K]:
    """A file's list of classes after a job. None moves: a renamed one keeps its number, and new ones follow."""

    def __init__(self, names: Mapping[K, str], renames: Mapping[str, str]) -> None:
        self.numbers: dict[str, K] = {}
        for number in sorted(names, key=lambda number: names[number] in renames):
            self.numbers.setdefault(renames.get(names[number], names[number]), number)
        self.names = {number: name for name, number in self.numbers.items()}
        self.merged = {number for number in names if number not in self.names}  # Their boxes go to another class.
        for number in self.merged:
            self.names[number] = f"{names[number]} ({number})" if names[number] in self.numbers else names[number]
        self.added: list[K] = []

    def add(self, classes: Iterable[str], free: Iterator[K]) -> None:
        for name in sorted(set(classes) - self.numbers.keys()):
            again = [one for one in self.merged if self.names[one] == name]  # A person chose it after the merge.
            number = again[0] if again else next(free)
            self.merged.discard(number)
            self.added += [] if again else [number]
            self.numbers[name], self.names[number] = number, name


def safe_path(path: str) -> tuple[str, str]:
    """Its stem and its ending, for `Names.unique`."""
    suffix = path[-len(suffix_of(path)) - 1 :] if suffix_of(path) else ""
    return "/".join(map(safe, path.removesuffix(suffix).split("/"))), suffix and f".{safe(suffix[1:])}"


def zipped(name: str, files: Callable[[], Files]) -> File:
    return File(name, MEDIA_TYPE, lambda: zip_stream(files()))


def one_or_zipped(alone: str, together: str, files: Sequence[tuple[str, Callable[[], Iterable[bytes]]]]) -> File:
    """`alone` names the file where there is one, and `together` the zip of several."""
    if len(files) == 1:
        media_type = mimetypes.guess_type(alone)[0] or "application/octet-stream"
        return File(alone, media_type, lambda: gathered(files[0][1]()))

    def named() -> Files:
        names = Names()
        return ((names.unique(*safe_path(name)), gathered(chunks())) for name, chunks in files)

    return zipped(together, named)


def pixels(value: float) -> float:
    """Without the noise of binary fractions, and whole where it can be."""
    return int(short) if (short := round(value + 0.0, 3)).is_integer() else short
