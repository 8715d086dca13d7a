"""Images that come as arrays or objects, as files that lose nothing."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

LEAST_SIDE = 5  # An array with a shorter side is taken for a table, or for the channels of one image.


def channels_last(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The order of an image's axes that puts its channels last. They are fewer than its rows and its columns."""
    return (1, 2, 0) if len(shape) == 3 and shape[0] < min(shape[1:]) and shape[2] > 4 else tuple(range(len(shape)))


def is_image_shape(shape: tuple[int, ...]) -> bool:
    return (
        len(shape) in (2, 3) and min(shape) > 0 and min(shape[axis] for axis in channels_last(shape)[:2]) >= LEAST_SIDE
    )


def array_suffix(shape: tuple[int, ...], dtype: np.dtype[Any]) -> str:
    is_plain = len(shape) == 2 or shape[channels_last(shape)[2]] in (1, 3, 4)
    return ".png" if dtype == np.uint8 and is_plain else ".tif"


def from_array(values: NDArray[Any]) -> bytes:
    """A file of the kind that `array_suffix` names, from [H, W], [H, W, K] or [K, H, W]."""
    suffix, values = array_suffix(values.shape, values.dtype), values.transpose(channels_last(values.shape))
    values = values[..., 0] if values.shape[2:] == (1,) else values
    if suffix == ".png":
        return from_pillow(Image.fromarray(values))[1]
    import tifffile

    colours, stream = "rgb" if values.shape[2:] == (3,) else "minisblack", io.BytesIO()
    values = values.astype(np.uint8) * np.uint8(255) if values.dtype == bool else values
    tifffile.imwrite(stream, values, photometric=colours, planarconfig="contig" if values.ndim == 3 else None)
    return stream.getvalue()


def from_pillow(image: Image.Image) -> tuple[str, bytes]:
    """The file's ending, and its bytes."""
    stream = io.BytesIO()
    if image.mode in ("1", "L", "LA", "P", "RGB", "RGBA"):
        image.save(stream, "PNG", compress_level=1, exif=image.getexif())
        return ".png", stream.getvalue()
    (image if image.mode.startswith(("I", "F")) else image.convert("RGB")).save(stream, "TIFF")
    return ".tif", stream.getvalue()
