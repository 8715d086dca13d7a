"""DICOM as a viewer shows it: rescaled, and through the file's own window."""

import contextlib
import io
import warnings
from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from care_core.datasets.images.rasters import Raster, as_picture, stretched
from care_core.errors import UnreadableImageError

DEFLATED = b"1.2.840.10008.1.2.1.99"
# pydicom's plugin interface. Its own plugins for these transfer syntaxes are under the GPL, or abort on damaged data.
DECODER_DEPENDENCIES = {f"1.2.840.10008.1.2.4.{number}": ("imagecodecs",) for number in (51, 57, 70, 80, 81)}

warnings.filterwarnings("ignore", module="pydicom")  # Few files keep to the standard.


def is_dicom(head: bytes) -> bool:
    return head[128:132] == b"DICM"


def dicom(data: bytes) -> Raster | None:
    if not is_dicom(data):
        return None
    if DEFLATED in data[:1024]:  # pydicom would inflate it without a limit.
        raise UnreadableImageError("a deflated DICOM file: save it in another transfer syntax")
    try:
        dataset = _pydicom().dcmread(io.BytesIO(data))
        return Raster("DICOM", int(dataset.Columns), int(dataset.Rows), lambda: _show(dataset))
    except Exception:
        raise UnreadableImageError("a DICOM file that is damaged, or holds no image") from None


def _show(dataset: Any) -> Image.Image:
    from pydicom import pixels

    values = pixels.pixel_array(dataset, index=0)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return as_picture(pixels.apply_color_lut(values, dataset))
    if values.ndim == 3:
        return as_picture(values)
    if dataset.get("ModalityLUTSequence"):
        values = pixels.apply_modality_lut(values, dataset)
    else:
        values = values * _number(dataset, "RescaleSlope", 1) + _number(dataset, "RescaleIntercept", 0)
    centre, width = _number(dataset, "WindowCenter", 0), _number(dataset, "WindowWidth", 0)
    if width > 1:  # PS3.3, C.11.2.1.2
        black, white = centre - width / 2, centre + width / 2 - 1
    else:
        if dataset.get("VOILUTSequence"):
            values = pixels.apply_voi(values.round().astype(np.int64), dataset)
        black, white = float(values.min()), float(values.max())
    levels = stretched(values, black, white if white > black else black + 1)
    return as_picture(~levels if dataset.PhotometricInterpretation == "MONOCHROME1" else levels)


def _number(dataset: Any, keyword: str, default: float) -> float:
    """The first such value. A file of many frames keeps them in its functional groups."""
    groups = (dataset.get(f"{kind}FunctionalGroupsSequence") for kind in ("Shared", "PerFrame"))
    nested = (element for group in groups if group for element in group[0].iterall())
    for element in (dataset[keyword],) if keyword in dataset else nested:
        if element.keyword == keyword and element.VM:
            return float(element.value[0] if element.VM > 1 else element.value)
    return float(default)


@cache
def _pydicom() -> Any:
    import pydicom
    from pydicom.pixels import get_decoder

    for syntax in DECODER_DEPENDENCIES:
        with contextlib.suppress(ValueError):  # Another thread came first.
            get_decoder(syntax).add_plugin("imagecodecs", (__name__, "decode_frame"))
    return pydicom


def is_available(syntax: str) -> bool:
    return syntax in DECODER_DEPENDENCIES


def decode_frame(frame: bytes, runner: Any) -> bytearray:
    """Lossless and 12-bit JPEG, and JPEG-LS. The buffer keeps a frame from being larger than the file declares."""
    import imagecodecs

    buffer: Any = bytearray(runner.rows * runner.columns * runner.samples_per_pixel * runner.bits_allocated // 8)
    if runner.transfer_syntax.endswith((".80", ".81")):
        values = imagecodecs.jpegls_decode(frame, out=buffer)
    else:
        space = "RGB" if runner.samples_per_pixel == 3 else None  # No conversion: pydicom makes it.
        values = imagecodecs.jpeg8_decode(frame, colorspace=space, outcolorspace=space, out=buffer)
    runner.set_option("planar_configuration", 0)
    return bytearray(values.astype(f"<u{runner.bits_allocated // 8}").tobytes())
