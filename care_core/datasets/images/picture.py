"""What several encoders look at: an image file, or a box in one. It is decoded once for all of them."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property

from PIL import Image

from care_core.datasets.images.box import Box
from care_core.datasets.images.decoding import decode, header
from care_core.datasets.images.rasters import Bands
from care_core.parallel import cores

CONTEXT = 0.1  # Of a box's width and height, shown on each side of it.
FULL_SIZE = 2**16  # A side that no JPEG reaches, so that `decode` reduces none.


class Picture:
    def __init__(self, data: bytes, bands: Bands = ()) -> None:
        self._data, self._bands = data, bands
        self._decoded: dict[tuple[int, int], Image.Image] = {}

    @property
    def size(self) -> tuple[int, int]:
        return self._size

    @cached_property
    def _size(self) -> tuple[int, int]:
        return header(self._data).size

    def at(self, side: int) -> Image.Image:
        """What `decode` gives."""
        size = self.size
        if min(size) >= 2 * side and isinstance(unread := header(self._data), Image.Image):  # Else none is reduced.
            unread.draft("RGB", (side, side))
            size = unread.size
        if size not in self._decoded:
            self._decoded[size] = decode(self._data, side, bands=self._bands)
        return self._decoded[size]


class Crop(Picture):
    """A box with some context. An empty one, or one outside its image, shows the pixel that is nearest to it."""

    def __init__(self, image: Image.Image, x: float, y: float, width: float, height: float) -> None:
        """`image` is upright, and at its full size."""
        (left, right), (top, bottom) = _span(x, width, image.width), _span(y, height, image.height)
        self._pixels = image.crop((left, top, right, bottom))

    @property
    def size(self) -> tuple[int, int]:
        return self._pixels.size

    def at(self, side: int) -> Image.Image:
        """Reduced by a whole factor that keeps both sides at twice `side` or more, as a JPEG's draft is."""
        factor = min(self.size) // (2 * side)
        return self._pixels.reduce(factor) if factor > 1 else self._pixels


def _span(start: float, length: float, limit: int) -> tuple[int, int]:
    low = min(max(round(start - CONTEXT * length), 0), limit - 1)
    return low, min(max(round(start + (1 + CONTEXT) * length), low + 1), limit)


class Cropper:
    """Cuts out some boxes, from any thread. An image is decoded for the first of its boxes, and kept until the last."""

    def __init__(self, boxes: Iterable[Box], bands: Bands = ()) -> None:
        self._left, self._bands = Counter(box.image_digest for box in boxes), bands
        self._open: dict[bytes, tuple[threading.Lock, list[Image.Image]]] = {}
        self._lock = threading.Lock()

    def __call__(self, box: Box, read: Callable[[], bytes]) -> Crop:
        """`read` gives the image's file."""
        with self._lock:
            turn, decoded = self._open.pop(box.image_digest, (threading.Lock(), []))
            self._left[box.image_digest] -= 1
            if self._left[box.image_digest] > 0:
                self._open[box.image_digest] = turn, decoded
            if len(self._open) > 4 * cores():  # Boxes whose features are cached are never asked for.
                del self._open[next(iter(self._open))]
        with turn:
            if not decoded:
                decoded.append(decode(read(), FULL_SIZE, bands=self._bands))
        return Crop(decoded[0], *box[1:5])
