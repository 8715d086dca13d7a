"""An image file that several encoders look at, decoded once for all that would get the same pixels."""

from PIL import Image

from care_core.datasets.images.decoding import decode, header
from care_core.datasets.images.rasters import Bands


class Picture:
    def __init__(self, data: bytes, bands: Bands = ()) -> None:
        self.data, self._bands = data, bands
        self._decoded: dict[tuple[int, int], Image.Image] = {}

    def at(self, side: int) -> Image.Image:
        """What `decode` gives."""
        if isinstance(unread := header(self.data), Image.Image):
            unread.draft("RGB", (side, side))
        if unread.size not in self._decoded:
            self._decoded[unread.size] = decode(self.data, side, bands=self._bands)
        return self._decoded[unread.size]
