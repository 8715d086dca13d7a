"""`load_adapter`: a job's model, predicting with no service running."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageOps
from torch import Tensor
from torch.nn.functional import normalize

from care_core.datasets.images.decoding import decode, to_rgb
from care_core.datasets.images.picture import FULL_SIZE, Crop, Picture
from care_core.datasets.limits import DEFAULT_LIMITS
from care_core.datasets.tag_sets import as_label
from care_core.encoders.base import Vectors
from care_core.encoders.devices import Compute, choose, one_thread_each
from care_core.errors import InputError, UnreadableImageError
from care_core.models.backbones import load_backbones
from care_core.models.training.head import adapt, centred
from care_core.models.weights import Weights, read_weights
from care_core.parallel import ordered_map

type Source = str | os.PathLike[str] | bytes | Image.Image | Picture
_SOURCES = str, os.PathLike, bytes, Image.Image, Picture


@dataclass(frozen=True)
class Predictions:
    labels: list[str]  # From an adapter of tags, each is a JSON list, as in labels.csv.
    confidence: NDArray[np.float32]  # [N], the probability of each label
    probabilities: NDArray[np.float32]  # [N, C], in the order of the adapter's classes
    tags: list[list[str]] | None = None  # From an adapter of tags: those that each image more likely has than not.


class Adapter:
    def __init__(self, weights: Weights, compute: Compute, encoders: Sequence[str] | None = None) -> None:
        self.description, self._tensors = weights
        self.classes, self.bands = self.description.classes, self.description.bands
        self.encoders = load_backbones(weights, compute, encoders)

    def predict(self, images: Source | Iterable[Source]) -> Predictions:
        """Labels paths, the bytes of image files, or PIL images. One that cannot be read raises `InputError`."""
        parts = [part.probabilities for part in self.stream([images] if isinstance(images, _SOURCES) else images)]
        return self._named(np.concatenate([np.empty((0, len(self.classes)), np.float32), *parts]))

    def predict_boxes(self, image: Source, boxes: ArrayLike) -> Predictions:
        """Labels boxes [N, 4] of one image, each its x, y, width and height in pixels of the upright image.

        They are cut out with the context that a job gives them.
        """
        places = np.asarray(boxes, dtype=float)
        if places.size and (places.ndim != 2 or places.shape[1] != 4 or not np.isfinite(places).all()):
            raise InputError("boxes must be rows of four finite numbers: x, y, width and height.")
        whole = _opened(0, _detached(image), DEFAULT_LIMITS.max_pixels, self.bands)(FULL_SIZE)
        return self.predict(Crop(whole, *place) for place in places.tolist())

    def stream(self, images: Iterable[Source], max_pixels: int = DEFAULT_LIMITS.max_pixels) -> Iterator[Predictions]:
        """The same, a batch at a time, in flat memory."""

        def shrink(numbered: tuple[int, Source]) -> list[NDArray[np.uint8]]:
            at = _opened(*numbered, max_pixels, self.bands)
            return [encoder.preprocessing.resize(at(encoder.preprocessing.size)) for encoder in self.encoders]

        def embed(batch: Sequence[list[NDArray[np.uint8]]]) -> list[Vectors]:
            return [encoder.embed_images([each[own] for each in batch]) for own, encoder in enumerate(self.encoders)]

        resized = ordered_map(shrink, enumerate(map(_detached, images)))
        with one_thread_each():
            for features in ordered_map(embed, batched(resized, self.encoders[0].batch_size, strict=False)):
                yield self.classify(features)

    def classify(self, features: Sequence[Vectors]) -> Predictions:
        """From each encoder's features [N, D]."""
        return self._named(self.probabilities([torch.tensor(part).float() for part in features]).numpy())

    def probabilities(self, features: Sequence[Tensor]) -> Tensor:
        """[B, C], from each encoder's features [B, D] of any length."""
        own = self._tensors
        joined = centred([normalize(part, dim=1) for part in features], own["centre"])
        adapted = adapt(joined, own["down"], own["up"]) if self.description.tuning == "head" else joined
        logits = self.description.scale * adapted @ own["classifier"].T
        return (logits + own["bias"]).sigmoid() if self.description.task == "tags" else logits.softmax(1)

    def _named(self, probabilities: NDArray[Any]) -> Predictions:
        if self.description.task == "tags":
            tags = [[self.classes[number] for number in np.flatnonzero(row > 0.5)] for row in probabilities]
            confidence = np.maximum(probabilities, 1 - probabilities).prod(1)
            return Predictions(list(map(as_label, tags)), confidence, probabilities, tags)
        return Predictions(
            [self.classes[best] for best in probabilities.argmax(1)], probabilities.max(1), probabilities
        )


def load_adapter(
    path: str | os.PathLike[str],
    *,
    encoders: Sequence[str] | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> Adapter:
    """Loads a job's `adapter.safetensors`, and the pretrained encoders that it names.

    `encoders` replaces those names, for weights that lie elsewhere on this machine. `device` and `precision` take the
    values of CARE_DEVICE and CARE_PRECISION.
    """
    names = [encoders] if isinstance(encoders, str) else encoders
    return Adapter(read_weights(Path(path)), choose(device, precision), names)


def _detached(image: Source) -> Source:
    """A PIL image is copied on the caller's thread, since the caller may close or change it once it has passed."""
    if not isinstance(image, _SOURCES):
        raise InputError(f"An image cannot be of the type {type(image).__name__}. Give paths, bytes or PIL images.")
    try:
        return to_rgb(ImageOps.exif_transpose(image)) if isinstance(image, Image.Image) else image
    except OSError as error:
        raise UnreadableImageError(f"A PIL image cannot be read: {error}.") from None


def _opened(position: int, image: Source, max_pixels: int, bands: list[int]) -> Callable[[int], Image.Image]:
    """Gives the image, for the side that is needed."""

    def at(side: int) -> Image.Image:
        if isinstance(image, Image.Image):
            return image
        if isinstance(image, Picture):
            return image.at(side)
        try:
            return decode(image if isinstance(image, bytes) else Path(image).read_bytes(), side, max_pixels, bands)
        except (UnreadableImageError, OSError) as error:
            name = position if isinstance(image, bytes) else repr(os.fspath(image))
            raise UnreadableImageError(f"Image {name} cannot be read: {error}.") from None

    return at
