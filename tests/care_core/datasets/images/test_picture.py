from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from benchmarks.harness.samples import encoded
from care_core.datasets.images.decoding import decode
from care_core.datasets.images.picture import Picture

JPEG = encoded(Image.effect_mandelbrot((640, 480), (-2, -1, 1, 1), 50), "JPEG")


@given(st.lists(st.integers(16, 700), max_size=4))
def test_sharing_a_decoding_never_changes_the_pixels(sides):
    picture = Picture(JPEG)
    assert all(picture.at(side).tobytes() == decode(JPEG, side).tobytes() for side in sides)


def test_sides_that_draft_alike_are_decoded_once():
    picture = Picture(JPEG)
    assert picture.at(224) is picture.at(168)
