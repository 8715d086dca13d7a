"""TIFF and PNG with more bits or bands than Pillow keeps."""

import io
import logging
import math
import struct
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from care_core.datasets.images.rasters import Bands, Raster, as_picture, from_bands, with_alpha
from care_core.errors import UnreadableImageError

TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
PNG = b"\x89PNG\r\n\x1a\n"
ORIENTATION = 274
MOST_BYTES = 2**31  # Of one image's samples.
_COLOURS = {0: 1, 1: 1, 2: 3, 3: 1, 5: 4, 6: 3, 8: 3}  # The samples that each photometric interpretation names.

logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # A damaged file is reported as skipped.


def deep_png(data: bytes) -> Raster | None:
    """Of 16-bit colour, Pillow keeps the top 8 bits, in which 12-bit data is nearly black."""
    if not data.startswith(PNG) or data[24:26] not in (b"\x10\2", b"\x10\4", b"\x10\6"):
        return None

    def show() -> Image.Image:
        import imagecodecs

        values = imagecodecs.png_decode(data)
        return as_picture(values) if values.shape[2] == 3 else with_alpha(values)

    width, height = struct.unpack(">II", data[16:24])
    return Raster("PNG", width, height, show)


def deep_tiff(data: bytes, bands: Bands) -> Raster | None:
    if not data.startswith(TIFF):
        return None
    import tifffile

    file = tifffile.TiffFile(io.BytesIO(data))
    page = file.pages.first
    source, axes = _planes(file, bands)
    sizes = dict(zip(axes, source.shape, strict=True))
    count, colours = sizes.get("S", 1), _COLOURS.get(page.photometric, 1) if source is page else 1
    has_alpha = source is page and count == colours + 1 and page.extrasamples in ((1,), (2,))
    is_plain = page.bitspersample in (1, 2, 4, 8) and page.sampleformat == 1 and count == colours + has_alpha
    if is_plain and source is page and not (bands and count > 1):
        return None
    chosen = bands if count > 1 else ()

    def show() -> Image.Image:
        if max(source.nbytes, math.prod(page.chunks) * source.dtype.itemsize) > MOST_BYTES:
            raise UnreadableImageError(f"its bands hold more than {MOST_BYTES} bytes. Cut it into tiles")
        first = source.asarray(maxworkers=1)[tuple(slice(None) if axis in "YXS" else 0 for axis in axes)]
        kept = [axis for axis in axes if axis in "YXS"]
        values = np.atleast_3d(first.transpose([kept.index(axis) for axis in "YXS" if axis in kept]))
        if has_alpha and not chosen:
            image = with_alpha(values)
        else:
            image = from_bands(values, chosen or ((1, 2, 3) if colours > 2 else ()), page.nodata)
        if page.photometric in (0, 5) and image.mode in ("L", "RGB"):  # Zero is white, or no ink.
            image = ImageOps.invert(image)
        image.getexif()[ORIENTATION] = int(page.tags.valueof(ORIENTATION, 1))
        return image

    is_open = not (chosen or has_alpha or colours > 2 or count in (1, 3))
    return Raster("TIFF", sizes["X"], sizes["Y"], show, count * is_open)


def _planes(file: Any, bands: Bands) -> tuple[Any, str]:
    """The first page, or the series of pages that are its bands, with the axes: Y down, X across and S for bands."""
    page = file.pages.first
    if page.samplesperpixel == 1 and file.pages.is_multipage:
        series = file.series[0]
        if "C" in series.axes:
            return series, series.axes.replace("C", "S")
        if len(series.shape) == 3 and series.shape[2] < min(series.shape[:2]) and "Q" in series.axes:
            return series, "YXS"  # An array that was saved without a word on its axes.
        if len(series.shape) == 3 and bands:
            return series, "SYX"
    return page, page.axes
