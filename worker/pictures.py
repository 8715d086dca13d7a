"""What the encoders are shown of stored items."""

from collections.abc import Callable, Sequence

from care_core.datasets.contents import Entry
from care_core.datasets.images.picture import Cropper, Picture
from care_core.service.datasets.images import ImageReader


def pictures(reader: ImageReader, items: Sequence[Entry]) -> Callable[[int], Picture]:
    crop = Cropper((item.box for item in items if item.box), reader.bands)

    def picture(position: int) -> Picture:
        item = items[position]
        return crop(item.box, lambda: reader(item)) if item.box else Picture(reader(item), reader.bands)

    return picture
