"""A job's tags as edits to a user's table. There is an editor for each form."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from string import digits
from typing import Any

from care_core.datasets.contents import storable
from care_core.datasets.exporting.corrections import Changes, Corrector, numbered
from care_core.datasets.exporting.stored_tables import Link, StoredTable
from care_core.datasets.tables.base import MAX_COLUMNS, Cells, Repeated, cell_at
from care_core.datasets.tables.labels_csv import escape
from care_core.datasets.tag_sets import tags_in
from care_core.datasets.tags.cells import Item, Style, is_blank
from care_core.datasets.tags.flags import spelled
from care_core.datasets.tags.renames import without_clashes

Edits = dict[int, Any]


def editor(table: StoredTable, changes: Changes, renames: Mapping[str, str]) -> Corrector:
    key = table.key()[0]
    is_single = not key["style"]["separator"] and key["style"]["sample"] is None
    # A table that has no way yet to give several tags gets lists if it can hold them, and else more rows.
    holds_lists = key["typed"] and (table.layout != "lists" or key["names"])
    by_rows = is_single and (key["by_rows"] or key["present"] or not holds_lists)
    kind = InFlags if key["flags"] else InSlots if key["slots"] else InRows if by_rows else InCell
    return kind(table, changes, renames)


class TagCorrections(Corrector):
    def __init__(self, table: StoredTable, changes: Changes, renames: Mapping[str, str]) -> None:
        super().__init__(table, changes)
        self._renames, self._classes = dict(renames), self._key["classes"]
        self._style = Style(**self._key["style"])
        self._as_numbers = self._key["kind"] == "int" or (bool(self.names) and not self._key["kind"])
        unchanged = (
            link for link in table.key()[1] if link.file not in changes.labels and link.file not in changes.dropped
        )
        self._labels = changes.classes | {link.label for link in unchanged if link.label and not changes.changed_only}
        self._tags = {tag for label in self._labels for tag in tags_in(label)}
        self._most = max((len(tags_in(label)) for label in self._labels), default=0)
        if self._as_numbers and not self.names and not all(map(_is_number, self._tags)):
            own = {int(text) for text in self._classes if _is_number(text)}
            self.names = {at: str(at) for at in sorted({*own, *range(min(max(own, default=0), MAX_COLUMNS))})}
        if self.names:
            self._renames = without_clashes(renames, set(self.names.values()))
            self.names = {at: self._renames.get(name, name) for at, name in self.names.items()}
            self.names |= numbered(self._tags - set(self.names.values()), max(self.names) + 1)
        self.needs_names = self.names != dict(self._key["names"]) and not self._key["lists_names"]
        self._numbers = {name: str(number) for number, name in self.names.items()}
        self.form |= {"renames": self._renames}
        self._prepare(table)

    def _prepare(self, table: StoredTable) -> None:
        """What the form needs to work out once."""

    def _wanted(self, link: Link) -> list[str] | None:
        label = self._changes.labels.get(link.file or "", link.label)
        return None if label is None else tags_in(label)

    def _may_differ(self, link: Link) -> bool:
        return bool(link.file and (self._renames or link.file in self._changes.labels))

    def _tag(self, text: str) -> str | None:
        tag = self._classes.get(text := storable(text), text)
        return self._renames.get(tag, tag)

    def _staying(self, items: list[Item], wanted: Collection[str]) -> dict[str, Item]:
        """By tag, under their new names."""
        tagged = ((tag, item) for item in items if (tag := self._tag(item.text)) and tag in wanted)
        return {
            tag: item if self.names or tag == self._classes.get(storable(item.text)) else Item(tag)
            for tag, item in tagged
        }

    def _new(self, tag: str) -> Item:
        return Item(self._numbers.get(tag, tag))

    def _items(self, old: list[Item], wanted: list[str]) -> list[Item]:
        """Those that stay keep their order and their spelling, and new ones follow."""
        staying = self._staying(old, wanted)
        return [*staying.values(), *(self._new(tag) for tag in wanted if tag not in staying)]

    def _value(self, item: Item) -> Any:
        """For a cell that holds one tag."""
        return item.raw if item.raw is not None else int(item.text) if self._as_numbers else item.text


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 19 and text == str(int(text))


class InCell(TagCorrections):
    def _prepare(self, table: StoredTable) -> None:
        style = self._style
        needs_lists = self._most > 1 or "[]" in self._labels
        self._to_lists = needs_lists and not style.separator and style.sample is None
        self.form |= {"as_lists": self._to_lists}
        if self._to_lists:
            self._style = replace(style, sample=[])
        elif style.vector:
            self._style = replace(style, vector=max(style.vector, max(self.names, default=0) + 1))
        self._changes_all = self._style != style

    def _edit(self, link: Link | None, cells: Cells) -> Edits | None:
        cell, style = cell_at(cells, self._label), self._style
        if not (link and self._may_differ(link)):
            if self._changes_all and not is_blank(cell):
                return {self._label: style.written(cell, style.items(cell), self._as_numbers)}
            return {self._label: cell} if not self._key["typed"] and link and escape(cell) != cell else {}
        if (wanted := self._wanted(link)) is None:
            return {} if is_blank(cell) else {self._label: None}
        items = self._items(old := style.items(cell), wanted)
        if items == old and not self._changes_all and (link.label is not None or items):
            return {}
        if not style.separator and style.sample is None:
            return {self._label: self._value(items[0])}
        return {self._label: style.written(cell, items, self._as_numbers)}


class InSlots(TagCorrections):
    """Columns such as `tag1`, `tag2` and `tag3`."""

    def _prepare(self, table: StoredTable) -> None:
        slots = dict(self._key["slots"])
        last = slots[max(slots)]
        stem = last.rstrip(digits)
        first = int(last[len(stem) :] or len(slots)) + 1
        self._head({self._key["width"] + at: f"{stem}{first + at}" for at in range(self._most - len(slots))})
        self.columns = [*slots, *self._headings]

    def _edit(self, link: Link | None, cells: Cells) -> Edits | None:
        if not (link and self._may_differ(link)):
            return dict.fromkeys(self._headings) if link else {}
        old = self._style.items([cell for at in self.columns if not is_blank(cell := cell_at(cells, at))])
        if (items := self._items(old, self._wanted(link) or [])) == old:
            return dict.fromkeys(self._headings)
        return dict.fromkeys(self.columns) | dict(zip(self.columns, map(self._value, items), strict=False))


class InRows(TagCorrections):
    """A row for each tag. An image's last row is repeated for its new tags, and is left blank if it has none."""

    def _prepare(self, table: StoredTable) -> None:
        self._last = {link.file: link.row for link in table.key()[1] if self._may_differ(link)}
        self._seen: dict[str | None, set[str | None]] = {}
        self._present: list[tuple[int, Any, Any]] = self._key["present"]
        self.columns += [at for at, _, _ in self._present]

    def _edit(self, link: Link | None, cells: Cells) -> Edits | None:
        cell = cell_at(cells, self._label)
        if not (link and self._may_differ(link)):
            return {self._label: cell} if not self._key["typed"] and link and escape(cell) != cell else {}
        wanted, seen = self._wanted(link) or [], self._seen.setdefault(link.file, set())
        old, given = self._style.items(cell), {at: yes for at, yes, _ in self._present}
        is_denied = any(spelled(cell_at(cells, at)) in ("0", "-1") for at in given)
        rows: list[Edits] = []
        for tag, item in self._staying(old, wanted).items():
            rows.append(({} if [item] == old else {self._label: self._value(item)}) | (given if is_denied else {}))
            seen.add(tag)
        if is_denied and not rows:
            rows.append({})
            seen.add(None)
        if link.row == self._last[link.file]:
            rows += [{self._label: self._value(self._new(tag))} | given for tag in wanted if tag not in seen]
            if not self._seen.pop(link.file) and not rows:
                rows.append({self._label: None if self._as_numbers else ""} if old else {})
        return Repeated(*rows) if rows else None


