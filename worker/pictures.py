"""What the encoders are shown of stored items."""

from collections.abc import Callable, Sequence

from care_core.datasets.images.picture import Picture
from care_core.service.datasets.images import ImageReader, Stored


def pictures(reader: ImageReader, images: Sequence[Stored]) -> Callable[[int], Picture]:
    return lambda position: Picture(reader(images[position]), reader.bands)
