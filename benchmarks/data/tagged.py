"""Images with any number of tags each, and the noise that is planted in them. N images, C tags."""

import io
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.data.families import SUPERCLASSES
from benchmarks.data.images import Images
from benchmarks.data.sets import load_set
from care_core.cleaning.problem import Problem
from care_core.schemas.config import JobConfig

MOSAICS, TILE, KINDRED = 2000, 32, 0.5


class Tagged(Images):
    def __init__(self, classes: list[str], truth: np.ndarray, read: Callable[[int], bytes]) -> None:
        super().__init__([""] * len(truth), [True] * len(truth), read)
        self.classes, self.truth = classes, truth

    def first(self, count: int | None) -> Tagged:
        return Tagged(self.classes, self.truth[:count], self.read)

    def whole(self, config: JobConfig) -> Problem:
        """Its labels say only that every image is tagged."""
        return self.problem(config, np.arange(len(self.truth)), self.labels)


def add_tag_noise(truth: np.ndarray, missing: float, false: float, random: np.random.Generator) -> np.ndarray:
    """Takes the share `missing` of the true tags [N, C] away, and gives the share `false` of the absent ones."""
    given = truth.copy()
    for cells, rate in ((np.flatnonzero(truth), missing), (np.flatnonzero(~truth), false)):
        given.flat[random.choice(cells, round(rate * len(cells)), replace=False)] ^= True
    return given


def draw_tiles(images: Images, count: int, seed: int) -> np.ndarray:
    """[count, 4] training images, none twice. Half of the later tiles are drawn from the first tile's superclass."""
    family = {name: number for number, names in enumerate(SUPERCLASSES.values()) for name in names.split(", ")}
    families = np.array([family[name] for name in images.classes])[images.labels]
    random, unused, tiles = np.random.default_rng(seed), images.train.copy(), np.zeros((count, 4), dtype=int)
    for row, place in np.ndindex(tiles.shape):
        kindred = unused & (families == families[tiles[row, 0]])
        pool = kindred if place and random.random() < KINDRED and kindred.any() else unused
        tiles[row, place] = random.choice(np.flatnonzero(pool))
        unused[tiles[row, place]] = False
    return random.permuted(tiles, axis=1)


@cache
def mosaics(folder: Path) -> Tagged:
    """Two by two tiles of `cifar100-lt`, whose long tail they keep."""
    images = load_set(folder, "cifar100-lt")
    tiles = draw_tiles(images, MOSAICS, seed=0)
    truth = np.zeros((MOSAICS, len(images.classes)), dtype=bool)
    np.put_along_axis(truth, images.labels[tiles], True, axis=1)

    def read(row: int) -> bytes:
        mosaic, stream = Image.new("RGB", (2 * TILE, 2 * TILE)), io.BytesIO()
        for place, tile in enumerate(tiles[row]):
            mosaic.paste(Image.open(io.BytesIO(images.read(tile))), (place % 2 * TILE, place // 2 * TILE))
        mosaic.save(stream, "PNG")
        return stream.getvalue()

    return Tagged(images.classes, truth, read)
