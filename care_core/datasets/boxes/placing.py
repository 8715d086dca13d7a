"""From a label file's coordinates to pixels of the upright image."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal

from care_core.datasets.boxes.found import Bounds, Record, Size
from care_core.datasets.images.decoding import Extent
from care_core.errors import InputError

# For each EXIF orientation: whether stored rows become columns, and then whether x and y run backwards.
_TURNS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}
_SLACK = 1.02  # Resizing rounds each side, and boxes overshoot a little.
View = Literal["upright", "stored"]


def _has_shape(size: Size, width: float, height: float) -> bool:
    return 1 / _SLACK < size[0] * height / (size[1] * width) < _SLACK


def _is_sideways(size: Size | None, extent: Extent) -> bool:
    return bool(size and _has_shape(size, extent.height, extent.width) and not _has_shape(size, *extent[:2]))


def _fits(record: Record, size: Size) -> bool:
    ends = ((x + width, y + height) for x, y, width, height in (shape.bounds for shape in record.shapes))
    return all(right <= size[0] * _SLACK + 1 and bottom <= size[1] * _SLACK + 1 for right, bottom in ends)


def _view(record: Record, extent: Extent) -> View | None:
    """Which the boxes were drawn on, where the declared size shows it."""
    if record.size and _TURNS[extent.orientation][0] and not _has_shape(extent[:2], 1, 1):
        return "stored" if _is_sideways(record.size, extent) else "upright"
    return None


class Placer:
    """A tool either follows EXIF or does not, so images whose size shows neither go with those whose size does."""

    def __init__(self, records: Sequence[Record], extent_of: Callable[[str], Extent]) -> None:
        views = Counter(_view(record, extent_of(record.path)) for record in records)
        self._usual: View = "stored" if views["stored"] > views["upright"] else "upright"
        self.turned = self.resized = 0
        in_pixels = [record for record in records if record.shapes and not record.whole]
        tiny = [record for record in in_pixels if all(0 < max(shape.bounds) <= _SLACK for shape in record.shapes)]
        if 2 * len(tiny) > len(in_pixels):
            raise InputError(
                f"The boxes in {tiny[0].document.path!r} seem to be fractions of their images, and are read as pixels. "
                "Multiply them by the width and the height, or give a table with box_units=fractions."
            )

    def __call__(self, record: Record, extent: Extent) -> list[Bounds]:
        """Raises `ValueError`, with the reason, where the image is no longer the one that was labelled."""
        is_stored = (_view(record, extent) or self._usual) == "stored"
        swaps, mirrors, flips = _TURNS[extent.orientation if is_stored else 1]
        seen: Size = (extent.height, extent.width) if swaps else extent[:2]
        drawn = record.size or seen
        if not swaps and _is_sideways(record.size, extent):
            if record.whole or not _fits(record, seen):
                raise ValueError(f"it was labelled at {drawn[0]:g} by {drawn[1]:g} pixels, and has been turned since")
            drawn = seen  # The tool wrote the height for the width.
        elif drawn != seen and not record.whole and not _fits(record, drawn) and _fits(record, seen):
            drawn = seen  # The boxes show that the declared size is wrong.
        self.turned += swaps or mirrors or flips
        self.resized += drawn != seen and not record.whole
        across, down = (actual / (record.whole or side) for actual, side in zip(seen, drawn, strict=True))
        if (across, down, swaps, mirrors, flips) == (1, 1, False, False, False):
            return [shape.bounds for shape in record.shapes]
        placed = []
        for x, y, width, height in (shape.bounds for shape in record.shapes):
            x, y, width, height = x * across, y * down, width * across, height * down
            if swaps:
                x, y, width, height = y, x, height, width
            x, y = extent.width - x - width if mirrors else x, extent.height - y - height if flips else y
            placed.append((x, y, width, height))
        return placed

    def notes(self) -> list[str]:
        turned = (
            f"The boxes of {self.turned:,} images were drawn without their EXIF rotation, and are turned with them."
        )
        resized = f"{self.resized:,} images are not of the size that their labels state. Their boxes are scaled to fit."
        return [turned] * bool(self.turned) + [resized] * bool(self.resized)
