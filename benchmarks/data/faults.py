"""Faults to plant in a benchmark set."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageFilter

EDITS = ("resized", "recompressed", "cropped", "all three")
GOOD_QUALITY = 92


def edited(data: bytes, edit: str, random: np.random.Generator) -> bytes:
    """A copy at 50% to 90% of the size, at JPEG quality 40 to 80, or with 85% to 97% of each side."""
    image, quality = Image.open(io.BytesIO(data)).convert("RGB"), GOOD_QUALITY
    if edit in ("cropped", "all three"):
        kept = np.round(random.uniform(0.85, 0.97, 2) * image.size).astype(int)
        corner = random.integers(0, image.size - kept + 1)
        image = image.crop((*corner.tolist(), *(corner + kept).tolist()))
    if edit in ("resized", "all three"):
        image = image.resize(tuple(np.round(random.uniform(0.5, 0.9) * np.array(image.size)).astype(int)))
    if edit in ("recompressed", "all three"):
        quality = int(random.integers(40, 81))
    return _jpeg(image, quality)


def copies(files: Sequence[bytes], count: int, seed: int) -> tuple[np.ndarray, list[bytes]]:
    """The rows of `count` files, and a copy of each. The edits take turns."""
    random = np.random.default_rng(seed)
    sources = random.choice(len(files), count, replace=False)
    return sources, [edited(files[row], EDITS[turn % len(EDITS)], random) for turn, row in enumerate(sources)]


def spoilt(data: bytes, kind: str, random: np.random.Generator) -> bytes:
    """The image made `blank`, `tiny` (a tenth to a quarter of its size) or `blurred` (by 2% to 6% of its side)."""
    image = Image.open(io.BytesIO(data)).convert("RGB")
    if kind == "blank":
        image = Image.new("RGB", image.size, tuple(random.integers(256, size=3)))
    elif kind == "tiny":
        side = random.uniform(0.1, 0.25) * min(*image.size, 256)
        image = image.resize([round(side * length / min(image.size)) for length in image.size])
    else:
        image = image.filter(ImageFilter.GaussianBlur(random.uniform(0.02, 0.06) * min(image.size)))
    return _jpeg(image, GOOD_QUALITY)


def _jpeg(image: Image.Image, quality: int) -> bytes:
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=quality)
    return stream.getvalue()
