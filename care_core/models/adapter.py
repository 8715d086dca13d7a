"""`load_adapter`: a job's model, predicting with no service running."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageOps
from torch import Tensor
from torch.nn.functional import normalize

from care_core.datasets.images.decoding import decode, to_rgb
from care_core.datasets.limits import DEFAULT_LIMITS
from care_core.encoders.base import Encoder, Vectors
from care_core.encoders.devices import Compute, choose, one_thread_each
from care_core.errors import InputError, UnreadableImageError
from care_core.models.backbones import load_backbones
from care_core.models.training.head import adapt, centred
from care_core.models.weights import Weights, read_weights
from care_core.parallel import ordered_map

Source = str | os.PathLike[str] | bytes | Image.Image
_SOURCES = str, os.PathLike, bytes, Image.Image


@dataclass(frozen=True)
class Predictions:
    labels: list[str]
    confidence: NDArray[np.float32]  # [N], the probability of each label
    probabilities: NDArray[np.float32]  # [N, C], in the order of the adapter's classes


class Adapter:
    def __init__(self, weights: Weights, compute: Compute, encoders: Sequence[str] | None = None) -> None:
        self.description, self._tensors = weights
        self.classes, self.bands = self.description.classes, self.description.bands
        self.encoders = load_backbones(weights, compute, encoders)

    def predict(self, images: Source | Iterable[Source]) -> Predictions:
        """Labels paths, the bytes of image files, or PIL images. One that cannot be read raises `InputError`."""
        parts = [part.probabilities for part in self.stream([images] if isinstance(images, _SOURCES) else images)]
        return self._named(np.concatenate([np.empty((0, len(self.classes)), np.float32), *parts]))

    def stream(self, images: Iterable[Source], max_pixels: int = DEFAULT_LIMITS.max_pixels) -> Iterator[Predictions]:
        """The same, a batch at a time, in flat memory."""

        def shrink(numbered: tuple[int, Source]) -> list[NDArray[np.uint8]]:
            return _resized(self.encoders, *numbered, max_pixels, self.bands)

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
        return (self.description.scale * adapted @ own["classifier"].T).softmax(1)

    def _named(self, probabilities: NDArray[Any]) -> Predictions:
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


def _resized(
    encoders: list[Encoder], position: int, image: Source, max_pixels: int, bands: list[int]
) -> list[NDArray[np.uint8]]:
    steps = [encoder.preprocessing for encoder in encoders]
    if isinstance(image, Image.Image):
        return [step.resize(image) for step in steps]
    try:
        data = image if isinstance(image, bytes) else Path(image).read_bytes()
        return [step.resize(decode(data, step.size, max_pixels, bands)) for step in steps]
    except (UnreadableImageError, OSError) as error:
        name = position if isinstance(image, bytes) else repr(os.fspath(image))
        raise UnreadableImageError(f"Image {name} cannot be read: {error}.") from None
