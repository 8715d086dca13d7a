"""What the audit needs of an image's pixels, as a short vector that is cached like a feature."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from care_core.datasets.images.picture import Picture

VERSION = 3  # Part of the cache's key: raise it when `measure` starts to give other values.
SIDE, COLOUR_SIDE = 32, 8  # Of the grey thumbnail, and of the two that hold its colour.
WORKING_SIDE = 128  # Larger images are measured at this size, at which encoders about see them.
GRAIN = 3  # In grey levels: the steps that rounding and JPEG's blocks leave in even a blurred image.

# Positions in the vector. Brightness runs from 0 to 255.
SHORT_SIDE, CONTRAST, SHARPNESS, BRIGHTNESS = range(4)
COLOUR, THUMBNAIL = slice(4, -(SIDE**2)), slice(-(SIDE**2), None)


def measure(picture: Picture) -> NDArray[np.float16]:
    short_side = min(*picture.size, 2**15)
    image = picture.at(WORKING_SIDE)
    image = image.resize((min(image.width, WORKING_SIDE), min(image.height, WORKING_SIDE)), Image.Resampling.BOX)
    grey = image.convert("F")
    thumbnail = np.asarray(grey.resize((SIDE, SIDE), Image.Resampling.BILINEAR)).ravel()
    colour = np.asarray(image.convert("YCbCr").resize((COLOUR_SIDE, COLOUR_SIDE), Image.Resampling.BILINEAR))[..., 1:]
    facts = short_side, _contrast(image), _sharpness(np.asarray(grey)), thumbnail.mean()
    # Half precision is finest near 0, so the thumbnail is kept less its mean.
    parts = np.array(facts), colour.transpose(2, 0, 1).ravel(), thumbnail - thumbnail.mean()
    return np.asarray(np.concatenate(parts), dtype=np.float16)


def _contrast(image: Image.Image) -> float:
    """The greatest standard deviation of a channel."""
    counts, levels = np.array(image.histogram(), float).reshape(-1, 256), np.arange(256.0)
    pixels = image.width * image.height
    return float(max(0, (counts @ levels**2 - (counts @ levels) ** 2 / pixels).max() / pixels) ** 0.5)


def _sharpness(grey: NDArray[np.float32]) -> float:
    """How abruptly the strongest edges start, whatever their contrast: about 1 over their width in pixels."""
    slopes, bends = (
        sum(float(np.square(np.square((abs(np.diff(grey, order, axis)) - floor).clip(min=0))).sum()) for axis in (0, 1))
        for order, floor in ((1, 0), (2, GRAIN))
    )
    return float((bends / slopes) ** 0.25) if slopes else 0
