"""Arrays of any depth and any number of bands, as pictures."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from care_core.errors import UnreadableImageError

Bands = Sequence[int]  # Counted from 1: one for grey, or three for red, green and blue. None at all is the default.
NO_DATA = (-9999, -32768, float(np.finfo(np.float32).min))  # What maps hold where nothing was measured.


class Raster(NamedTuple):
    """An image file that Pillow cannot show, still unread."""

    format: str
    width: int
    height: int
    show: Callable[[], Image.Image]
    bands: int = 0  # Their number, where the file does not say which are colours and none were chosen.

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height


def as_picture(values: NDArray[Any], no_data: float | None = None) -> Image.Image:
    """From [H, W], or [H, W, K] with 1 to 4 channels as Pillow orders them."""
    if values.dtype != np.uint8:
        values = _eight_bit(values, no_data)
    return Image.fromarray(values[..., 0] if values.shape[2:] == (1,) else values)


def with_alpha(values: NDArray[Any]) -> Image.Image:
    """From [H, W, 2 or 4]. The last channel has a scale of its own, since it is full wherever the image is opaque."""
    image = as_picture(values[..., :-1])
    image.putalpha(as_picture(values[..., -1]))
    return image


def from_bands(values: NDArray[Any], bands: Bands, no_data: float | None = None) -> Image.Image:
    """From [H, W, K]. Unless `bands` choose, none is lost: blue, green and red each show a third of them."""
    count = values.shape[2]
    if bands and max(bands) > count:
        raise UnreadableImageError(f"it has no band {max(bands)}, only {count}")
    if bands or count in (1, 3):
        return as_picture(values[..., [band - 1 for band in bands]] if bands else values, no_data)
    thirds = reversed(np.array_split(np.arange(count), 3)) if count > 2 else ([1], [0, 1], [0])
    scaled = values if values.dtype == np.uint8 else _eight_bit(values, no_data)
    means = [scaled[..., third].mean(2, dtype=np.float32) for third in thirds]
    return as_picture(np.stack(means, 2).round().astype(np.uint8))


def stretched(values: NDArray[Any], black: float, white: float) -> NDArray[np.uint8]:
    levels = values.astype(np.float32)
    levels -= black
    levels *= 255 / (white - black)
    return np.nan_to_num(levels, copy=False).clip(0, 255, out=levels).round(out=levels).astype(np.uint8)


def _eight_bit(values: NDArray[Any], no_data: float | None) -> NDArray[np.uint8]:
    """Sensors seldom fill their range. Counts and shares keep their zero, and other measurements have none."""
    if values.dtype.kind == "b":
        return values.astype(np.uint8) * np.uint8(255)
    missing = ~np.isfinite(values)
    if values.dtype.kind != "u" or no_data:
        missing |= np.isin(values, [*NO_DATA, *filter(None, [no_data])])
    measured = values[~missing] if missing.any() else values
    least, peak = (float(measured.min()), float(measured.max())) if measured.size else (0, 0)
    if least >= 0 and values.dtype.kind != "f":
        black, white = 0.0, float(max(255, 2 ** int(peak).bit_length() - 1))
    elif least >= 0 and peak <= 1:
        black, white = 0, min(1, 2.0 ** int(np.frexp(peak)[1]))
    else:
        black, white = (least, peak) if least < peak else (least - abs(least), least + abs(least))
    levels = stretched(values, black, white)
    levels[missing] = 0
    return levels
