"""From an image to an encoder's square of pixels. Processes that only decode use it, so it loads no torch."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from care_core.datasets.images.picture import Picture

SMALL = 128  # Pixels. An image with no longer side is enlarged on a GPU.


@dataclass(frozen=True)
class Resizing:
    """The fields are those of `Preprocessing`."""

    size: int
    interpolation: str
    squash: bool
    crop: float

    @property
    def small(self) -> int:
        return min(SMALL, self.size) if self.squash else 0

    @property
    def _filter(self) -> Image.Resampling:
        return Image.Resampling[self.interpolation.upper()]

    def of_image(self, image: Image.Image) -> NDArray[np.uint8]:
        """[size, size, 3]"""
        width, height = (self.crop * side for side in (image.size if self.squash else [min(image.size)] * 2))
        left, top = (image.width - width) / 2, (image.height - height) / 2
        box = left, top, left + width, top + height
        return np.asarray(image.resize((self.size, self.size), self._filter, box))

    def of_picture(self, picture: Picture) -> NDArray[np.uint8]:
        return self.of_image(picture.at(self.size))

    def canvas(self, picture: Picture) -> NDArray[np.uint8]:
        """[size + 1, size, 3]: the resized picture above a line of zeros.

        A small one lies in the corner as it is, for `enlarge`, and that line begins with its width and height.
        """
        image, canvas = picture.at(self.size), np.zeros((self.size + 1, self.size, 3), np.uint8)
        if max(image.size) <= self.small:
            canvas[: image.height, : image.width], canvas[-1, 0, :2] = np.asarray(image), image.size
        else:
            canvas[:-1] = self.of_image(image)
        return canvas

    def weights(self) -> NDArray[np.float32]:
        """[small + 1, small, size]: for a side of each length, what each of its pixels adds to each resized one."""
        weights = np.zeros((self.small + 1, self.small, self.size), np.float32)
        for length in range(1, self.small + 1):
            margin = (length - self.crop * length) / 2
            impulses, box = Image.fromarray(np.eye(length, dtype=np.float32)), (margin, 0, length - margin, length)
            weights[length, :length] = np.asarray(impulses.resize((self.size, length), self._filter, box))
        return weights
