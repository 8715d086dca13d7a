"""The tags in one cell, and the same cell with other tags."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from care_core.datasets.tables.base import PADDING, text_of
from care_core.datasets.tables.brackets import Bracketed, bracketed, unquoted
from care_core.datasets.tables.cells import label_field, labels_in, object_in, written_like

_BITS = {"0": False, "false": False, "1": True, "true": True}


class Item(NamedTuple):
    text: str
    raw: Any = None  # As the cell has it. A new item has none.


def is_blank(cell: Any) -> bool:
    return not isinstance(cell, list | dict) and not text_of(cell).strip(f"{PADDING} \t\r\n")


@dataclass(frozen=True)
class Style:
    """How a column holds its tags. It is stored as JSON."""

    separator: str | None = None
    gap: str = ""  # The separator with its spaces.
    bare: bool = False  # Whether `[cat, dog]` is a list.
    vector: int = 0  # The length of its lists, if they hold a 0 or a 1 for each tag.
    sample: Any = None  # The list that shows best how the others are written, if there are any.

    @classmethod
    def of(cls, cells: Sequence[Any]) -> Style:
        """All but the separator, which depends on the other tables."""
        cells = [cell for cell in cells if not is_blank(cell)]
        style = cls(bare=all(isinstance(cell, str) and bracketed(cell) for cell in cells))
        lists = [(cell, style.items(cell)) for cell in cells if style.is_list(cell)]
        sample, _ = max(lists, key=lambda pair: min(len(pair[1]), 2), default=(None, []))
        vector = _vector_length([own for _, own in lists]) if len(lists) == len(cells) else 0
        return cls(bare=style.bare, vector=vector, sample=json.loads(json.dumps(sample, default=str)))

    def parted_by(self, separator: str, texts: Sequence[str]) -> Style:
        """`texts` are the cells that are no lists."""
        gaps = Counter(filter(None, (gap_in(text, separator) for text in texts)))
        style = replace(self, separator=separator, gap=max(gaps, key=gaps.__getitem__, default=separator))
        if self.sample is not None:
            return style
        return replace(style, vector=_vector_length([style.items(text) for text in texts if not is_blank(text)]))

    def is_list(self, cell: Any) -> bool:
        return isinstance(object_in(cell), list | dict) or self._bracketed(cell) is not None

    def _bracketed(self, cell: Any) -> Bracketed | None:
        found = bracketed(cell) if isinstance(cell, str) else None
        return found if found and (self.bare or not found.is_bare) else None

    def items(self, cell: Any) -> list[Item]:
        if found := self._bracketed(cell):
            items = [Item(unquoted(item), item) for item in found.items]
        elif isinstance(value := object_in(cell), list | dict):
            items = list(_items_of(value))
        elif isinstance(cell, str) and self.separator:
            items = [Item(piece.strip(), piece.strip()) for piece in split(cell.rstrip(PADDING), self.separator)]
        else:
            items = [Item(text_of(cell).rstrip(PADDING), cell)]
        if self.vector:
            return [Item(str(at)) for at, item in enumerate(items) if _BITS.get(item.text.lower())]
        return [item for item in items if item.text.strip()]

    def written(self, cell: Any, items: Sequence[Item], as_numbers: bool) -> Any:
        """`as_numbers` is whether a new item is a number and no text."""
        like = cell if self.is_list(cell) else self.sample
        if self.vector:
            ones = {int(item.text) for item in items}
            items = [self._bits[at in ones] for at in range(max(self.vector, max(ones, default=0) + 1))]
        if like is None:
            old = cell if isinstance(cell, str) else ""
            gap = gap_in(old, self.separator) if self.separator else None
            return (gap or self.gap).join(item.text for item in items)
        if found := self._bracketed(like):
            return self._in_brackets(found, items, as_numbers)
        whole = _with_items(object_in(like), object_in(self.sample), items, as_numbers)
        return written_like(like, whole)

    @cached_property
    def _bits(self) -> list[Item]:
        """For no and for yes."""
        raw = "0" if self.sample is None else Style().items(self.sample)[0].raw
        if not isinstance(raw, str):
            return [Item("", type(raw)(bit)) for bit in (0, 1)]
        pairs = ("false", "true"), ("False", "True"), ("0.0", "1.0"), ("0.", "1."), ("'0'", "'1'"), ('"0"', '"1"')
        return [Item(bit, bit) for bit in next((pair for pair in pairs if raw in pair), "01")]

    def _in_brackets(self, own: Bracketed, items: Sequence[Item], as_numbers: bool) -> str:
        usual = self._bracketed(self.sample) or own
        own = own if own.items else usual
        example = next(iter(own.items), '""')

        def new(text: str) -> str:
            if as_numbers or (usual.is_bare and re.fullmatch(r"\w([\w .-]*\w)?", text) and unquoted(text) == text):
                return text
            return (
                repr(text) if "'" in (example[0], example[-2:-1]) else json.dumps(text, ensure_ascii="\\u" in example)
            )

        body = (own.gap or usual.gap or ", ").join(
            one.raw if isinstance(one.raw, str) else new(one.text) for one in items
        )
        closing = own.closing if own.closing[0] != "," or len(items) == 1 else own.closing[1:]
        return own.opening + body + "," * (own.opening == "(" and closing == ")" and len(items) == 1) + closing


def _vector_length(cells: list[list[Item]]) -> int:
    """Or 0, unless they all have a 0 or a 1 for each of several tags."""
    are_bits = all(len(own) == len(cells[0]) > 1 and all(one.text.lower() in _BITS for one in own) for own in cells)
    return len(cells[0]) if cells and are_bits else 0


def split(text: str, separator: str) -> list[str]:
    return text.split() if separator == " " else text.split(separator)


def gap_in(text: str, separator: str) -> str | None:
    """The first separator, with the spaces around it."""
    found = re.search(r"\s++" if separator == " " else rf"(?<! ) *{re.escape(separator)} *", text.strip())
    return found[0] if found else None


def _items_of(value: Any) -> Iterable[Item]:
    if isinstance(value, dict) and (key := label_field(value)) is not None and isinstance(value[key], list):
        for raw in value[key]:
            yield from (Item(text_of(one), raw) for one in labels_in({key: [raw]}))
        return
    for raw in value if isinstance(value, list) else [value]:
        yield from (
            Item(text_of(one).rstrip(PADDING), raw)
            for one in (labels_in(raw) if isinstance(raw, list | dict) else [raw])
        )


def _with_items(value: Any, sample: Any, items: Sequence[Item], as_numbers: bool) -> Any:
    key = label_field(value) if isinstance(value, dict) else None
    if key is not None and isinstance(value[key], list):
        inner = sample.get(key) if isinstance(sample, dict) else None
        return value | {key: _with_items(value[key], inner, items, as_numbers)}
    example = next((item.raw for own in (value, sample) if own for item in _items_of(own)), None)

    def new(text: str) -> Any:
        tag = int(text) if as_numbers else text
        return {label_field(example): tag} if isinstance(example, dict) else [tag] if isinstance(example, list) else tag

    return [new(item.text) if item.raw is None else item.raw for item in items]
