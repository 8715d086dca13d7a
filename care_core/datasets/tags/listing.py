"""One table's rows, read for each image's set of tags."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property, lru_cache
from typing import Any, ClassVar

from care_core.datasets.contents import storable
from care_core.datasets.layout.listing import NO_CLASS, Line, Listing
from care_core.datasets.scanning.context import Context
from care_core.datasets.tables import headings
from care_core.datasets.tables.base import Ballots, Cells, cell_at, text_of
from care_core.datasets.tables.cells import labels_in
from care_core.datasets.tag_sets import as_label, tags_in, united
from care_core.datasets.tags import columns as tag_columns
from care_core.datasets.tags import flags
from care_core.datasets.tags.cells import Style, is_blank
from care_core.datasets.votes import Votes
from care_core.schemas.resources import Task

_PART_OF_LIST = re.compile(r"""\[\s*['"\d]|['"]\s*\]""")
_spelled = lru_cache(1000, typed=True)(flags.spelled)


@dataclass
class TagListing(Listing):
    """Until `finish`, a line's one tag stands for its whole cell, since only all the cells show how to part them."""

    task: ClassVar[Task] = "tags"

    found: tag_columns.Found = field(default_factory=tag_columns.Found)
    style: Style = field(default_factory=Style)
    classes: dict[str, str | None] = field(default_factory=dict)  # By each spelling in the table.
    by_rows: bool = False  # Whether an image has a row for each of its tags.
    maybe_votes: Line | None = None  # One whose labels could as well be those of several annotators.
    _cells: dict[str, Any] = field(default_factory=dict)

    @property
    def may_have_votes(self) -> bool:
        return False

    @property
    def says_tags(self) -> bool:
        heading = "" if self.columns.label is None else self.table.columns[self.columns.label]
        return headings.is_of_tags(heading.rstrip("0123456789"))

    def settle(self, candidates: list[int], may_guess: bool, context: Context) -> None:
        self.found = tag_columns.settle(self, candidates, may_guess, context)

    def check_joined(self, context: Context) -> None:
        """`finish` has parted them."""

    def _labelled(self, row: int, cells: Cells, context: Context) -> tuple[str | None, Votes]:
        if self.columns.hot:
            return self._flagged(row, cells), ()
        cell = cell_at(cells, self.columns.label)
        if self.found.slots:
            cell = [one for at in self.found.slots if not is_blank(one := cell_at(cells, at))]
        elif any(_spelled(cell_at(cells, at)) in ("0", "-1") for at in self.found.present.columns):
            return as_label(()), ()
        elif isinstance(cell, Ballots):
            if len({frozenset(map(text_of, own)) for own, _ in cell.cast}) > 1:
                self.maybe_votes = self.maybe_votes or Line(
                    row, "", "", 0, as_label(map(text_of, cell)), None, False, None
                )
            if not cell.cast:
                return None, ()
            cell = list(dict.fromkeys(cell))
        elif is_blank(cell) and self._answered is not None:
            return None if is_blank(cell_at(cells, self._answered)) else as_label(()), ()
        if self.columns.label is None:
            return None, ()
        self._cells.setdefault(label := as_label([repr(cell)]), cell)
        return label, ()

    @cached_property
    def _answered(self) -> int | None:
        """In Label Studio's flat exports, the column that is blank until someone has annotated the task."""
        return self.table.columns.index("annotation_id") if "annotation_id" in self.table.columns else None

    @cached_property
    def tag_columns(self) -> dict[int, str]:
        """The flags' headings. JSON's `{"tags": {"cat": true}}` has the tag `cat`."""
        fields = [own[at] for at in self.columns.hot if (own := self.table.form.get("fields"))]
        names = [own[-1] for own in fields] if len({own[:-1] for own in fields}) == 1 else []
        return dict(zip(self.columns.hot, names or [self.table.columns[at] for at in self.columns.hot], strict=True))

    @cached_property
    def _has_denials(self) -> bool:
        return bool(self.found.flags.meanings.keys() & {"0", "-1"})

    def _flagged(self, row: int, cells: Cells) -> str | None:
        values = {at: _spelled(cell_at(cells, at)) for at in self.columns.hot}
        for at in (at for at, value in values.items() if value not in ("", "0", "1", "-1")):
            self._flag(row, cells, at)
        tags = [self.tag_columns[at] for at, value in values.items() if value == "1"]
        own = [self._checked(row, tag) for tag in tags if tag.lower() not in NO_CLASS]
        is_untagged = bool(tags) or (self._has_denials and not any(values.values()))
        return None if is_untagged and not own else as_label(own)

    def texts(self) -> Iterator[str]:
        """The cells that a separator may part."""
        return (cell for cell in self._cells.values() if isinstance(cell, str) and not self.style.is_list(cell))

    def survey(self) -> None:
        self.style = Style.of(list(self._cells.values()))
        self.by_rows = not self.columns.hot and any(len({one.label for one in own}) > 1 for own in self._by_image())

    def _by_image(self) -> list[list[Line]]:
        """The lines of the images that have several."""
        counts, lines = Counter(line.path for line in self.lines), defaultdict(list)
        for line in (line for line in self.lines if counts[line.path] > 1):
            lines[line.path, line.distance].append(line)
        return list(lines.values())

    def finish(self, separator: str | None, context: Context) -> None:
        if separator:
            self.style = self.style.parted_by(separator, list(self.texts()))
        # Where every other cell is a list, an image with no tags would have an empty one.
        has_lists = bool(self.style.vector) or (self.style.sample is not None and all(map(is_blank, self.texts())))
        labels: dict[str | None, str | None] = {}
        for at, line in enumerate(self.lines):
            if line.label in self._cells:
                if line.label not in labels:
                    cell = self._cells[line.label]
                    # pandas writes a null in the one row of an image that has no tags.
                    is_null = self.table.typed and not isinstance(cell, str) and not self.by_rows
                    is_untagged = is_blank(cell) and (has_lists or is_null)
                    labels[line.label] = None if is_untagged else self._parted(line, cell)
                self.lines[at] = line._replace(label=labels[line.label])
        self._cells = {}
        self._gather()
        self.classes = {tag: tag for tag in self.labels()}

    def _parted(self, line: Line, cell: Any) -> str:
        if not isinstance(cell, str) or not self.style.separator or self.style.is_list(cell):
            self._check_nested(line.row, labels_in(cell))
        if self.style.sample is not None and not self.style.is_list(cell) and _PART_OF_LIST.search(text_of(cell)):
            raise self._error(line.row, f"has {text_of(cell)[:100]!r}, which is not a whole list like the others.")
        items = self.style.items(cell)
        self.kinds.update(
            int if isinstance(one.raw, int | float) or _is_number(one.raw, cell) else str for one in items
        )
        self.kinds = {int} if self.style.vector else self.kinds
        tags = [self._checked(line.row, item.text) for item in items]
        could_be_cast = super().may_have_votes and not self.says_tags
        if could_be_cast and (len(set(tags)) < len(tags) or self.style.vector) and len(tags) + self.style.vector > 1:
            self.maybe_votes = self.maybe_votes or line._replace(label=as_label(tags))
        return as_label(tags)

    def _gather(self) -> None:
        """Gives all the rows of an image the tags of them all."""
        merged: dict[int, Line] = {}
        is_single = self.style.separator is None and self.style.sample is None and not self.columns.hot
        for lines in self._by_image():
            tagged = [line for line in lines if line.label]
            # A verified set outranks the others, but a verified tag does not.
            tagged = [line for line in tagged if line.verified and not is_single] or tagged
            label = united(*(line.label for line in tagged))
            if len({line.label for line in tagged}) > 1 and not (
                is_single and (self.says_tags or self.found.present.columns)
            ):
                self.maybe_votes = self.maybe_votes or lines[-1]._replace(label=label)
            verified = all(line.verified for line in tagged)
            merged |= {line.row: line._replace(label=label, verified=verified) for line in lines}
        self.lines = [merged.get(line.row, line) for line in self.lines]

    def rename(self, classes: Mapping[str, str | None]) -> None:
        labels = {
            label: label and as_label(filter(None, map(classes.__getitem__, tags_in(label))))
            for label in {line.label for line in self.lines}
        }
        for label in labels:  # Only negative numbers, which are no label.
            if labels[label] == as_label(()) != label:
                labels[label] = None
        self.lines = [
            one if labels[one.label] == one.label else one._replace(label=labels[one.label]) for one in self.lines
        ]
        self.classes = {text: name and classes.get(name, name) for text, name in self.classes.items()}

    def described(self) -> dict[str, Any]:
        names, (twin, style) = self.tag_columns, self.found.twin or (None, self.style)
        return {
            "style": asdict(style),
            "twin": twin,
            "classes": self.classes,
            "flags": [(at, storable(names[at]), *pair) for at, *pair in self.found.flags.spellings()],
            "slots": [(at, self.table.columns[at]) for at in self.found.slots],
            "present": self.found.present.spellings(),
            "by_rows": self.by_rows,
            "typed": self.table.typed,
        }


def _is_number(raw: Any, cell: Any) -> bool:
    """Whether an item of a list in text has no quotation marks around its digits."""
    return (
        isinstance(raw, str) and isinstance(cell, str) and cell.strip()[-1:] in ("]", ")", "}") and raw[-1:].isdigit()
    )
