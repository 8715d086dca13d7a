"""Writing `labels.csv`."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from care_core.datasets.tables.rows import COLUMNS

# What a spreadsheet would run: not a plain number, nor a sign alone. Leading quotes count, so that it can be undone.
_FORMULA = re.compile(r"'*\s*(?![+-]?[\d.]*\Z)[=+@-].", re.DOTALL)


def escape(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def write(pages: Iterable[Iterable[Sequence[object]]], columns: Sequence[str] = COLUMNS) -> Iterator[bytes]:
    """The file in pieces: the header, then one piece for each page of rows."""
    for rows in chain([[columns]], pages):
        text = io.StringIO()
        csv.writer(text).writerows(map(escape, row[: len(columns)]) for row in rows)
        yield text.getvalue().encode()
