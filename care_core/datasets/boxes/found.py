"""What the reader of a format finds, in the terms of its files."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from care_core.datasets.contents import Unmatched, storable
from care_core.datasets.layout.listing import MAX_LABEL_LENGTH, NO_IMAGE
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import DamagedError, Document
from care_core.datasets.scanning.matching import Hints
from care_core.datasets.tables.base import PADDING, number_in, text_of
from care_core.errors import InputError, some
from care_core.schemas.resources import SPLITS, Split

Key = int | str  # Tells a label file's images apart, so that its writer finds one again.
Bounds = tuple[float, float, float, float]  # x and y of the top left corner, width and height.
Size = tuple[float, float]
_FARTHEST = 1e9
_THOUSANDS = re.compile(r"\s*[1-9],\d{3}\s*")


class Shape(NamedTuple):
    place: int  # Tells a label file's boxes apart, as a line's number does.
    id: str | None
    label: str | None
    bounds: Bounds
    verified: bool = False


@dataclass(slots=True)
class Record:
    """What one label file says of one image."""

    document: Document
    key: Key
    path: str
    shapes: list[Shape] = field(default_factory=list)
    size: Size | None = None  # Of the image that the boxes were drawn on, where the file says.
    whole: float | None = None  # What its width and height count as, where coordinates are not pixels: 1 or 100.
    split: Split | None = None
    group: str | None = None


@dataclass
class Found:
    context: Context
    records: list[Record] = field(default_factory=list)
    unmatched: list[Unmatched] = field(default_factory=list)
    forms: dict[str, dict[str, Any]] = field(default_factory=dict)  # For each file that is used, what its writer needs.
    names: dict[int, str] = field(default_factory=dict)  # Of the classes, where the files have their numbers.
    splits: dict[str, Split] = field(default_factory=dict)  # By image, where another file than its record says.

    def image(self, document: Document, name: str, row: int | None = None, split: Split | None = None) -> str | None:
        """The usable image that a label file names. Otherwise the name is listed as unmatched."""
        hints = Hints(self.context.hints(document).folder, split or document.split)
        matches = self.context.matcher.find(name, hints)
        if len(matches) == 1 and matches[0].path in self.context.scan.images:
            return matches[0].path
        several = f"several images have this name, such as {some((match.path for match in matches), 2)}"
        self.miss(document, name, several if matches[1:] else "its image was skipped" if matches else NO_IMAGE, row)
        return None

    def listed(self, document: Document, split: Split | None = None) -> Iterator[str]:
        """The images of a file that names one on each line."""
        for row, name in enumerate(self.context.text(document)[0].splitlines(), start=1):
            if name.strip() and (path := self.image(document, name, row, split)):
                yield path

    def list_split(self, document: Document, split: Split) -> None:
        """An image that two files list is kept in the held-out split."""
        for path in self.listed(document, split):
            self.splits[path] = max(split, self.splits.get(path, split), key=SPLITS.index)

    def miss(self, document: Document, name: str, reason: str, row: int | None = None) -> None:
        self.unmatched.append(Unmatched(storable(name[:4096]), storable(reason), document.path, row))


def number(value: object) -> float:
    """Raises `ValueError` for anything but a coordinate."""
    if isinstance(value, str) and "," in value and _THOUSANDS.fullmatch(value):
        raise ValueError(f"the comma in {value!r} could mark thousands or decimals. Write it with a point, or without")
    result = value if isinstance(value, float) else number_in(value)
    if result is None or not abs(result) < _FARTHEST:
        raise ValueError(f"{repr(value)[:50]} is not a coordinate")
    return result


def size_in(width: object, height: object) -> Size | None:
    """Tools write 0, or nothing, where they do not know it."""
    try:
        size = number(width), number(height)
    except ValueError:
        return None
    return size if min(size) >= 1 else None


def around(points: Sequence[float]) -> Bounds:
    """Of x, y, x, y and so on."""
    if not points or len(points) % 2:
        raise ValueError("its points are not pairs of x and y")
    xs, ys = points[::2], points[1::2]
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def rotated(bounds: Bounds, degrees: float, pivot: tuple[float, float]) -> Bounds:
    """The upright box around one that is turned clockwise."""
    if not degrees % 360:
        return bounds
    (x, y, width, height), cos, sin = bounds, math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    corners = [(across - pivot[0], down - pivot[1]) for across in (x, x + width) for down in (y, y + height)]
    return around([end for a, b in corners for end in (pivot[0] + a * cos - b * sin, pivot[1] + a * sin + b * cos)])


def ellipse(x: float, y: float, across: float, down: float, degrees: float) -> Bounds:
    """From its centre and its radii."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    across, down = math.hypot(across * cos, down * sin), math.hypot(across * sin, down * cos)
    return x - across, y - down, 2 * across, 2 * down


def around_runs(runs: Iterable[int], length: int) -> Bounds:
    """Of a mask whose rows have this length. Its runs are outside and inside in turn."""
    at, points = 0, list[float]()
    for order, run in enumerate(runs):
        if order % 2 and run > 0:
            (top, left), (bottom, right) = divmod(at, length), divmod(at + run - 1, length)
            points += (left, top, right + 1, top + 1) if top == bottom else (0, top, length, bottom + 1)
        at += run
    return around(points or (0, 0))


def class_in(value: object) -> str | None:
    if isinstance(value, dict | list) or len(text := text_of(value).rstrip(PADDING)) > MAX_LABEL_LENGTH:
        raise ValueError(f"its class is not a name of at most {MAX_LABEL_LENGTH} characters")
    return storable(text) if text.strip() else None


def damaged(document: Document, error: Exception) -> InputError:
    cause = error if isinstance(error, DamagedError) else f"it is not whole ({error!r})"
    return InputError(f"{document.path!r} cannot be read as labels: {cause}.")
