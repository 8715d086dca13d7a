"""A labelled set of images, embedded by the worker's own code and through its cache."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property

import numpy as np

from care_core.cleaning.building import build_problem
from care_core.cleaning.problem import Problem
from care_core.datasets.images.decoding import decode
from care_core.datasets.images.picture import Picture
from care_core.datasets.images.pixel_statistics import measure
from care_core.encoders.base import Encoder
from care_core.encoders.devices import Compute, choose
from care_core.encoders.loading import load_encoder
from care_core.models.training.pixels import Pixels
from care_core.models.training.setup import Setup
from care_core.schemas.config import JobConfig
from care_core.service.settings import Settings
from care_core.service.storage.store import Store
from care_core.tensors.views import Features
from worker.embedding import embed_classes, image_maker, vectors


@cache
def _machine() -> tuple[Store, Compute]:
    store = Store(Settings.load())
    store.prepare()
    return store, choose(store.settings.device, store.settings.precision)


@cache
def _encoder(name: str) -> Encoder:
    return load_encoder(name, _machine()[1])


@cache
def _measure(data: bytes) -> np.ndarray:
    return measure(Picture(data))


class Images:
    """`stored` features, where there are any, stand in for those of the default encoders."""

    def __init__(
        self,
        labels: Sequence[str],
        train: Sequence[bool],
        read: Callable[[int], bytes],
        stored: dict[str, Features] | None = None,
    ) -> None:
        names, self.labels = np.unique(labels, return_inverse=True)
        self.classes, self.train, self.read, self._stored = names.tolist(), np.array(train), read, stored
        self._features = cache(self._embed)

    def part(self, rows: np.ndarray) -> Images:
        """These rows as a set of their own, with only their classes."""
        classes = np.unique(self.labels[rows])
        stored = self._stored and {
            name: Features(one.images[rows], None if one.classes is None else one.classes[classes], one.scale)
            for name, one in self._stored.items()
        }
        names = np.array(self.classes)[self.labels[rows]]
        return Images(names, self.train[rows], lambda row: self.read(rows[row]), stored)

    @property
    def files(self) -> Iterator[bytes]:
        return map(self.read, range(len(self.labels)))

    def picture(self, row: int) -> Picture:
        return Picture(self.read(row))

    @cached_property
    def _digests(self) -> list[bytes]:
        return [hashlib.sha256(data).digest() for data in self.files]

    @cached_property
    def _pixel_statistics(self) -> np.ndarray:
        return np.stack([_measure(data) for data in self.files])

    def _embed(self, name: str, prompts: tuple[tuple[str, ...], ...]) -> Features:
        store, encoder = _machine()[0], _encoder(name)
        images = vectors(store.feature_db, image_maker(encoder), self._digests, self.picture)
        if not encoder.text:
            return Features(images)
        return Features(images, embed_classes(store.feature_db, encoder, prompts), encoder.text.scale)

    def problem(self, config: JobConfig, rows: np.ndarray, given: np.ndarray) -> Problem:
        """What a job on these rows would see. It holds no true label."""
        prompts = tuple(tuple(config.prompts(name)) for name in self.classes)
        whole = self._stored
        if not whole or config.encoder_names != JobConfig().encoder_names:
            whole = {name: self._features(name, prompts) for name in config.encoder_names}
        return build_problem(
            self.classes,
            {name: Features(one.images[rows], one.classes, one.scale) for name, one in whole.items()},
            {},
            _machine()[1],
            digests=[self._digests[row] for row in rows],
            pixel_statistics=self._pixel_statistics[rows],
            given=given,
            train=self.train[rows],
            verified=np.zeros(len(rows), dtype=bool),
            groups=np.arange(len(rows)),
        )

    def setup(self, config: JobConfig, rows: np.ndarray) -> Setup:
        if config.tuning == "head":
            return Setup(config)
        encoder = load_encoder(config.encoder_names[0], _machine()[1])
        return Setup(config, pixels=Pixels(encoder, lambda row, side: decode(self.read(rows[row]), side)))
