"""Images as an encoder's inputs, decoded and augmented on several threads."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from care_core.encoders.base import Encoder
from care_core.encoders.devices import send
from care_core.parallel import ordered_map

MAX_STRETCH = 4 / 3


@dataclass(frozen=True)
class Pixels:
    encoder: Encoder
    read: Callable[[int, int], Image.Image]  # From a row and the least side wanted. Called from several threads.

    def batches(self, batches: Sequence[Tensor], seed: int | None, least_area: float) -> Iterator[Tensor]:
        """Each [B, 3, size, size]. An image's augmentation depends on the seed and its row alone."""
        preprocessing, device = self.encoder.preprocessing, self.encoder.compute.device

        def load(row: int) -> NDArray[np.uint8]:
            if seed is None:
                return preprocessing.resize(self.read(row, preprocessing.size))
            image = self.read(row, 2 * preprocessing.size)
            return _crop_and_flip(image, preprocessing.size, least_area, np.random.default_rng([seed, row]))

        # Reading a whole batch ahead keeps the threads at work while the device trains.
        loaded = ordered_map(load, torch.cat(list(batches)).tolist(), ahead=len(batches[0]))
        for rows in batches:
            yield preprocessing.normalise(send(torch.from_numpy(np.stack(list(islice(loaded, len(rows))))), device))


def _crop_and_flip(image: Image.Image, size: int, least_area: float, random: np.random.Generator) -> NDArray[np.uint8]:
    """A random resized crop. torchvision's draws from the global generator, which threads would share."""
    area, stretch = image.width * image.height * random.uniform(least_area, 1), MAX_STRETCH ** random.uniform(-1, 1)
    width, height = min(image.width, math.sqrt(area * stretch)), min(image.height, math.sqrt(area / stretch))
    left, top = random.uniform(0, image.width - width), random.uniform(0, image.height - height)
    box = left, top, min(image.width, left + width), min(image.height, top + height)
    pixels = np.asarray(image.resize((size, size), Image.Resampling.BICUBIC, box))
    return pixels[:, ::-1] if random.random() < 0.5 else pixels
