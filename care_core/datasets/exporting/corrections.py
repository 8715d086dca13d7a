"""A job's changes as edits to the cells of a user's table, in the terms of that table."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from care_core.datasets.exporting.stored_tables import Link, StoredTable
from care_core.datasets.layout.class_names import WHOLE_NUMBER, number_of
from care_core.datasets.tables.base import CONSENSUS, Cells, cell_at, text_of
from care_core.datasets.tables.cells import labels_in, with_label
from care_core.datasets.tables.labels_csv import escape


@dataclass(frozen=True)
class Changes:
    labels: Mapping[str, str | None]  # By file, where the label is new.
    dropped: Collection[str]
    classes: set[str]  # Those among `labels`.
    changed_only: bool


class Corrector(ABC):
    """What every `Editor` does: it follows the rows to their images, and leaves out those that are not wanted."""

    consensus: int | None = None
    as_text = False
    needs_names = False  # Whether its numbers mean nothing without a new list of the classes.

    def __init__(self, table: StoredTable, changes: Changes) -> None:
        self._key, self._links = table.key()
        self._document, self._changes = table.document, changes
        self._label, self._header = self._key["label"], self._key["form"].get("header", 0)
        self._next = next(self._links, None)
        self._link: Link | None = None
        self._headings: dict[int, str] = {}
        self.form: dict[str, Any] = self._key["form"]
        self.columns: list[int] = [self._label]
        self.names: dict[int, str] = dict(self._key["names"])

    def _head(self, headings: dict[int, str]) -> None:
        """Adds columns, or renames them."""
        self._headings = self.form["headings"] = headings

    def edit(self, number: int, cells: Cells) -> dict[int, Any] | None:
        while self._next and self._next.row < number:
            self._next = next(self._links, None)
        link = self._link = self._next if self._next and self._next.row == number else None
        if number <= self._header:
            return dict(self._headings) if number == self._header else {}
        file, changes = link and link.file, self._changes
        if file in changes.dropped or (changes.changed_only and file not in changes.labels):
            return None
        return self._edit(link, cells)

    @abstractmethod
    def _edit(self, link: Link | None, cells: Cells) -> dict[int, Any] | None:
        """A row that stays. It has no link if it names no image."""

    def image(self) -> bytes | None:
        link = self._link
        return self._document.read_at(self._document.offset - link.back, link.size) if link and link.size else None


class Corrections(Corrector):
    """The `Editor` of a table with one class for each image."""

    def __init__(self, table: StoredTable, changes: Changes) -> None:
        super().__init__(table, changes)
        key = self._key
        # With the changes to other tables, so that all of them give a new class the same number, column and type.
        classes = changes.classes | {link.label for link in table.key()[1] if link.label}
        new = numbered(classes - set(self.names.values()), max(self.names) + 1) if self.names else {}
        self.names |= new
        self.needs_names = bool(new) and not key["lists_names"]
        self._numbers = {name: number for number, name in self.names.items()}

        self._hot: dict[int, str] = dict(key["hot"])
        self._added = numbered(classes - set(self._hot.values()), key["width"]) if self._hot else {}
        self._twins: dict[int, dict[str, Any]] = dict(key["twins"])
        self.columns = [*self._hot, *self._added] or [self._label, *self._twins]

        self.consensus = key.get("consensus")
        if self.consensus is not None:  # The votes stay as they were cast.
            self.columns, self._added, self.needs_names = [self.consensus], {self.consensus: CONSENSUS}, False
        self._head(self._added)

        self._kind = key["kind"] or ("int" if self.names or key["numbered"] else "str")
        has_text = any(isinstance(self._typed(label), str) for label in classes)
        self.as_text = has_text and not self.names and key["kind"] != "str"

    def _edit(self, link: Link | None, cells: Cells) -> dict[int, Any] | None:
        file, changes = link and link.file, self._changes
        if self.consensus is not None:
            return {self.consensus: changes.labels.get(file, link.label) if link and file else None} if link else {}
        old = cell_at(cells, self._label)
        if file and file in changes.labels:
            return self._changed(old, changes.labels[file])
        if self._hot:
            return dict.fromkeys(self._added, 0) if link else {}
        given = link and link.label
        if given and not self.names and (self.as_text or text_of(_only(old)) != given or escape(old) != old):
            return {
                self._label: with_label(old, self._value(given))
            }  # A stray spelling, or what a spreadsheet would run.
        if self.as_text and _only(old) is not None and not isinstance(_only(old), str):
            return {self._label: with_label(old, None if file else text_of(_only(old)))}
        return {}

    def _changed(self, old: Any, label: str | None) -> dict[int, Any]:
        if self._hot:
            return {column: int(name == label) for column, name in (self._hot | self._added).items()}
        value = self._value(label) if label else None
        twins = {column: values.get(text_of(value)) for column, values in self._twins.items()}
        return {self._label: with_label(old, value)} | twins

    def _value(self, label: str) -> Any:
        if self.names:
            return str(self._numbers[label]) if self._kind == "str" else self._numbers[label]
        return label if self.as_text else self._typed(label)

    def _typed(self, label: str) -> Any:
        if self._kind == "bool":
            return {"true": True, "false": False}.get(label, label)
        is_number = self._kind != "str" and WHOLE_NUMBER.fullmatch(label) and str(number_of(label)) == label
        return int(label) if is_number else label


def numbered(names: Iterable[str], first: int) -> dict[int, str]:
    return dict(enumerate(sorted(names), first))


def _only(cell: Any) -> Any:
    return next(iter(labels_in(cell)), None)
