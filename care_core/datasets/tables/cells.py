"""The label in a cell, which may be wrapped in a list or an object, or be followed by its box."""

import ast
import json
import re
from typing import Any

from care_core.datasets.tables import headings
from care_core.datasets.tables.brackets import bracketed, unquoted

_MOST_PARSED = 10_000
_LIST = re.compile(r"""\[(['"]|\]|\d+,)""")
_OBJECT = re.compile(r"""\[?\{\s*['"]""")
_BOX = re.compile(r"(?<!\S)([^\W\d]\S*+)((?: +-?[\d.]++){4})(?!\S)")  # `cat 10 20 90 80`


def labels_in(cell: Any, typed: bool = True) -> list[Any]:
    """pandas writes a list as Python, and Label Studio writes several choices as JSON. An object that has no field
    for a label is returned as it is.
    """
    if isinstance(cell, str):
        if not typed and (listed := bracketed(cell)) and listed.gap and listed.gap.isspace() and not listed.is_bare:
            return list(map(unquoted, listed.items))  # NumPy's `['cat' 'dog']`, which Python would join.
        if _OBJECT.match(cell) or (not typed and _LIST.match(cell)):
            return labels_in(value) if (value := _parsed(cell)) is not None else [cell]
        return [found[0] for found in _BOX.findall(cell)] if _holds_boxes(cell) else [cell]
    if isinstance(cell, dict):
        if (key := label_field(cell)) == "taxonomy":
            return [path[-1] for path in cell[key] or [] if isinstance(path, list) and path]
        return [cell] if key is None else labels_in(cell[key])
    if isinstance(cell, list):
        return [label for item in cell for label in labels_in(item)]
    return [] if cell is None or cell != cell else [cell]


def with_label(cell: Any, label: Any) -> Any:
    """The cell with another label, or with none, in its own form."""
    if isinstance(cell, list):
        return [] if label is None else [with_label(cell[0] if cell else None, label)]
    if label is None:
        return None
    if isinstance(cell, dict) and (key := label_field(cell)) is not None:
        return cell | {key: [[label]] if key == "taxonomy" else with_label(cell[key], label)}
    if (value := object_in(cell)) is not cell:
        return written_like(cell, with_label(value, label))
    if isinstance(cell, str) and _holds_boxes(cell):
        return _BOX.sub(lambda found: f"{label}{found[2]}", cell)
    return label


def object_in(cell: Any) -> Any:
    """The object or the list of objects that a text spells, or else the cell."""
    value = _parsed(cell) if isinstance(cell, str) and _OBJECT.match(cell) else None
    return cell if value is None else value


def written_like(cell: Any, value: Any) -> Any:
    """Undoes `object_in`."""
    if not isinstance(cell, str):
        return value
    return repr(value) if cell.lstrip("[{ ").startswith("'") else json.dumps(value, ensure_ascii=False)


def _parsed(text: str) -> list[Any] | dict[Any, Any] | None:
    for parse in (json.loads, ast.literal_eval):
        try:
            return value if isinstance(value := parse(text[:_MOST_PARSED]), list | dict) else None
        except ValueError, SyntaxError, TypeError, MemoryError, RecursionError:
            continue
    return None


def _holds_boxes(text: str) -> bool:
    return text.count(" ") >= 4 and not _BOX.sub("", text).strip() and bool(text.strip())


def label_field(cell: dict[Any, Any]) -> Any:
    named = [key for key in cell if key in ("choices", "taxonomy") or headings.is_label(f"label.{key}")]
    texts = [key for key in named if not isinstance(cell[key], int)] or named
    return next(iter(cell if len(cell) == 1 else texts if len(texts) == 1 else ()), None)