class InFlags(TagCorrections):
    """A column for each tag. A blank or uncertain cell stays as it is, unless its tag is added."""

    def _prepare(self, table: StoredTable) -> None:
        flags = self._key["flags"]
        names = {at: self._classes.get(name, name) for at, name, _, _ in flags}
        self._renames = without_clashes(self._renames, set(names.values()))
        renamed = {at: self._renames[name] for at, name in names.items() if name in self._renames}
        self._added = numbered(self._tags - set((names | renamed).values()), self._key["width"])
        before, after = self.form.get("affixes", ("", ""))
        self._head({at: before + name + after for at, name in (renamed | self._added).items()})
        self._names, self._twin = names | renamed | self._added, self._key["twin"]
        self.columns = [*self._names, *([] if self._twin is None else [self._twin])]
        self._cells = {at: (no, yes) for at, _, yes, no in flags}
        self._cells |= dict.fromkeys(self._added, self._cells[self.columns[0]])

    def _edit(self, link: Link | None, cells: Cells) -> Edits | None:
        if not (link and link.file and (self._added or self._may_differ(link))):
            return {}
        if (wanted := self._wanted(link)) is None:
            return dict.fromkeys(self.columns if link.label else self._added)
        old = {at: "" if at in self._added else spelled(cell_at(cells, at)) for at in self._names}
        given = {self._names[at] for at, value in old.items() if value == "1"}
        is_first = not any(old.values()) and link.label is None

        def differs(at: int, name: str) -> bool:
            if name in wanted:
                return name not in given
            return old[at] == "1" or at in self._added or is_first

        edits = {at: self._cells[at][name in wanted] for at, name in self._names.items() if differs(at, name)}
        listed = self._style.items(cell := cell_at(cells, self._twin))
        if self._twin is not None and (items := self._items(listed, wanted)) != listed:
            edits[self._twin] = self._style.written(cell, items, as_numbers=False)
        return edits
