"""Which images are copies of one picture."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from care_core.cleaning import constants
from care_core.cleaning.copies import thumbnails
from care_core.cleaning.problem import Problem
from care_core.datasets.images.pixel_statistics import SHORT_SIDE
from care_core.tensors.matrices import reduce_whole
from care_core.tensors.nearest import Nearest, nearest_in_space

BY_SKETCH, BY_FEATURES = 8, 3  # The candidates that each image is compared with.
IMAGES_AT_ONCE = 128
AROUND = 16  # Where there are no pixels, the neighbours that give the usual distance between features.
FALSE_ALARMS = 1e-3  # For each image, if features were spread evenly.
THRESHOLDS = [0.7**step for step in range(12)]  # Shares of the bar, at each of which sets are looked for.


@dataclass(frozen=True)
class Copies:
    """Each [N]. Sets are numbered below N, and an image that a person dropped is alone in its own."""

    exact: Tensor  # Sets of identical images.
    sets: Tensor  # Sets of identical or nearly identical ones.
    likeness: Tensor  # To its nearest copy that is not identical: 0.5 at the threshold, and 1 for a perfect match.
    merit: Tensor  # Distinct numbers, highest for the copy to keep.

    def best(self, sets: Tensor, allowed: Tensor) -> Tensor:
        """[N]: the row with the most merit among the `allowed` [N] in each image's set, or -1."""
        most = reduce_whole(torch.full_like(sets, -1), sets[allowed], self.merit[allowed], "amax")[sets]
        return torch.where(most < 0, -1, self.merit.argsort()[most])

    def other(self, sets: Tensor, kinds: Tensor, allowed: Tensor) -> Tensor:
        """[N]: the best `allowed` row in each image's set whose value in `kinds` [N] is not the image's, or -1."""
        first = self.best(sets, allowed)
        differs = allowed & (kinds != kinds[first])
        return torch.where(differs, first, self.best(sets, differs)).masked_fill(~allowed, -1)

    def likeness_to(self, others: Tensor) -> Tensor:
        """[N]: how like each image is to its copy in `others` [N]."""
        return self.likeness.masked_fill(self.exact[others] == self.exact, 1)


class _Compared(NamedTuple):
    """P pairs of distinct images that might be copies."""

    pairs: Tensor  # [2, P] rows
    mismatches: Tensor  # [P]
    same_colours: Tensor  # [P]
    usual: float  # The mismatch between unrelated images.
    bar: float  # A copy's is below this.


def with_copies(problem: Problem) -> tuple[Problem, Copies]:
    """The problem with its neighbours and with each set of copies in one group, and those copies."""
    copies = find_copies(problem := problem.searched())
    return replace(problem, groups=merged(problem.groups, copies.sets)), copies


def find_copies(problem: Problem) -> Copies:
    rows = problem.rows
    contents = rows if problem.contents is None else torch.where(problem.present, problem.contents, len(rows) + rows)
    exact = reduce_whole(torch.full_like(rows.repeat(2), len(rows)), contents, rows, "amin")[contents]
    distinct = (exact == rows) & problem.present
    sets, likeness = exact, torch.zeros(len(rows), device=rows.device)
    if problem.nearest and distinct.sum() > 1:
        if problem.pixel_statistics is None:
            compared = _by_features(problem.nearest, distinct)
        else:
            compared = _by_pixels(problem.nearest, distinct, problem.pixel_statistics)
        copies = _within_tight_sets(compared, len(rows))
        pairs, scores = compared.pairs[:, copies], 1 - compared.mismatches[copies] / (2 * compared.bar)
        sets = connect(torch.cat([pairs, torch.stack([rows, exact])], 1), len(rows))
        likeness = likeness.scatter_reduce(0, pairs.flatten(), scores.repeat(2), "amax")[exact]
    return Copies(exact, sets, likeness, _merit(problem))


def connect(pairs: Tensor, count: int) -> Tensor:
    """[count]: the numbers of the sets that `pairs` [2, P] of rows link."""
    graph = coo_array((np.ones(pairs.shape[1], dtype=bool), tuple(pairs.cpu().numpy())), (count, count))
    return pairs.new_tensor(connected_components(graph, directed=False)[1])


def merged(groups: Tensor, sets: Tensor) -> Tensor:
    """[N]: groups that hold each of the `groups` [N] and each of the `sets` [N] whole."""
    linked = connect(torch.stack([groups, len(groups) + sets]), 2 * len(groups))[groups]
    return torch.searchsorted(linked.unique(), linked)


