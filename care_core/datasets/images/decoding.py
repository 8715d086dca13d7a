"""Decoding an image as a viewer shows it."""

import contextlib
import io
import re
import warnings
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile
from pillow_heif import register_heif_opener

from care_core.datasets.images.dicom import dicom, is_dicom
from care_core.datasets.images.rasters import Bands, Raster, as_picture
from care_core.datasets.images.tiff import deep_png, deep_tiff
from care_core.errors import UnreadableImageError

# Part of every cached feature's key: raise it when `decode` starts to give other pixels.
DECODER_VERSION = 2
# Pillow knows more formats, but some of them (EPS) run outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF", "PPM", "JPEG2000")
# File name endings, of those formats and of others that tables may name.
SUFFIXES = frozenset("jpg jpeg jpe jfif png webp tif tiff bmp gif avif heic heif ppm pgm pbm jp2 j2k dcm dicom".split())  # noqa: SIM905
# In a JPEG's scan, any marker but a restart ends the pixels.
MARKER, END_OF_IMAGE = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]"), b"\xff\xd9"
NOT_AN_IMAGE = "not an image in a supported format"
LEAST_EMPTIED = 2**14  # Bytes. A smaller file is decoded sooner than its header is read twice.

register_heif_opener()
warnings.filterwarnings("ignore", module=r"PIL\.TiffImagePlugin")  # Broken EXIF is no news to a user.


class Extent(NamedTuple):
    """The size of an image as a viewer shows it, and the EXIF orientation by which it is turned for that."""

    width: int
    height: int
    orientation: int


class Checked(NamedTuple):
    extent: Extent
    bands: int  # `Raster.bands`, which is 0 for most images.


def is_image(head: bytes) -> bool:
    """Whether a file's first bytes are the signature of a supported format."""
    Image.init()
    tests = (Image.OPEN[name][1] for name in FORMATS if name in Image.OPEN)
    return is_dicom(head) or any(accepts and accepts(head[:16]) for accepts in tests)


def without_suffix(name: str) -> str:
    """The name without its ending, if that is an image's."""
    stem, dot, suffix = name.rpartition(".")
    return stem if dot and suffix.lower() in SUFFIXES else name


def header(data: bytes, bands: Bands = ()) -> Image.Image | Raster:
    """The image unread, for its format and its size."""
    return dicom(data) or deep_tiff(data, bands) or deep_png(data) or Image.open(io.BytesIO(data), formats=FORMATS)


def decode(data: bytes, side: int, max_pixels: int | None = None, bands: Bands = ()) -> Image.Image:
    """An upright RGB image. A large JPEG is decoded at a reduced scale that keeps both sides at `side` or more."""
    return _decode(data, side, max_pixels, bands)[0]


def check(data: bytes, max_pixels: int, bands: Bands = ()) -> Checked:
    """Raises where `decode` would, in a fraction of its time."""
    return _decode(_emptied(data), 1, max_pixels, bands)[1]


def _decode(data: bytes, side: int, max_pixels: int | None, bands: Bands) -> tuple[Image.Image, Checked]:
    if not data:
        raise UnreadableImageError("the file is empty")
    try:
        unread = header(data, bands)
        if max_pixels and (width := unread.width) * (height := unread.height) > max_pixels:
            raise UnreadableImageError(f"{width} by {height} pixels is past CARE_MAX_PIXELS ({max_pixels})")
        image, open_bands = (unread.show(), unread.bands) if isinstance(unread, Raster) else (unread, 0)
        size, orientation = image.size, 1
        image.draft("RGB", (side, side))
        image.load()
        with contextlib.suppress(Exception):  # Broken EXIF on a good image: show it as stored.
            if (stated := image.getexif().get(ExifTags.Base.Orientation, 1)) in range(2, 9):
                orientation = int(stated)
            ImageOps.exif_transpose(image, in_place=True)
        extent = Extent(*(size if orientation < 5 else size[::-1]), orientation)
        return to_rgb(image), Checked(extent, open_bands)
    except UnreadableImageError:
        raise
    except UnidentifiedImageError:
        raise UnreadableImageError(NOT_AN_IMAGE) from None
    except Exception as error:  # Decoders raise many types on damaged data.
        kind = "DICOM image" if is_dicom(data) else "image"
        raise UnreadableImageError(f"the {kind} is damaged or cut short ({' '.join(str(error).split())})") from None


def _emptied(data: bytes) -> bytes:
    """A JPEG of one whole scan, less that scan's coded pixels. libjpeg refuses none, yet they take nearly all its time.

    Any other file is returned as it is.
    """
    if len(data) < LEAST_EMPTIED:
        return data
    try:
        JpegImageFile(stream := io.BytesIO(data))  # Reads up to the first scan's pixels.
    except Exception:
        return data
    marker = MARKER.search(data, stream.tell())
    return data[: stream.tell()] + END_OF_IMAGE if marker and marker[0] == END_OF_IMAGE else data


def to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # `convert` clips deep images to white.
        image = as_picture(np.asarray(image))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
