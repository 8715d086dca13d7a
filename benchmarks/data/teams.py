"""Votes for the benchmark sets: CIFAR-N's real ones, and those of simulated teams. N images, T annotators."""

import csv
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from benchmarks.data.images import Images
from benchmarks.data.sets import load_set
from care_core.arrays.votes import majority
from care_core.cleaning.crowd.votes import ANONYMOUS, Crowd
from care_core.cleaning.problem import Problem
from care_core.schemas.config import JobConfig

NO_VOTE = -1
CLICKER, SWAPPER = 0, 1


class Voted(NamedTuple):
    name: str
    images: Images
    rows: np.ndarray  # [N], the training images
    votes: np.ndarray  # [N, T]
    spare: np.ndarray  # [N, T], a vote that could still be bought for each image
    anonymous: bool = False
    swapped: tuple[int, int] | None = None

    @property
    def truth(self) -> np.ndarray:
        return self.images.labels[self.rows]

    def problem(self) -> Problem:
        rows, by = np.nonzero(self.votes != NO_VOTE)
        labels, names = self.votes[rows, by], [] if self.anonymous else list(map(str, range(self.votes.shape[1])))
        crowd = Crowd(*map(torch.tensor, (rows, labels, by if names else np.full_like(by, ANONYMOUS))), names)
        return replace(self.images.problem(JobConfig(), self.rows, majority(rows, labels, len(self.rows))), crowd=crowd)

    def with_spare(self, rows: np.ndarray) -> Voted:
        """Once the spare vote has been bought for these rows."""
        votes = self.votes.copy()
        votes[rows] = np.maximum(votes[rows], self.spare[rows])
        return self._replace(votes=votes)


def real(folder: Path, seed: int | None = None) -> Voted:
    """All three votes, or with a seed, one to three of them at random."""
    images = load_set(folder, "cifar10n")
    with (folder / "cifar10n.votes.csv").open(newline="") as table:
        votes = np.array([[images.classes.index(name) for name in row[1:]] for row in list(csv.reader(table))[1:]])
    random = np.random.default_rng(seed)
    ranks = random.permuted(np.tile(np.arange(3), (len(votes), 1)), axis=1)
    counts = np.full((len(votes), 1), 3) if seed is None else random.integers(1, 4, (len(votes), 1))
    kept, spare = (np.where(chosen, votes, NO_VOTE)[images.train] for chosen in (ranks < counts, ranks == counts))
    name = "cifar10n, three votes" if seed is None else "cifar10n, one to three"
    return Voted(name, images, np.flatnonzero(images.train), kept, spare, anonymous=True)


def simulated(folder: Path, dataset: str, seed: int, size: int = 10, most: int = 3) -> Voted:
    """Each image goes to between one and `most` of the team, which has a clicker and one who swaps two classes.

    The others are right on 60% to 95% of the images. Some images are hard for all, and half of the mistakes on an image
    go to one class. Neither follows from the features, which would favour a method that reads those.
    """
    images, random = load_set(folder, dataset), np.random.default_rng(seed)
    rows = np.flatnonzero(images.train)
    truth, classes = images.labels[rows][:, None], len(images.classes)
    shape, sizes = (len(rows), size), np.bincount(truth[:, 0], minlength=classes)
    errors = random.permutation(np.linspace(0.05, 0.4, size))
    is_wrong = random.random(shape) < errors * random.choice([0.5, 2.5], (len(rows), 1), p=[0.75, 0.25])
    shifts = np.where(
        random.random(shape) < 0.5, random.integers(1, classes, (len(rows), 1)), random.integers(1, classes, shape)
    )
    votes = np.where(is_wrong, (truth + shifts) % classes, truth)
    votes[:, CLICKER] = random.integers(classes, size=len(rows))
    one, other = random.choice(np.argsort(-sizes)[: min(classes, 10)], 2, replace=False).tolist()
    votes[:, SWAPPER] = np.select(
        [votes[:, SWAPPER] == one, votes[:, SWAPPER] == other], [other, one], votes[:, SWAPPER]
    )
    ranks = random.permuted(np.tile(np.arange(size), (len(rows), 1)), axis=1)
    counts = random.integers(1, most + 1, (len(rows), 1))
    kept, spare = (np.where(chosen, votes, NO_VOTE) for chosen in (ranks < counts, ranks == counts))
    return Voted(f"{dataset}, simulated team", images, rows, kept, spare, swapped=(one, other))
