"""Families of hard cases, all made from the benchmark sets."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import cycle, starmap
from pathlib import Path
from typing import Literal

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict

from benchmarks.data import faults
from benchmarks.data.images import Images
from benchmarks.data.sets import Case, cases, read_clean
from care_core.cleaning.problem import Problem
from care_core.datasets.corruption import add_noise
from care_core.schemas.config import JobConfig
from care_core.schemas.encoders import CLIP_B32

Noise = Literal["clean", "synthetic", "human", "model"]

# Each set but the largest, and its noisy case that the families start from.
NOISY = {
    "cifar100n-15": "human",
    "cifar10n": "human-random",
    "clothing": "joint20",
    "eurosat-lt": "pair30",
    "plankton": "joint20",
    "solar": "joint20",
}
SUPERCLASSES = {
    "aquatic mammals": "beaver, dolphin, otter, seal, whale",
    "fish": "aquarium fish, flatfish, ray, shark, trout",
    "flowers": "orchid, poppy, rose, sunflower, tulip",
    "food containers": "bottle, bowl, can, cup, plate",
    "fruit and vegetables": "apple, mushroom, orange, pear, sweet pepper",
    "electrical devices": "clock, keyboard, lamp, telephone, television",
    "furniture": "bed, chair, couch, table, wardrobe",
    "insects": "bee, beetle, butterfly, caterpillar, cockroach",
    "large carnivores": "bear, leopard, lion, tiger, wolf",
    "man-made outdoor things": "bridge, castle, house, road, skyscraper",
    "natural scenes": "cloud, forest, mountain, plain, sea",
    "large herbivores": "camel, cattle, chimpanzee, elephant, kangaroo",
    "medium mammals": "fox, porcupine, possum, raccoon, skunk",
    "invertebrates": "crab, lobster, snail, spider, worm",
    "people": "baby, boy, girl, man, woman",
    "reptiles": "crocodile, dinosaur, lizard, snake, turtle",
    "small mammals": "hamster, mouse, rabbit, shrew, squirrel",
    "trees": "maple tree, oak tree, palm tree, pine tree, willow tree",
    "vehicles 1": "bicycle, bus, motorcycle, pickup truck, train",
    "vehicles 2": "lawn mower, rocket, streetcar, tank, tractor",
}
SHOTS, PHOTOGRAPHED = 6, 120


@dataclass(frozen=True)
class Trial:
    """Some images of a set, with given labels. Classes are numbered as in `images`."""

    family: str
    source: str  # Trials with one source have the same images and encoders, and are set aside together.
    case: str
    noise: Noise
    images: Images
    rows: np.ndarray
    given: np.ndarray
    encoders: tuple[str, ...] = ()
    shown: np.ndarray | None = None  # With repeated shots, the thing that each image shows.
    set_aside: bool = False

    @classmethod
    def of(cls, case: Case) -> Trial:
        noise = "clean" if case.name == "clean" else "human" if case.name.startswith("human") else "synthetic"
        return cls("whole", case.dataset, case.name, noise, case.images, case.inside, case.numbers(case.name))

    @property
    def name(self) -> str:
        return f"{self.family}/{self.source}/{self.case}"

    @property
    def truth(self) -> np.ndarray:
        return self.images.labels[self.rows]

    @property
    def train(self) -> np.ndarray:
        return self.images.train[self.rows]

    def random(self) -> np.random.Generator:
        return np.random.default_rng(zlib.crc32(self.name.encode()))

    def only(self, kept: np.ndarray) -> Trial:
        return replace(self, rows=self.rows[kept], given=self.given[kept])

    def cleaned(self) -> Trial:
        return replace(self, case="clean", noise="clean", given=self.truth)

    def corrupted(self, kind: str, rate: float) -> Trial:
        named = replace(self, case=f"{kind}{100 * rate:.0f}", noise="synthetic")
        given = self.truth.copy()
        given[self.train] = add_noise(given[self.train], kind, rate, named.random())
        return replace(named, given=given)

    @property
    def config(self) -> JobConfig:
        return JobConfig(encoders=list(self.encoders))

    def problem(self) -> Problem:
        return self.images.problem(self.config, self.rows, self.given)


def _noisy(folder: Path) -> Iterator[Trial]:
    for dataset, name in NOISY.items():
        trial = Trial.of(Case(folder, dataset, name))
        yield trial.only(trial.train)


def _alone(trial: Trial) -> Trial:
    """The trial's images, with their true labels, as a set that has no other classes."""
    return replace(trial, images=trial.images.part(trial.rows), rows=np.arange(len(trial.rows))).cleaned()


