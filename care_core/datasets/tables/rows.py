"""One item's result, as every export sees it."""

import json
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from care_core.datasets.images.box import Box
from care_core.datasets.tag_sets import as_label, tags_in
from care_core.datasets.votes import Votes
from care_core.schemas.resources import Action, Split, Task
from care_core.schemas.review import Verdict


class Row(NamedTuple):
    """People's decisions are already applied to `label` and `action`."""

    file: str
    split: Split
    given_label: str | None
    label: str | None
    suggested_label: str | None
    confidence: float
    action: Action
    findings: str  # Their kinds, joined by a space.
    duplicate_of: str | None
    decision: Verdict | None
    decided_by: str | None
    decided_at: str | None
    position: int
    offset: int
    size: int
    digest: bytes  # The image's.
    given_class: str | None  # `given_label`, under the name that the job's `class_map` gives it.
    cast: Votes = ()
    box: Box | None = None

    @property
    def image_digest(self) -> bytes:
        return self.digest

    @property
    def dropped(self) -> bool:
        """Whether a person left the image out. The method's `drop` is advice only."""
        return self.decision == "drop"

    @property
    def changed(self) -> bool:
        return self.dropped or not self.label == self.given_label == self.given_class


COLUMNS = Row._fields[:12]
NUMBERS = ("confidence", "agreement", "x", "y", "width", "height")  # Of all the columns that there may be.


class Further(NamedTuple):
    """The columns that follow `COLUMNS`."""

    columns: tuple[str, ...] = ()
    cells: Callable[[Row], tuple[object, ...]] = lambda _: ()
    lists: tuple[str, ...] = ()  # Of all the columns, those that hold sets of tags.


def _votes(row: Row) -> tuple[object, ...]:
    counts = Counter(vote.label for vote in row.cast) or Counter(filter(None, [row.given_label]))
    tally = json.dumps(dict(counts.most_common()), ensure_ascii=False) if counts else None
    return tally, round(max(counts.values()) / counts.total(), 4) if counts else None


def box_cells(box: Box | None) -> tuple[object, ...]:
    return (box.id, *(round(value, 2) for value in box[1:5])) if box else ()


def _tag_changes(row: Row) -> tuple[object, ...]:
    before, after = set(tags_in(row.given_class)), set(tags_in(row.label))
    return as_label(after - before), as_label(before - after)


VOTES = Further(("votes", "agreement"), _votes)
FURTHER: dict[Task, Further] = {
    "images": Further(),
    "boxes": Further(("box_id", "x", "y", "width", "height"), lambda row: box_cells(row.box)),
    "tags": Further(
        ("added", "removed"), _tag_changes, ("given_label", "label", "suggested_label", "added", "removed")
    ),
}


class Key(NamedTuple):
    """Part of what names an item: as a table's column, and as an array."""

    column: str
    array: str
    of: Callable[[Row], str]


_FILE = Key("file", "files", lambda row: row.file)
KEYS: dict[Task, tuple[Key, ...]] = {
    "images": (_FILE,),
    "boxes": (_FILE, Key("box_id", "box_ids", lambda row: row.box.id if row.box else "")),
    "tags": (_FILE,),
}
