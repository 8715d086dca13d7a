"""A table as a row for each box, where its own rows may hold lists of boxes, as Hugging Face's `objects` do."""

import ast
import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from care_core.datasets.contents import storable
from care_core.datasets.layout.listing import MAX_LABEL_LENGTH, Listing
from care_core.datasets.tables.base import Cells, Rows, Table, cell_at, text_of
from care_core.datasets.tables.brackets import bracketed, unquoted
from care_core.datasets.tables.headings import SAMPLE_ROWS

Field = Sequence[Any]  # A column's number, and the keys that lead to a value within its cells.
PER_ROW = 2**20  # A box's place is its row times this, and its number in the row.
_MOST_DEPTH = 3
_MOST_FIELDS = 200
_NESTED = re.compile(r"""\s*[\[{]\s*[-\d\[\]({'".]""")


class Marks(Listing):
    """What a row says of its box besides its class."""

    def is_verified(self, row: int, cells: Cells) -> bool:
        return self._flag(row, cells, self.columns.verified)

    def group_in(self, cells: Cells) -> str | None:
        return storable(text_of(cell_at(cells, self.columns.group)).strip()[:MAX_LABEL_LENGTH]) or None


def opened(cell: Any) -> Any:
    """The list or the object that a text spells, or else the cell."""
    if not isinstance(cell, str) or not _NESTED.match(cell):
        return cell
    if (listed := bracketed(cell)) and listed.gap and listed.gap.isspace():  # NumPy's.
        return [*map(unquoted, listed.items)]
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return parse(cell.strip())
    return cell


def _keys(value: Any, above: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
    objects = [one for one in (value[:3] if isinstance(value, list) else [value]) if isinstance(one, dict)]
    for key, inner in (item for one in objects for item in one.items() if len(above) <= _MOST_DEPTH):
        yield from list(_keys(inner, (*above, key))) or [(*above, key)]


def fields_of(table: Table) -> dict[str, Field]:
    """By heading. Those within a column take its place."""
    inner: dict[tuple[Any, ...], None] = {}
    filled = (cells for _, cells in table.rows() if all(cell not in ([], "[]") for cell in cells))
    for cells in islice(filled, SAMPLE_ROWS):
        inner |= dict.fromkeys(key for at, cell in enumerate(cells) for key in _keys(opened(cell), (at,)))
    fields: dict[str, Field] = {}
    for at, heading in enumerate(table.columns):
        for field in [one for one in inner if one[0] == at][:_MOST_FIELDS] or [(at,)]:
            name = ".".join([heading, *map(str, field[1:])])
            fields[f"{name} ({at + 1})" if name in fields else name] = field
    return fields


def _get(value: Any, keys: Field) -> Any:
    if isinstance(value, list) and keys:
        return [_get(one, keys) for one in value]
    return _get(value.get(keys[0]) if isinstance(value, dict) else None, keys[1:]) if keys else value


def value_of(cells: Cells, field: Field) -> Any:
    return _get(opened(cell_at(cells, field[0])), field[1:])


def count_in(value: Any, is_whole_box: bool) -> int | None:
    """How many boxes a cell of coordinates lists. None where the row is one box."""
    is_list = isinstance(value, list) and not (is_whole_box and value and not isinstance(value[0], list | tuple))
    return len(value) if is_list else None


def by_box(table: Table, fields: Sequence[Field], coordinates: Sequence[int], apart: set[int]) -> Rows:
    """Each numbered by its place. Fills `apart` with the columns that have lists of another length than the boxes."""
    for row, cells in table.rows():
        whole = [opened(cell) for cell in cells]
        values = [_get(cell_at(whole, field[0]), field[1:]) for field in fields]
        if (count := count_in(values[coordinates[0]], len(coordinates) == 1)) is None:
            yield (
                row * PER_ROW,
                [value if field[1:] else cell_at(cells, field[0]) for field, value in zip(fields, values, strict=True)],
            )
            continue
        listed = [isinstance(value, list) and len(value) == count for value in values]
        apart.update(
            field[0]
            for field, value, fits in zip(fields, values, listed, strict=True)
            if isinstance(value, list) and not fits and not field[1:]
        )
        for at in range(count or 1):
            own = (value[at] if count else None for value in values if isinstance(value, list) and len(value) == count)
            yield row * PER_ROW + at, [next(own) if fits else value for value, fits in zip(values, listed, strict=True)]


def with_value(cell: Any, keys: Field, at: int | None, value: Any) -> Any:
    """`at` is the box's number, in a row of several."""
    if isinstance(cell, list) and at is not None:
        return [with_value(one, keys, None, value) if own == at else one for own, one in enumerate(cell)]
    if keys:
        return (cell := cell or {}) | {keys[0]: with_value(cell.get(keys[0]), keys[1:], at, value)}
    return [value] if isinstance(cell, list) else value


def without(cell: Any, count: int, dropped: Collection[int]) -> Any:
    if isinstance(cell, dict):
        return {key: without(value, count, dropped) for key, value in cell.items()}
    is_listed = isinstance(cell, list) and len(cell) == count
    return [one for at, one in enumerate(cell) if at not in dropped] if is_listed else cell
