"""Which of a table's columns hold a box, and what their numbers mean."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from care_core.datasets.boxes.formats.table_rows import opened
from care_core.datasets.boxes.found import Bounds, Size, number
from care_core.datasets.layout.columns import column_named
from care_core.datasets.scanning.documents import Document
from care_core.datasets.tables.base import Table, text_of
from care_core.datasets.tables.headings import plain
from care_core.errors import InputError, some
from care_core.schemas.reading import ReadOptions

WHOLES = {"pixels": None, "fractions": 1, "percent": 100}
# A heading that may be one of those below, at the start of a text file.
MENTIONED = re.compile(
    rb"(?i)box|[xy][ _.-]?(min|max|[012c]\b|cent)|\b(c[xy]|cent\w+[xy]|left|x)\b|_x\b|rectanglelabels"
)
_FORMATS = ("xywh", "xyxy", "cxcywh", "yxyx")
_PREFIX = re.compile(r"\A(b?box|boundingbox|bb|roi|rect)|(norm(ali[sz]ed)?|px)\Z")
_WHOLE_BOX = re.compile(r"(b?box|boundingbox)(es)?(?P<format>xyxy|xywh|cxcywh|yxyx)?")
_W, _H = "w|width", "h|height"
# The headings of the four numbers, and the formats that they may be in.
_HEADINGS = (
    (("xmin|minx|xtl", "ymin|miny|ytl", "xmax|maxx|xbr", "ymax|maxy|ybr"), ("xyxy",)),
    (("x1", "y1", "x2", "y2"), ("xyxy",)),
    (("x0", "y0", "x1", "y1"), ("xyxy",)),
    (("left", "top", "right", "bottom"), ("xyxy",)),
    (("xcent(er|re)|cent(er|re)x|cx|xc", "ycent(er|re)|cent(er|re)y|cy|yc", _W, _H), ("cxcywh",)),
    (("xmin|minx|left|x1|x0", "ymin|miny|top|y1|y0", _W, _H), ("xywh",)),
    (("x", "y", _W, _H), ("xywh", "cxcywh")),
)
_SLACK = 0.02  # Of the image's side, by which boxes overshoot it.
_MOST_MISFITS = 0.05
_LEAST_TELLING = 10  # Boxes.


class Coordinates(NamedTuple):
    columns: list[int]  # Four, or one.
    formats: Sequence[str]  # Those that the headings leave open.


def _own(heading: str) -> str:
    return plain(heading.rpartition(".")[2])


def _headed(pattern: str, table: Table, like: str | None = None) -> list[int]:
    """Beside `bbox_x`, `bbox_width` is the box's. Beside `x`, `w` is, where `width` is there too."""
    own = [at for at, name in enumerate(table.columns) if re.fullmatch(pattern, _PREFIX.sub("", _own(name)))]

    def family(heading: str) -> tuple[str, bool]:
        return heading.rpartition(".")[0], _PREFIX.sub("", _own(heading)) == _own(heading)

    own = [at for at in own if like and family(table.columns[at]) == family(like)] or own
    return [at for at in own if like and len(_own(table.columns[at])) == 1] or own


def find(table: Table, document: Document, options: ReadOptions) -> Coordinates | None:
    sets = []
    for patterns, formats in _HEADINGS:
        for first in _headed(patterns[0], table):
            rest = [_headed(pattern, table, table.columns[first]) for pattern in patterns[1:]]
            is_create_ml = table.columns[first].endswith("coordinates.x")
            sets += [Coordinates([first, *(one[0] for one in rest)], formats[is_create_ml:])] if all(rest) else []
    if options.box_columns:
        if len(options.box_columns) not in (1, 4):
            raise InputError("box_columns: give the four columns with a box's numbers, or the one that has them all.")
        given = [at for name in options.box_columns if (at := column_named(table, name)) is not None]
        if len(given) < len(options.box_columns):
            return None
        if known := next((one for one in sets if {*one.columns} == {*given} and not options.box_format), None):
            return known
        return Coordinates(given, _FORMATS)
    if len(rivals := [one for one in sets if one.formats == sets[0].formats and one.columns != sets[0].columns]):
        names = some(table.columns[one.columns[0]] for one in (sets[0], *rivals))
        raise InputError(f"In {document.path!r}, {names} could each start a box. Give its columns as box_columns.")
    whole = {at: found for at, name in enumerate(table.columns) if (found := _WHOLE_BOX.fullmatch(_own(name)))}
    if sets or len(whole) < 2:
        lone = (Coordinates([at], [found["format"]] if found["format"] else _FORMATS) for at, found in whole.items())
        return next(iter(sets), None) or next(lone, None)
    names = some(table.columns[at] for at in whole)
    raise InputError(f"In {document.path!r}, {names} could each hold the boxes. Give one as box_columns.")


