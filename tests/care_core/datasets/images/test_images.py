import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from benchmarks.harness.samples import encoded, picture
from care_core.datasets.images.decoding import check, decode
from care_core.errors import UnreadableImageError


def centre(data):
    image = decode(data, 8)
    assert image.mode == "RGB"
    return image.getpixel((image.width // 2, image.height // 2))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF"])
def test_formats(kind):
    assert centre(encoded(Image.new("RGB", (32, 32), (200, 40, 40)), kind)) == pytest.approx((200, 40, 40), abs=6)


@pytest.mark.parametrize(
    ("mode", "value", "kind", "seen"),
    [
        ("CMYK", (0, 255, 255, 0), "JPEG", (255, 0, 0)),
        ("L", 90, "PNG", (90, 90, 90)),
        ("1", 1, "PNG", (255, 255, 255)),
        ("RGBA", (0, 0, 0, 0), "PNG", (255, 255, 255)),
        ("LA", (0, 128), "PNG", (127, 127, 127)),
        ("I;16", 32896, "PNG", (128, 128, 128)),
        ("I;16", 2048, "TIFF", (128, 128, 128)),
        ("F", 0.5, "TIFF", (128, 128, 128)),
    ],
)
def test_modes_look_as_in_a_viewer(mode, value, kind, seen):
    assert centre(encoded(Image.new(mode, (32, 32), value), kind)) == pytest.approx(seen, abs=2)


def test_exif_rotation():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert decode(encoded(Image.new("RGB", (40, 20)), "JPEG", exif=exif), 40).size == (20, 40)


def test_broken_exif():
    assert decode(encoded(Image.new("RGB", (40, 20)), "JPEG", exif=b"Exif\0\0II*\0\xff\xff"), 40).size == (40, 20)


def test_a_large_jpeg_is_decoded_small_but_not_too_small():
    assert decode(encoded(Image.new("RGB", (2000, 1000)), "JPEG"), 224).size == (500, 250)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty"),
        (b"hello", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 1 1\n", "not an image"),
        (picture(kind="JPEG", side=200)[:3000], "cut short"),
        (picture(side=300), "CARE_MAX_PIXELS"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_reasons(data, reason):
    with pytest.raises(UnreadableImageError, match=reason):
        decode(data, 1, max_pixels=50_000)


@given(st.sampled_from(["JPEG", "PNG", "WEBP", "GIF", "BMP"]), st.integers(0, 2**32 - 1))
def test_damage_gives_an_image_or_a_reason(kind, seed):
    data, random = np.frombuffer(picture(kind=kind), np.uint8).copy(), np.random.default_rng(seed)
    data[random.integers(0, min(300, len(data)), 4)] = random.integers(0, 256, 4)
    try:
        assert decode(data.tobytes(), 8, max_pixels=10**6).mode == "RGB"
    except UnreadableImageError as error:
        assert str(error)


NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (240, 200, 3), dtype=np.uint8))
JPEGS = [
    encoded(NOISE, "JPEG"),
    encoded(NOISE, "JPEG", progressive=True),
    encoded(NOISE, "JPEG", restart_marker_rows=1, optimize=True, subsampling=0),
    encoded(NOISE.convert("CMYK"), "JPEG", comment=encoded(NOISE.resize((8, 8)), "JPEG")),
    encoded(NOISE, "MPO", save_all=True, append_images=[NOISE]),
    encoded(NOISE.convert("L"), "JPEG") + b"a video after the picture",
]


def refusal(read, data):
    try:
        read(data)
    except UnreadableImageError as error:
        return str(error).partition(" (")[0]


@settings(max_examples=300)
@given(st.sampled_from(JPEGS), st.randoms(use_true_random=True), st.integers(0, 3), st.booleans())
def test_the_quick_check_refuses_just_what_cannot_be_decoded(whole, random, blows, cut):
    data = bytearray(whole)
    for _ in range(blows):
        start = random.randrange(random.choice([700, len(data)]))
        junk = random.choice([b"", b"\xff"]) + random.randbytes(random.choice([1, 1, 50]))
        data[start : start + random.choice([0, len(junk), 900])] = junk
    data = bytes(data[: -random.choice([1, 2, 3, 5000])] if cut else data)
    assert refusal(lambda data: check(data, 10**7), data) == refusal(lambda data: decode(data, 168, 10**7), data)
