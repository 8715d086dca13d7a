"""Which images are copies of one picture."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor
from torch.nn.functional import pad

from care_core.cleaning.nearest import Nearest, nearest_in_space
from care_core.cleaning.problem import Problem
from care_core.method.audit import thumbnails
from care_core.method.audit.looks import SHORT_SIDE

BY_SKETCH, BY_FEATURES = 8, 3  # The candidates that each image is compared with.
IMAGES_AT_ONCE = 128
RIVAL = 3  # For most images, the match of this rank is taken to be no copy,
WIDE_GAP, UNRELATED = 8, 0.3  # unless such a gap comes later, with a mismatch beyond it that no copy has.
MISMATCH_SHARE = 0.3  # A copy's mismatch is below this share of that rival's.
GAP, JITTER = 3, 0.01  # The next match's is GAP times greater, and more where both are near 0.
DISTANCE_SHARE = 0.15  # A copy's share of the usual distance between features, where there are no pixels.
AROUND = 16  # The neighbours that give that distance.
TIGHTEST = 0.03  # Neighbours nearer than this share of the usual distance may all be copies.
FALSE_ALARMS = 1e-3  # For each image, if features were spread evenly.


@dataclass(frozen=True)
class Copies:
    """Each [N]. Sets are numbered below N, and an image that a person dropped is alone in its own."""

    exact: Tensor  # Sets of identical images.
    sets: Tensor  # Sets of identical or nearly identical ones.
    likeness: Tensor  # To its nearest copy that is not identical: 0.5 at the threshold, and 1 for a perfect match.
    merit: Tensor  # Distinct numbers, highest for the copy to keep.

    def best(self, sets: Tensor, allowed: Tensor) -> Tensor:
        """[N]: the row with the most merit among the `allowed` [N] in each image's set, or -1."""
        most = torch.full_like(sets, -1).scatter_reduce(0, sets[allowed], self.merit[allowed], "amax")[sets]
        return torch.where(most < 0, -1, self.merit.argsort()[most])

    def other(self, sets: Tensor, kinds: Tensor, allowed: Tensor) -> Tensor:
        """[N]: the best `allowed` row in each image's set whose value in `kinds` [N] is not the image's, or -1."""
        first = self.best(sets, allowed)
        differs = allowed & (kinds != kinds[first])
        return torch.where(differs, first, self.best(sets, differs)).masked_fill(~allowed, -1)

    def likeness_to(self, others: Tensor) -> Tensor:
        """[N]: how like each image is to its copy in `others` [N]."""
        return self.likeness.masked_fill(self.exact[others] == self.exact, 1)


def find_copies(problem: Problem) -> Copies:
    rows = problem.rows
    contents = rows if problem.contents is None else torch.where(problem.present, problem.contents, len(rows) + rows)
    exact = torch.full_like(rows.repeat(2), len(rows)).scatter_reduce(0, contents, rows, "amin")[contents]
    distinct = (exact == rows) & problem.present
    sets, likeness = exact, torch.zeros(len(rows), device=rows.device)
    if problem.nearest and distinct.sum() > 1:
        if problem.looks is None:
            others, shares = _by_features(problem.nearest, distinct)
        else:
            others, shares = _by_pixels(problem.nearest, distinct, problem.looks)
        pairs, scores = torch.stack([rows[distinct, None].expand_as(others), others])[:, shares < 1], shares[shares < 1]
        sets = connect(torch.cat([pairs, torch.stack([rows, exact])], 1), len(rows))
        likeness = likeness.scatter_reduce(0, pairs.flatten(), (1 - scores / 2).repeat(2), "amax")[exact]
    return Copies(exact, sets, likeness, _merit(problem))


def connect(pairs: Tensor, count: int) -> Tensor:
    """[count]: the numbers of the sets that `pairs` [2, P] of rows link."""
    graph = coo_array((np.ones(pairs.shape[1], dtype=bool), tuple(pairs.cpu().numpy())), (count, count))
    return pairs.new_tensor(connected_components(graph, directed=False)[1])