def whole(folder: Path) -> Iterator[Trial]:
    yield from map(Trial.of, cases(folder, ["*/*"]))


def made_noisy(path: Path) -> Iterator[Trial]:
    """A user's own clean dataset: as it is, and with three kinds of noise."""
    images = read_clean(path)
    clean = Trial("whole", path.stem, "clean", "clean", images, np.arange(len(images.labels)), images.labels)
    yield from (clean, *starmap(clean.corrupted, [("joint", 0.2), ("symmetric", 0.5), ("asymmetric", 0.3)]))


def weak(folder: Path) -> Iterator[Trial]:
    """CLIP alone, at 32 and 64 pixels."""
    for trial in _noisy(folder):
        for side in (32, 64):
            seen = replace(trial, family="weak", source=f"{trial.source}@{side}", encoders=(f"{CLIP_B32}@{side}",))
            yield from (seen.cleaned(), seen)


def superclasses(folder: Path) -> Iterator[Trial]:
    """Five look-alike classes of CIFAR-100."""
    every = Trial.of(Case(folder, "cifar100-lt", "clean"))
    names = np.array(every.images.classes)[every.truth]
    for source, members in SUPERCLASSES.items():
        inside = every.train & np.isin(names, members.split(", "))
        clean = _alone(replace(every, family="superclass", source=source).only(inside))
        yield from (clean, clean.corrupted("joint", 0.2), clean.corrupted("asymmetric", 0.3))


def samples(folder: Path) -> Iterator[Trial]:
    for trial in map(Trial.of, cases(folder, [f"{dataset}/*" for dataset in NOISY])):
        for size in (300, 1000):
            if size < trial.train.sum():
                kept = np.sort(np.random.default_rng(size).choice(np.flatnonzero(trial.train), size, replace=False))
                yield replace(trial, family="sample", source=f"{trial.source} {size}").only(kept)


def shots(folder: Path) -> Iterator[Trial]:
    """Each thing is there six times, in edited copies that were labelled one by one, or all at once."""
    for trial in _noisy(folder):
        if trial.source not in ("clothing", "eurosat-lt", "solar"):
            continue
        things = np.random.default_rng(0).choice(trial.rows, PHOTOGRAPHED, replace=False)
        shown = np.repeat(np.arange(PHOTOGRAPHED), SHOTS)
        random, edits = np.random.default_rng(0), cycle(faults.EDITS)
        files = [faults.edited(trial.images.read(row), next(edits), random) for row in things[shown]]
        names = np.array(trial.images.classes)[trial.images.labels[things[shown]]]
        images = Images(names, [True] * len(shown), files.__getitem__)
        clean = Trial("shots", trial.source, "clean", "clean", images, np.arange(len(shown)), images.labels, (), shown)
        independent = replace(clean.corrupted("joint", 0.2), case="independent20")
        yield from (clean, independent, replace(independent, case="copied20", given=independent.given[SHOTS * shown]))


def model_made(folder: Path) -> Iterator[Trial]:
    """Labels from a logistic regression on CLIP at 64 pixels, which has not seen the image that it labels."""
    for trial in _noisy(folder):
        trial = replace(trial, family="model", noise="model")
        problem = replace(trial, encoders=(f"{CLIP_B32}@64",)).problem()
        features, folds = problem.joined(problem.rows).cpu().numpy(), KFold(5, shuffle=True, random_state=0)
        model = LogisticRegression(C=10, max_iter=200)
        chances = cross_val_predict(model, features, trial.truth, cv=folds, method="predict_proba")
        random = trial.random()
        drawn = (np.log(chances + 1e-12) + random.gumbel(size=chances.shape)).argmax(1)
        yield replace(trial, case="likeliest", given=chances.argmax(1))
        yield replace(trial, case="half drawn", given=np.where(random.random(len(drawn)) < 0.5, drawn, trial.truth))


FAMILIES: dict[str, Callable[[Path], Iterator[Trial]]] = {
    "whole": whole,
    "weak": weak,
    "superclass": superclasses,
    "sample": samples,
    "shots": shots,
    "model": model_made,
}


def trials(folder: Path, family: str) -> Iterator[Trial]:
    """Two in five of a family's sources are set aside, which with the whole sets makes a third of all the trials."""
    sources: dict[str, int] = {}
    for trial in FAMILIES[family](folder):
        number = sources.setdefault(trial.source, len(sources))
        yield replace(trial, set_aside=family != "whole" and number % 5 in (1, 3))
