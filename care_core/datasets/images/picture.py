"""An image file that several encoders look at, decoded once for all that would get the same pixels."""

from PIL import Image

from care_core.datasets.images.decoding import decode, header


class Picture:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self._decoded: dict[tuple[int, int], Image.Image] = {}

    def at(self, side: int) -> Image.Image:
        """What `decode` gives."""
        unread = header(self.data)
        unread.draft("RGB", (side, side))
        if unread.size not in self._decoded:
            self._decoded[unread.size] = decode(self.data, side)
        return self._decoded[unread.size]
