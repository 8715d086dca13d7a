"""Tables with a column for each annotator, or with each class's number of votes."""

import math
import re
from collections.abc import Sequence
from itertools import islice
from statistics import pstdev

from care_core.datasets.scanning.context import Context
from care_core.datasets.tables import headings
from care_core.datasets.tables.base import Table, cell_at, number_in, text_of
from care_core.datasets.tables.headings import ANNOTATOR, SAMPLE_ROWS, plain

_OF_ANNOTATOR = re.compile(rf"(?:(?:label|class)[ _]?)?(?:{ANNOTATOR})(?:\d+|[ _.-]\w+|(?-i:[A-Z]))", re.IGNORECASE)
_TOTAL = re.compile(r"(n|num|total)?(votes|labels|annotators|annotations|count|sum)?")
_ANONYMOUS = re.compile(r"(vote|annotation|label|class|response|answer)\d+")


def is_of_annotator(heading: str) -> bool:
    """As `rater 2`, `annotator_b` and `vote1` are. `label_2` may as well be a second tag."""
    return bool(re.fullmatch(r"vote\d+", plain(heading)) or _OF_ANNOTATOR.fullmatch(heading.strip()))


def annotator_of(heading: str) -> str | None:
    """A column of first votes, or of second ones, is no person."""
    return None if _ANONYMOUS.fullmatch(plain(heading)) else heading.strip()


def names_people(table: Table, column: int | None) -> bool:
    """A column called `expert` may be the only label, and one called `judge` may be a class with its 0 and 1."""
    if column is None or len(table.columns) < 3:
        return False
    if any(map(headings.is_label, table.columns)):
        return True
    numbers = [number_in(cell_at(cells, column)) for _, cells in islice(table.rows(), SAMPLE_ROWS)]
    return 2 * numbers.count(0) < len(numbers)


def count_in(cell: object) -> int | None:
    number = number_in(cell) if text_of(cell).strip() else 0.0
    return int(number) if number is not None and number >= 0 and number.is_integer() else None


def hold_counts(table: Table, free: Sequence[int], context: Context) -> list[int]:
    """The columns that count votes, if any do. Each image then has some, and most classes have none of them."""
    rows = [cells for _, cells in islice(table.rows(), SAMPLE_ROWS) if any(cell not in (None, "") for cell in cells)]
    counts = {at: [count_in(cell_at(cells, at)) for cells in rows] for at in free}
    columns = {at: [one or 0 for one in own] for at, own in counts.items() if 2 * own.count(None) < len(own)}
    is_told = context.options.several_labels == "votes"
    named = {at for at in columns if headings.is_label(table.columns[at]) or _TOTAL.fullmatch(plain(table.columns[at]))}
    others = {at: own for at, own in columns.items() if at not in named and 0 not in own and len(set(own)) > 1}
    columns = {at: own for at, own in columns.items() if at not in named and 0 in own}
    # A class may have a vote on every image. Unlike an age or an id, its column then evens out the totals.
    columns = min(columns, columns | others, *(columns | {at: own} for at, own in others.items()), key=_unevenness)
    totals = sorted(filter(None, map(sum, zip(*columns.values(), strict=True))))
    if len(columns) < 2 or not totals or not (is_told or any(0 in own and max(own) > 1 for own in columns.values())):
        return []
    is_steady = totals[-1 - len(totals) // 10] <= 2 * totals[len(totals) // 10] and 10 * len(totals) >= 9 * len(rows)
    return sorted(columns) if is_steady or is_told else []


def _unevenness(columns: dict[int, list[int]]) -> float:
    totals = list(map(sum, zip(*columns.values(), strict=True)))
    return pstdev(totals) if len(columns) > 1 else math.inf