def size_columns(table: Table, taken: Sequence[int]) -> list[int]:
    """Those that may hold the size of the image."""
    for prefix in ("(image|img|im|original)", ""):
        found = [[at for at in _headed(f"{prefix}({side})", table) if at not in taken] for side in (_W, _H)]
        if all(found):
            return [own[0] for own in found]
    return []


def numbers_in(cells: Sequence[Any]) -> Bounds | None:
    """As they are written. None for a row that only names an image. Raises `ValueError`."""
    if len(cells) == 1:
        cell = opened(cells[0])
        cells = cell if isinstance(cell, list | tuple) else re.findall(r"[^\s,;()\[\]]+", text_of(cell))
    if all(text_of(cell).strip().lower() in ("", "nan", "na", "null", "none") for cell in cells):
        return None
    if len(cells) != 4:
        raise ValueError(f"it has {len(cells)} numbers")
    first, second, third, fourth = map(number, cells)
    return first, second, third, fourth


def bounds(numbers: Bounds, box_format: str) -> Bounds:
    a, b, c, d = numbers
    match box_format:
        case "xyxy":
            return a, b, c - a, d - b
        case "yxyx":
            return b, a, d - b, c - a
        case "cxcywh":
            return a - c / 2, b - d / 2, c, d
    return numbers


def units(boxes: Sequence[tuple[Bounds, Size]], document: Document) -> str:
    """`boxes` are each one's numbers, and the size of its image."""
    most = (1 - _MOST_MISFITS) * len(boxes)
    if sum(max(numbers) <= 1 + _SLACK for numbers, _ in boxes) >= most:
        return "fractions"
    in_corner = sum(max(numbers) <= 100 * (1 + _SLACK) and max(size) >= 200 for numbers, size in boxes)
    if len(boxes) >= _LEAST_TELLING and in_corner == len(boxes):
        raise InputError(
            f"In {document.path!r}, no coordinate is above 100, so they may be percent. Give box_units=percent or "
            "box_units=pixels."
        )
    return "pixels"


def box_format(boxes: Sequence[tuple[Bounds, Size]], formats: Sequence[str], unit: str, document: Document) -> str:
    """The one in which the boxes lie inside their images."""
    whole = WHOLES[unit]

    def fits(box: Bounds, size: Size) -> bool:
        spans = zip(box[:2], box[2:], (whole, whole) if whole else size, strict=True)
        return all(
            length >= 0 and -_SLACK <= start / side <= (start + length) / side <= 1 + _SLACK
            for start, length, side in spans
        )

    misfits = {name: sum(not fits(bounds(numbers, name), size) for numbers, size in boxes) for name in formats}
    best, allowed = min(formats, key=misfits.__getitem__), _MOST_MISFITS * len(boxes)
    rivals = [name for name in formats if misfits[name] <= 2 * misfits[best] + allowed]
    is_usual = len(formats) == 2 and best == "xywh" and unit != "fractions"  # Under the headings x, y, width, height.
    if len(formats) == 1 or not boxes or is_usual or (rivals == [best] and misfits[best] <= allowed):
        return best
    raise InputError(
        f"In {document.path!r}, the numbers of a box, such as {list(boxes[0][0])}, could be "
        f"{' or '.join(rivals if rivals[1:] else formats)}. Say which with box_format."
    )


def is_of_box(heading: str) -> bool:
    """Whether a column is about where a box lies, and so is not its class."""
    patterns = (pattern for patterns, _ in _HEADINGS for pattern in (*patterns, "area"))
    is_side = any(re.fullmatch(pattern, _PREFIX.sub("", _own(heading))) for pattern in patterns)
    return is_side or bool(_WHOLE_BOX.fullmatch(_own(heading)))
