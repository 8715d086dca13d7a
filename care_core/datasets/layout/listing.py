"""One table's rows, each matched to its image and read for its label and its marks."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, ClassVar, NamedTuple

from care_core.datasets.contents import Unmatched, classes_in, storable
from care_core.datasets.layout import class_names
from care_core.datasets.layout.columns import Columns
from care_core.datasets.layout.label_columns import (
    IF_TAGS,
    IF_VOTES,
    SeveralLabelsError,
    guess_label,
    settle_label,
    settle_votes,
)
from care_core.datasets.layout.voters import annotator_of, count_in
from care_core.datasets.scanning.class_folders import UNLABELLED_FOLDERS
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document, NotLabelsError
from care_core.datasets.scanning.matching import Hints
from care_core.datasets.scanning.splits import split_of, words
from care_core.datasets.tables.base import PADDING, Ballots, Cells, Table, cell_at, text_of
from care_core.datasets.tables.cells import labels_in
from care_core.datasets.votes import Vote, Votes, majority, renamed
from care_core.errors import InputError, some
from care_core.schemas.formats import Layout
from care_core.schemas.resources import Split, Task

MAX_LABEL_LENGTH = 1000
MOST_VOTES = 10_000  # In one cell.
NO_IMAGE = "no image has this name"
YES = {"1", "1.0", "true", "t", "yes", "y", "x", "verified", "ok", "✓", "✔", "wahr", "vrai", "verdadero", "ja", "oui"}
NO = {"", "0", "0.0", "false", "f", "no", "n", "-", "unverified", "falsch", "faux", "falso", "nein", "non"}
NO_CLASS = {"unlabeled", *UNLABELLED_FOLDERS}  # Roboflow has a column for images without one.


class Line(NamedTuple):
    row: int
    name: str  # Of the image, as the table has it.
    path: str
    distance: int
    label: str | None
    split: Split | None
    verified: bool
    group: str | None
    votes: Votes = ()  # In a table of votes. `label` is then their majority.


def asks_for_tags(context: Context) -> bool:
    """By an option, or as a later version of a dataset of tags. Reading again starts afresh."""
    options, earlier = context.options, context.scan.earlier
    if options.task or options.several_labels == "tags":
        return options.task in (None, "tags")
    return earlier.task == "tags" and earlier.change.kind != "reread"


@dataclass
class Listing:
    """It gives each image one class. `tags/listing.py` has the kind that gives it tags."""

    task: ClassVar[Task] = "images"

    layout: Layout
    document: Document
    table: Table
    columns: Columns
    split: Split | None = None  # By the file's name, where there are several.
    verified: bool = False
    annotator: str | None = None  # By the file's name, where each has a table.
    lines: list[Line] = field(default_factory=list)
    unmatched: list[Unmatched] = field(default_factory=list)
    names: dict[int, str] = field(default_factory=dict)  # Where its labels are numbers.
    kinds: set[type] = field(default_factory=set)  # Of its label cells.
    twins: dict[int, dict[str, Any]] = field(default_factory=dict)  # By column, then by label cell.

    @property
    def may_have_votes(self) -> bool:
        """Whether its format has a place for the consensus, or is never handed back."""
        return self.layout not in ("coco", "cvat", "fiftyone", "lists")

    def settle(self, candidates: list[int], may_guess: bool, context: Context) -> None:
        """Chooses the columns of labels. `candidates` are those that an option, the format or a heading calls so."""
        table, columns, document = self.table, self.columns, self.document
        if self.may_have_votes and settle_votes(table, columns, candidates, document, context):
            return
        if candidates:
            settle_label(table, columns, candidates, document, context)
        elif may_guess:
            guess_label(table, columns, document, context)

    def read(self, context: Context) -> None:
        """Fills `lines` and `unmatched`."""
        folder, width, shared = context.hints(self.document).folder, len(self.table.columns), dict[str, str]()
        self.twins = {column: {} for column in self.columns.twins}
        likely = self.document.split or "train"  # Kaggle numbers the images of each split from 1.
        at_home, elsewhere, cast, ballots = 0, set[int](), 0, dict[Votes, Votes]()
        for count, (row, cells) in enumerate(self.table.rows(), start=1):
            context.limits.check_files(count)
            name = text_of(cell_at(cells, self.columns.file))
            if not name.strip():
                if any(text_of(cell).strip() for cell in cells):
                    self.miss(row, "", "the row names no image")
                continue
            text = text_of(cell_at(cells, self.columns.split)).strip()
            split = self.columns.splits.get(text.lower()) or split_of(text[:100])
            hint = cell_at(cells, self.columns.label)
            matches = context.matcher.find(name, Hints(folder, split or likely, text_of(hint).strip()))
            if len(matches) != 1:
                several = f"several images have this name, such as {some((match.path for match in matches), 2)}"
                self.miss(row, name, several if matches else NO_IMAGE)
                continue
            if not self.table.typed and any(text_of(cell).strip() for cell in cells[width:]):
                raise self._error(
                    row, "has more cells than the header. Put quotation marks around a cell that holds the separator."
                )
            if text and not split and text.lower() not in self.columns.splits:
                raise self._error(row, f"has the split {text[:100]!r}. Use train, validation or test, or split_names.")
            label, votes = self._labelled(row, cells, context)
            context.limits.check_files(cast := cast + len(votes))
            if votes:  # Most recur, and one copy of each will do.
                votes = ballots.setdefault(votes, votes)
            group = storable(text_of(cell_at(cells, self.columns.group)).strip()[:MAX_LABEL_LENGTH])
            verified = self.verified or self._flag(row, cells, self.columns.verified)
            label, group = label and shared.setdefault(label, label), shared.setdefault(group, group)
            path, distance, same_folder = matches[0]
            self.lines.append(Line(row, name, path, distance, label, split, verified, group or None, votes))
            at_home += bool(same_folder)
            if same_folder is False and "/" in path:
                elsewhere.add(row)
        if at_home >= len(elsewhere) > 0:  # This table names its images' folders, so these rows mean other files.
            for line in (line for line in self.lines if line.row in elsewhere):
                self.miss(line.row, line.name, f"no image has this path, though {storable(line.path)!r} has this name")
            self.lines = [line for line in self.lines if line.row not in elsewhere]
        if not self.lines:
            example = f", such as {self.unmatched[0].file!r}: {self.unmatched[0].reason}" if self.unmatched else ""
            raise NotLabelsError(f"it names none of the images{example}")

    def all_labels(self) -> Iterator[str]:
        for line in self.lines:
            yield from (vote.label for vote in line.votes) if line.votes else classes_in(line.label, self.task)

    def labels(self) -> set[str]:
        return set(self.all_labels())

    def rename(self, classes: Mapping[str, str | None]) -> None:
        if all(old == new for old, new in classes.items()):
            return
        for at, line in enumerate(self.lines):
            if line.votes:
                votes = renamed(line.votes, classes.__getitem__)
                self.lines[at] = line._replace(label=majority(votes), votes=votes)
            elif line.label and classes[line.label] != line.label:
                self.lines[at] = line._replace(label=classes[line.label])

    def miss(self, row: int, name: str, reason: str) -> None:
        self.unmatched.append(Unmatched(storable(name[:4096]), reason, self.document.path, row))

    def check_joined(self, context: Context) -> None:
        """Text has no lists, so people put several labels in one cell."""
        if self.table.exact or self.names:
            return
        labels, allowed = self.labels(), set(context.options.class_names)
        is_of_tags = self.columns.label is not None and "tags" in words(self.table.columns[self.columns.label])
        joined = [label for label in labels if is_of_tags and re.search(r"\S[\s,;|]+\S", label)]
        longer = {label: part for label, part in class_names.holding_others(labels).items() if label not in allowed}
        if len(longer) >= max(2, len(labels) / 3):
            joined += longer
        elif longer:
            label = min(longer)
            context.notes.append(
                f"{label!r} is read as a class of its own, not as {longer[label]!r} with a further tag."
            )
        if joined := list({*joined, *class_names.joined_labels(labels)} - allowed):
            line = next(line for line in self.lines if {line.label, *(vote.label for vote in line.votes)} & {*joined})
            raise self.several(line.row, joined, " If that is one class, list it in class_names.")

    def described(self) -> dict[str, Any]:
        """What else its editor needs to know."""
        return {}

    def _labelled(self, row: int, cells: Cells, context: Context) -> tuple[str | None, Votes]:
        votes = self._votes(row, cells, bool(context.options.several_labels))
        return (self._label(row, self._cell(row, cells), cells), ()) if votes is None else (majority(votes), votes)

    def _votes(self, row: int, cells: Cells, are_votes: bool) -> Votes | None:
        """None where the table does not hold votes. `are_votes` is whether the option says that it does."""
        columns, headings, cell = self.columns, self.table.columns, cell_at(cells, self.columns.label)
        if columns.tallies:
            counts = [(headings[at], count_in(cell_at(cells, at))) for at in columns.tallies]
            if unfit := [name for name, count in counts if count is None or count > MOST_VOTES]:
                raise self._error(row, f"needs a number of votes from 0 to {MOST_VOTES:,} under {some(unfit)}.")
            return tuple(chain.from_iterable([Vote(storable(name))] * (count or 0) for name, count in counts))
        if columns.voters:
            cast = [(cell_at(cells, at), annotator_of(headings[at])) for at in columns.voters]
            cast = [(labels_in(cell, self.table.typed), name) for cell, name in cast if cell not in (None, "")]
        elif isinstance(cell, Ballots):
            cast = list(cell.cast)
        elif self.may_have_votes and columns.labelled and (columns.annotator is not None or are_votes):
            cast = [(self._cell(row, cells), text_of(cell_at(cells, columns.annotator)).strip() or self.annotator)]
        else:
            return None
        if are_votes:
            cast = [([label], name) for labels, name in cast for label in labels]
        found = ((self._label(row, labels, cells), name) for labels, name in cast)
        return tuple(Vote(label, name and storable(name[:MAX_LABEL_LENGTH])) for label, name in found if label)

    def _cell(self, row: int, cells: Cells) -> list[Any]:
        """The labels in a row."""
        if not self.columns.hot:
            return labels_in(cell_at(cells, self.columns.label), self.table.typed)
        names = [self.table.columns[at] for at in self.columns.hot if self._flag(row, cells, at)]
        return [name for name in names if name.lower() not in NO_CLASS]

    def _label(self, row: int, labels: list[Any], cells: Cells) -> str | None:
        self._check_nested(row, labels)
        self.kinds.update(map(type, labels))
        texts = {text for label in labels if label != {} and (text := text_of(label).rstrip(PADDING)).strip()}
        if len(texts) > 1:
            raise self.several(row, list(texts), f" {IF_VOTES}" * self.may_have_votes)
        if not texts:
            return None
        label = texts.pop()
        for column, values in self.twins.items():
            values.setdefault(
                label.strip(), twin if isinstance(twin := cell_at(cells, column), int | float) else text_of(twin)
            )
        return self._checked(row, label)

    def _check_nested(self, row: int, labels: list[Any]) -> None:
        if nested := next((label for label in labels if isinstance(label, dict)), None):
            raise self._error(row, f"has an object with {some(map(str, nested))} for a label. Check label_column.")

    def _checked(self, row: int, label: str) -> str:
        if len(label) > MAX_LABEL_LENGTH:
            raise self._error(row, f"has a label of more than {MAX_LABEL_LENGTH} characters. Check label_column.")
        return storable(label)

    def _flag(self, row: int, cells: Cells, column: int | None) -> bool:
        text = text_of(cell_at(cells, column)).strip().lower()
        if column is not None and text not in YES and text not in NO:
            raise self._error(
                row, f"has {text[:100]!r} under {self.table.columns[column]!r}. Use 1 or 0, true or false."
            )
        return text in YES

    def several(self, row: int, labels: list[str], more: str = "") -> InputError:
        return SeveralLabelsError(
            f"In {self.document.path!r}, row {row} gives an image several labels: {some(labels)}. Keep one for each "
            f"image, or give a column that has one as label_column. {IF_TAGS}{more}"
        )

    def _error(self, row: int, fault: str) -> InputError:
        return InputError(f"In {self.document.path!r}, row {row} {fault}")
