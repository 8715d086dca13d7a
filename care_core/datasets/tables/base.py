"""A label table of any format, as rows of cells."""

import json
import math
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

Cells = Sequence[Any]
Rows = Iterator[tuple[int, Cells]]  # Each with its number in the file, counting from 1.
CONSENSUS = "consensus"
PADDING = "\0\x1a"  # What old programs and fixed-width fields leave after their text.
MAX_COLUMNS = 2**16


@dataclass
class Table:
    columns: list[str]
    rows: Callable[[], Rows]
    form: dict[str, Any] = field(default_factory=dict)  # What `rewrite` needs to know. It is stored as JSON.
    # What the format itself settles, by column number.
    file: int | None = None
    labels: list[int] | None = None  # The columns that may be the label.
    one_hot: bool = False
    names: dict[int, list[str]] = field(default_factory=dict)  # Of the classes, where a column holds their numbers.
    numbered: bool = False  # Whole numbers are positions in a list of classes, and negative ones mean no label.
    exact: bool = False  # A tool wrote the labels from a fixed list, so no two spellings are one class.
    typed: bool = True  # Otherwise every cell is text that someone may have typed.


class Ballots(list[Any]):
    """A cell with the labels of several annotators. `cast` has each one's labels and name."""

    cast: Sequence[tuple[list[Any], str | None]] = ()


class Repeated(dict[int, Any]):
    """A row's new cells, and then those of the copies that follow it."""

    def __init__(self, first: dict[int, Any], *copies: dict[int, Any]) -> None:
        super().__init__(first)
        self.rows = [first, *copies]


def rows_for(changes: dict[int, Any] | None) -> list[dict[int, Any]]:
    """The new cells of each row that takes an edited one's place."""
    return [] if changes is None else changes.rows if isinstance(changes, Repeated) else [changes]


class Editor(Protocol):
    """The corrections to one table.

    Beside them, the `form` that `rewrite` is given may have `headings`, which are the new and the renamed ones by
    column, and `as_lists`, which is whether the labels' column comes to hold lists.
    """

    @property
    def columns(self) -> list[int]:
        """Those that may change. The label's is first."""

    @property
    def names(self) -> dict[int, str]:
        """The class of each number, with any new ones, where labels are numbers."""

    @property
    def consensus(self) -> int | None:
        """The column `CONSENSUS`, which may be new, in a table of votes. No other column of that changes."""

    @property
    def as_text(self) -> bool:
        """Whether a column of numbers must become text, to hold a new class."""

    def edit(self, number: int, cells: Cells) -> dict[int, Any] | None:
        """A row's new cells by column, or None to leave it out. Rows are asked for in order."""

    def image(self) -> bytes | None:
        """The bytes that the row last asked for held."""


def cell_at(cells: Cells, column: int | None) -> Any:
    return cells[column] if column is not None and column < len(cells) else None


def number_in(cell: object) -> float | None:
    try:
        return float(unicodedata.normalize("NFKC", text_of(cell)).replace(",", "."))
    except ValueError:
        return None


def text_of(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, float) and cell.is_integer():  # Whole numbers become floats beside a missing value.
        return str(int(cell))
    if isinstance(cell, list):  # As labels.csv holds a set of tags.
        return json.dumps([*map(text_of, cell)], ensure_ascii=False)
    return str(cell).lower() if isinstance(cell, bool) else str(cell)
