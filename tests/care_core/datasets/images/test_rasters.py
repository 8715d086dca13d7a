import io

import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from pydicom.encaps import encapsulate

from care_core.datasets.images.decoding import check, decode
from care_core.datasets.images.encoding import from_array
from care_core.errors import UnreadableImageError

RAMP = np.linspace(0, 1, 256).reshape(16, 16)
LEVELS = np.arange(256).reshape(16, 16)


def tiff(values, **options):
    tifffile.imwrite(stream := io.BytesIO(), values, **options)
    return stream.getvalue()


def seen(data, **options):
    return np.asarray(decode(data, 8, **options)).astype(int)


def dicom(values, photometric="MONOCHROME2", syntax=None, encode=None, **elements):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID, dataset.SOPInstanceUID = pydicom.uid.SecondaryCaptureImageStorage, "1.2.3"
    dataset.set_pixel_data(values, photometric, 8 * values.itemsize)
    if syntax:
        dataset.file_meta.TransferSyntaxUID, dataset.PixelData = syntax, encapsulate([bytes(encode(values))])
    dataset.update(elements)
    dataset.save_as(stream := io.BytesIO(), enforce_file_format=True)
    return stream.getvalue()


@pytest.mark.parametrize(
    "encode",
    [
        tiff,
        lambda values: tiff(values, compression="lzw"),
        lambda values: tiff(values.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"),
        lambda values: tiff(np.dstack([values, np.full((16, 16), 65535, np.uint16)]), extrasamples=[2]),
        imagecodecs.png_encode,
    ],
)
def test_twelve_bit_colour_fills_the_range(encode):
    values = (4095 * np.dstack([RAMP, RAMP / 2, RAMP * 0])).round().astype(np.uint16)
    assert abs(seen(bytes(encode(values))) - np.dstack([LEVELS, LEVELS / 2, LEVELS * 0])).max() <= 1


@pytest.mark.parametrize(
    "values",
    [(RAMP * 25 - 30).astype("f4"), RAMP * 20 + 280, (LEVELS - 300).astype("i2"), (RAMP / 1025).astype("f4"), RAMP],
)
def test_measurements_keep_their_contrast(values):
    assert abs(seen(tiff(values))[..., 0] - LEVELS).max() <= 1


@pytest.mark.parametrize(("missing", "tags"), [(np.nan, []), (-9999, []), (-500, [(42113, "s", 0, "-500")])])
def test_what_was_not_measured_is_black(missing, tags):
    values = np.vstack([RAMP - 5, np.full((9, 16), missing)]).astype("f4")
    assert seen(tiff(values, extratags=tags))[..., 0].tolist() == [*LEVELS.tolist(), *[[0] * 16] * 9]


@pytest.mark.parametrize(
    "encode",
    [
        from_array,
        lambda values: from_array(values.transpose(2, 0, 1)),
        lambda values: tiff(values.transpose(2, 0, 1), photometric="minisblack", planarconfig="separate"),
        lambda values: tiff(values.transpose(2, 0, 1), metadata={"axes": "CYX"}),
        tiff,
    ],
)
def test_bands(encode):
    data = encode(np.broadcast_to(np.arange(10, 70, 10, np.uint16), (16, 20, 6)).copy())
    assert (check(data, 10**6).bands, check(data, 10**6, [1]).bands, decode(data, 8).size) == (6, 0, (20, 16))
    assert [seen(data, bands=bands)[0, 0].tolist() for bands in ([], [4, 3, 2], [6])] == [
        [55, 35, 15],
        [40, 30, 20],
        [60, 60, 60],
    ]
    with pytest.raises(UnreadableImageError, match="no band 7, only 6"):
        decode(data, 8, bands=[7])


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (None, None),
        (pydicom.uid.JPEGLosslessSV1, lambda values: imagecodecs.jpeg8_encode(values, lossless=True, bitspersample=16)),
        (pydicom.uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (pydicom.uid.JPEG2000Lossless, lambda values: imagecodecs.jpeg2k_encode(values, 0, codecformat="j2k")),
    ],
)
def test_dicom_is_seen_through_its_window(syntax, encode):
    stored = np.tile(np.array([0, 864, 1064, 1263, 3000], np.uint16), (8, 2))
    window = {"RescaleSlope": 1, "RescaleIntercept": -1024, "WindowCenter": [40, 500], "WindowWidth": [400, 2000]}
    assert seen(dicom(stored, syntax=syntax, encode=encode, **window))[0, :5, 0].tolist() == [0, 0, 128, 255, 255]


def test_dicom_without_a_window_inverted_and_in_colour():
    assert (seen(dicom((LEVELS * 4 + 100).astype(np.uint16), "MONOCHROME1"))[..., 0] == 255 - LEVELS).all()
    assert seen(dicom(np.full((8, 8, 3), (200, 0, 9), np.uint8), "RGB"))[0, 0].tolist() == [200, 0, 9]
    with pytest.raises(UnreadableImageError, match="DICOM"):
        decode(bytes(128) + b"DICM" + b"\xa0\xfe" * 50, 8)


@given(st.integers(0, 2), st.integers(0, 2**32 - 1))
def test_damage_gives_an_image_or_a_reason(kind, seed):
    values, random = np.dstack([LEVELS] * 3).astype(np.uint16), np.random.default_rng(seed)
    data = np.frombuffer(
        [tiff(values), dicom(values[..., 0].copy()), imagecodecs.png_encode(values)][kind], "u1"
    ).copy()
    data[random.integers(8, min(400, len(data)), 3)] = random.integers(0, 256, 3)
    try:
        assert decode(data.tobytes(), 8, max_pixels=10**6).mode == "RGB"
    except UnreadableImageError as error:
        assert str(error)
