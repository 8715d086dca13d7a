"""Which of a table's columns name the image and hold its marks, and what the others hold."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import islice

from care_core.datasets.images.decoding import without_suffix
from care_core.datasets.layout import voters
from care_core.datasets.layout.split_column import Meanings, find_split
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document, NotLabelsError
from care_core.datasets.tables import headings
from care_core.datasets.tables.base import CONSENSUS, Table, cell_at, text_of
from care_core.datasets.tables.cells import labels_in
from care_core.datasets.tables.headings import plain
from care_core.errors import InputError, some

_MOST_COMPARED = 200
_MOST_VALUES = 100_000


@dataclass
class Columns:
    file: int
    split: int | None = None
    splits: Meanings = field(default_factory=dict)
    verified: int | None = None
    group: int | None = None
    label: int | None = None
    twins: list[int] = field(default_factory=list)  # They say the same as the label, as a class's number does.
    hot: list[int] = field(default_factory=list)  # In place of a label: a column of 0 and 1 for each class.
    annotator: int | None = None
    voters: list[int] = field(default_factory=list)  # In place of a label: a column for each annotator,
    tallies: list[int] = field(default_factory=list)  # or one with each class's number of votes.

    @property
    def labelled(self) -> bool:
        return self.label is not None or bool(self.hot or self.tallies)

    @property
    def marked(self) -> bool:
        return (self.split, self.verified, self.group) != (None, None, None)


def column_named(table: Table, name: str | None) -> int | None:
    """The column that an option names: exactly, in any case, by the object that holds it, or by its number."""
    if name is None:
        return None
    for names, wanted in ((table.columns, name), ([*map(plain, table.columns)], plain(name))):
        if wanted and names.count(wanted) == 1:
            return names.index(wanted)
    inner = [at for at, heading in enumerate(table.columns) if heading.startswith(f"{name}.")]
    if inner := [at for at in inner if headings.is_label(f"label{table.columns[at].removeprefix(name)}")] or inner:
        return min(inner, key=lambda at: plain(table.columns[at]).endswith("id"))
    return int(name) - 1 if re.fullmatch(r"[1-9][0-9]{0,5}", name) and int(name) <= len(table.columns) else None


def find_columns(table: Table, document: Document, context: Context) -> Columns:
    """All but the label, which depends on the other tables."""
    options = context.options
    columns = Columns(_file_column(table, document, context) if table.file is None else table.file)
    taken = {columns.file, column_named(table, options.label_column), *(table.labels or [] if table.one_hot else [])}

    def mark(option: str | None, pattern: re.Pattern[str]) -> int | None:
        if option:
            return column_named(table, option)
        return next(
            (at for at, name in enumerate(table.columns) if pattern.fullmatch(plain(name)) and at not in taken), None
        )

    columns.verified = mark(options.verified_column, headings.VERIFIED)
    columns.group = mark(options.group_column, headings.GROUP)
    columns.annotator = mark(options.annotator_column, headings.BY)
    if not options.annotator_column and not voters.names_people(table, columns.annotator):
        columns.annotator = None
    taken |= {columns.annotator, columns.verified, columns.group}
    taken.update(table.labels if table.labels and table.file is not None else ())
    free = [at for at, name in enumerate(table.columns) if at not in taken and not headings.is_label(name)]
    columns.split, columns.splits = find_split(
        table, free, column_named(table, options.split_column), document, context
    )
    return columns


def _file_column(table: Table, document: Document, context: Context) -> int:
    if context.options.file_column:
        if (given := column_named(table, context.options.file_column)) is None:
            raise NotLabelsError(f"it has no column {context.options.file_column!r}, only {some(table.columns, 20)}")
        return given
    sample = [cells for _, cells in islice(table.rows(), headings.SAMPLE_ROWS)]
    hints, found, ranks = context.hints(document), {}, {}
    for at, name in enumerate(table.columns[:_MOST_COMPARED]):
        cells = [text_of(cell_at(cells, at)).strip() for cells in sample]
        matches = {cell: match[0].path for cell in set(cells) if cell and (match := context.matcher.find(cell, hints))}
        found[at] = [matches.get(cell) for cell in cells], len(matches)
        has_suffix = any(without_suffix(cell) != cell for cell in matches or cells)
        heading = plain(name)
        is_known = bool(headings.FILE.fullmatch(heading))
        ranks[at] = has_suffix, is_known, heading != "id", not headings.is_label(name), not name.isdigit()
    most = max((count for _, count in found.values()), default=0)
    # A table may list far more images than were sent, so that none is in the sample.
    fitting = [at for at, (_, count) in found.items() if (2 * count >= most if most else ranks[at][1])]
    if not fitting:
        raise NotLabelsError("it names none of the images")
    best = max(fitting, key=lambda at: (ranks[at], found[at][1]))
    rivals = [at for at in fitting if (ranks[at], found[at][1]) == (ranks[best], found[best][1])]
    if any(found[at][0] != found[best][0] for at in rivals):
        names = some(table.columns[at] for at in rivals)
        raise InputError(f"In {document.path!r}, {names} could each name the image. Give one as file_column.")
    return best


def free_columns(table: Table, columns: Columns) -> list[int]:
    taken = {columns.file, columns.split, columns.verified, columns.group, columns.annotator}
    if CONSENSUS in table.columns and len(table.columns) - len(taken - {None}) > 1:  # From an earlier cleaning.
        taken.add(table.columns.index(CONSENSUS))
    return [at for at in (range(len(table.columns)) if table.labels is None else table.labels) if at not in taken]


def named_rows(table: Table, columns: Columns, document: Document, context: Context) -> dict[int, str]:
    """The image of each row that has one. Totals and remarks below a table say nothing about its columns."""
    hints = context.hints(document)
    names = ((number, text_of(cell_at(cells, columns.file))) for number, cells in table.rows())
    return {number: found[0].path for number, name in names if name and (found := context.matcher.find(name, hints))}


def label_text(cell: object) -> str:
    """Of a cell's labels, without what wraps them."""
    return ";".join(dict.fromkeys(map(text_of, labels_in(cell)))).strip()


def values_of(table: Table, columns: Iterable[int], rows: Collection[int] | None) -> dict[int, Counter[str]]:
    values: dict[int, Counter[str]] = {at: Counter() for at in columns}
    for number, cells in table.rows() if values else ():
        if rows is None or number in rows:
            for at, counts in values.items():
                if len(counts) < _MOST_VALUES:
                    counts[label_text(cell_at(cells, at))[:200]] += 1
    return values
