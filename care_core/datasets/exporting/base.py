"""What every writer is given, and what it returns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from care_core.datasets.contents import classes_in
from care_core.datasets.exporting.stored_tables import StoredTable
from care_core.datasets.tables.rows import COLUMNS, FURTHER, VOTES, Further, Row
from care_core.datasets.tag_sets import listed
from care_core.schemas.resources import Task


class Stored(Protocol):
    """Where an image's file lies."""

    @property
    def file(self) -> str: ...
    @property
    def image_digest(self) -> bytes: ...
    @property
    def offset(self) -> int: ...
    @property
    def size(self) -> int: ...


class Results(Protocol):
    @property
    def classes(self) -> list[str]: ...

    @property
    def has_votes(self) -> bool: ...

    @property
    def task(self) -> Task: ...

    def pages(self) -> Iterator[list[Row]]: ...

    def image(self, row: Stored) -> bytes:
        """The whole file, also for a box."""

    def read_pack(self, offset: int, size: int) -> bytes: ...

    def probabilities(self) -> Iterator[NDArray[np.float32]]:
        """[rows, classes] for each page."""


class File(NamedTuple):
    name: str
    media_type: str
    chunks: Callable[[], Iterator[bytes]]  # The same bytes at every call.


@dataclass(frozen=True)
class Export:
    results: Results
    stored_tables: Sequence[Mapping[str, Any]]
    changed_only: bool
    revised: bool = False  # A later version, so a stored table may hold labels and files that are no longer its own.

    def wants(self, row: Row) -> bool:
        return not self.changed_only or row.dropped or row.label != row.given_class

    def pages(self) -> Iterator[list[Row]]:
        return (list(filter(self.wants, page)) for page in self.results.pages())

    @property
    def _further(self) -> Further:
        return VOTES if self.results.has_votes else FURTHER[self.results.task]

    @property
    def columns(self) -> tuple[str, ...]:
        return COLUMNS + self._further.columns

    def cells(self) -> Iterator[list[tuple[object, ...]]]:
        """Pages of rows under `columns`."""
        further = self._further.cells
        return ([row[: len(COLUMNS)] + further(row) for row in page] for page in self.pages())

    @property
    def lists(self) -> tuple[str, ...]:
        """The columns that hold sets of tags."""
        return self._further.lists

    def values(self) -> Iterator[list[tuple[object, ...]]]:
        """As `cells`, for formats that have lists."""
        places = [self.columns.index(name) for name in self.lists]

        def parsed(cells: tuple[Any, ...]) -> tuple[object, ...]:
            return tuple(listed(cell) if at in places else cell for at, cell in enumerate(cells))

        return ([*map(parsed, page)] if places else page for page in self.cells())

    def kept(self) -> Iterator[Row]:
        """Without the images that a person dropped."""
        return (row for page in self.pages() for row in page if not row.dropped)

    def whole(self) -> Export:
        return replace(self, changed_only=False)

    def tables(self) -> list[StoredTable]:
        return [StoredTable(stored, self.results.read_pack) for stored in self.stored_tables]

    def classes_and_splits(self) -> tuple[list[str], list[str]]:
        """The classes and the splits of the whole dataset, so that `changed_only` shifts no number and no path."""
        found = {(row.label, row.split) for row in self.whole().kept()}
        classes = {name for label, _ in found for name in classes_in(label, self.results.task)}
        return sorted(classes), sorted({split for _, split in found})