def as_items(problem: Problem, sets: Tensor) -> Tensor:
    """[N]: the training copies in each of the `sets` [N] are one item, numbered by its first row.

    The images of a user's group stay apart, since they must not vouch for each other.
    """
    pooled = problem.train & (problem.groups.bincount()[problem.groups] == 1)
    first = reduce_whole(torch.full_like(sets, len(sets)), sets[pooled], problem.rows[pooled], "amin")
    return torch.where(pooled, first[sets], problem.rows)


def _within_tight_sets(compared: _Compared, count: int) -> Tensor:
    """[P]: which of the pairs, among `count` rows, are copies.

    Look-alikes shade into each other, and would chain into one large set. Copies match one another throughout their
    set, and far better than any of them matches an image outside it.
    """
    pairs, mismatches, same_colours, usual, bar = compared
    copies = torch.zeros_like(same_colours)
    for share in THRESHOLDS:
        linked = same_colours & (mismatches < share * bar)
        if not (linked & ~copies).any():
            break
        sets = connect(pairs[:, linked], count)[pairs].long()
        inside = sets[0] == sets[1]
        rivals = same_colours & ~inside
        widest = mismatches.new_zeros(count).scatter_reduce(0, sets[0, inside], mismatches[inside], "amax")
        nearest = mismatches.new_full((count,), usual)
        nearest.scatter_reduce_(0, sets[:, rivals].flatten(), mismatches[rivals].repeat(2), "amin")
        copies |= linked & (constants.COPY_GAP * (widest + constants.COPY_JITTER) < nearest)[sets[0]]
    return copies


def _by_pixels(nearest: Nearest, distinct: Tensor, pixel_statistics: Tensor) -> _Compared:
    rows = distinct.nonzero()[:, 0]
    sketches = torch.cat([thumbnails.sketches(pixel_statistics[part]) for part in rows.split(IMAGES_AT_ONCE)])
    others = torch.cat(
        [rows[nearest_in_space(sketches, BY_SKETCH)], _nearest_distinct(nearest, distinct, BY_FEATURES)[1]], 1
    )
    parts = zip(rows.split(IMAGES_AT_ONCE), others.split(IMAGES_AT_ONCE), strict=True)
    compared = [thumbnails.compare(pixel_statistics[ours], pixel_statistics[theirs]) for ours, theirs in parts]
    mismatches, same_colours, _ = (torch.cat(column) for column in zip(*compared, strict=True))
    mismatches = mismatches.clamp(0, 1)
    # Plain shapes on a plain ground all match well, so the bar follows what the worst candidates reach in this dataset.
    usual = float(mismatches.amax(1).median())
    pairs = _pairs(distinct, others)
    return _Compared(pairs, mismatches.flatten(), same_colours.flatten(), usual, constants.COPY_SHARE * usual)


def _by_features(nearest: Nearest, distinct: Tensor) -> _Compared:
    """A mismatch is a share of the usual distance to the furthest candidate."""
    similarities, others = _nearest_distinct(nearest, distinct, AROUND)
    distances = (1 - similarities).clamp(min=1e-6)
    # The fewer dimensions the features fill, the nearer that two images come by chance.
    growth = float((distances[:, -1] / distances[:, (distances.shape[1] - 1) // 2]).median())
    bar = min(constants.COPY_SHARE, growth ** math.log2(FALSE_ALARMS / distances.shape[1]))
    mismatches = (distances / distances[:, -1].median()).flatten()
    return _Compared(_pairs(distinct, others), mismatches, mismatches.isfinite(), 1, bar)


def _pairs(distinct: Tensor, others: Tensor) -> Tensor:
    """[2, M * K]: each of the M distinct images with each of its `others` [M, K]."""
    return torch.stack([distinct.nonzero().expand_as(others), others]).flatten(1)


def _nearest_distinct(nearest: Nearest, distinct: Tensor, count: int) -> tuple[Tensor, Tensor]:
    alone = torch.arange(len(distinct), device=distinct.device)
    similarities, rows = nearest.among(distinct, alone, min(count, int(distinct.sum()) - 1))
    return similarities[distinct], rows[distinct]


def _merit(problem: Problem) -> Tensor:
    """Held-out images come first, then verified ones, then the largest, then the earliest."""
    order = problem.rows.flip(0)
    sizes = [] if problem.pixel_statistics is None else [problem.pixel_statistics[:, SHORT_SIDE]]
    for key in (*sizes, problem.verified, ~problem.train):
        order = order[key[order].float().argsort(stable=True)]
    return order.argsort()