def merged(groups: Tensor, sets: Tensor) -> Tensor:
    """[N]: groups that hold each of the `groups` [N] and each of the `sets` [N] whole."""
    linked = connect(torch.stack([groups, len(groups) + sets]), 2 * len(groups))[groups]
    return torch.searchsorted(linked.unique(), linked)


def _by_pixels(nearest: Nearest, distinct: Tensor, looks: Tensor) -> tuple[Tensor, Tensor]:
    """Each of the M distinct images' candidates [M, K], and their mismatches as shares of the threshold."""
    rows = distinct.nonzero()[:, 0]
    sketches = torch.cat([thumbnails.sketches(looks[part]) for part in rows.split(IMAGES_AT_ONCE)])
    others = torch.cat(
        [rows[nearest_in_space(sketches, BY_SKETCH)], _nearest_distinct(nearest, distinct, BY_FEATURES)[1]], 1
    )
    parts = zip(rows.split(IMAGES_AT_ONCE), others.split(IMAGES_AT_ONCE), strict=True)
    compared = [thumbnails.compare(looks[ours], looks[theirs]) for ours, theirs in parts]
    mismatches, same_colours = (torch.cat(column) for column in zip(*compared, strict=True))
    repeated = (others[:, :, None] == others[:, None]).tril(-1).any(2)
    mismatches = mismatches.clamp(1e-4, 1).masked_fill(repeated, torch.inf)
    return others, (mismatches / _bars(mismatches)).masked_fill(~same_colours, 1)


def _bars(mismatches: Tensor) -> Tensor:
    """[M, 1]: the mismatch below which an image's candidate is a copy, from those of all its candidates [M, K]."""
    ranked = pad(mismatches, (0, RIVAL), value=torch.inf).sort(1).values
    ours, following = ranked[:, :-1], ranked[:, 1:]
    gaps = following / (ours + JITTER)
    # Plain shapes on a plain ground all match well, so the bar follows what look-alikes reach in this dataset.
    past_copies = following.masked_fill(~((gaps > WIDE_GAP) & (following > UNRELATED) & following.isfinite()), 0).amax(
        1
    )
    bar = MISMATCH_SHARE * float(ranked[:, RIVAL - 1].maximum(past_copies).median().clamp(max=1))
    # Copies also stand apart from the next best match, where look-alikes shade into each other.
    return (following.masked_fill(~((ours < bar) & (gaps > GAP)), 0).amax(1, keepdim=True) / GAP).clamp(1e-6, bar)


def _by_features(nearest: Nearest, distinct: Tensor) -> tuple[Tensor, Tensor]:
    """The same from features alone, where a copy is far nearer than the image's other neighbours are."""
    similarities, others = _nearest_distinct(nearest, distinct, AROUND)
    distances = (1 - similarities).clamp(min=1e-6)
    local = distances[:, -1:]
    # The fewer dimensions the features fill, the nearer that two images come by chance.
    growth = float((local[:, 0] / distances[:, (distances.shape[1] - 1) // 2]).median())
    share = min(DISTANCE_SHARE, growth ** math.log2(FALSE_ALARMS / distances.shape[1]))
    return others, distances / (share * local.clamp(TIGHTEST * local.median(), local.median()))


def _nearest_distinct(nearest: Nearest, distinct: Tensor, count: int) -> tuple[Tensor, Tensor]:
    alone = torch.arange(len(distinct), device=distinct.device)
    similarities, rows = nearest.among(distinct, alone, min(count, int(distinct.sum()) - 1))
    return similarities[distinct], rows[distinct]


def _merit(problem: Problem) -> Tensor:
    """Held-out images come first, then verified ones, then the largest, then the earliest."""
    order = problem.rows.flip(0)
    sizes = [] if problem.looks is None else [problem.looks[:, SHORT_SIDE]]
    for key in (*sizes, problem.verified, ~problem.train):
        order = order[key[order].float().argsort(stable=True)]
    return order.argsort()
