"""A box in an image."""

import hashlib
import struct
from typing import NamedTuple

CROP_VERSION = 1  # Part of a box's digest: raise it when `Crop` starts to give other pixels.


class Box(NamedTuple):
    """In pixels of the upright image, from its top left corner. It may be empty, or lie outside the image."""

    id: str  # As its label file has it, or else its place among the image's boxes, from 1. Unique in its image.
    x: float
    y: float
    width: float
    height: float
    image_width: int
    image_height: int
    image_digest: bytes

    @property
    def digest(self) -> bytes:
        """Of what it shows. It stands in for a file's digest, in the feature cache and between versions."""
        place = struct.pack("<B4d", CROP_VERSION, *(round(value, 2) + 0.0 for value in self[1:5]))
        return hashlib.sha256(self.image_digest + place).digest()
