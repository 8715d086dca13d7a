"""The one search for similar images, which the neighbours expert, the audit and the review share."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import normalize

from care_core.encoders.kernels import quick_linear
from care_core.tensors.matrices import WHOLE_CELLS, LazyMatrix, evenly, filled
from care_core.tensors.search import search

KEPT = 48
DIMENSIONS = 256


@dataclass(frozen=True)
class Nearest:
    """Each image's most similar other images, the nearest first."""

    features: Tensor  # [N, D], unit vectors
    similarities: Tensor  # [N, K], -inf where there are no more images
    rows: Tensor  # [N, K]

    @classmethod
    def search(cls, features: LazyMatrix, train: Tensor) -> Self:
        rows = torch.arange(len(train), device=train.device)
        reduced = _reduced(features, rows, train)
        return cls(reduced, *_similar(reduced, reduced, rows, rows, min(KEPT, len(rows))))

    def among(self, allowed: Tensor, groups: Tensor, count: int, enough: int = KEPT) -> tuple[Tensor, Tensor]:
        """The similarities and rows, each [N, up to `count`], of the nearest `allowed` [N] images of other groups.

        Only the images that have too few of those among their K are searched again. One that has `enough` is not, and
        its other similarities are -inf.
        """
        count = min(count, int(allowed.sum()))
        usable = allowed[self.rows] & (groups[self.rows] != groups[:, None]) & self.similarities.isfinite()
        order = (~usable).byte().argsort(dim=1, stable=True)[:, :count]
        similarities = self.similarities.gather(1, order).masked_fill_(~usable.gather(1, order), -torch.inf)
        rows, short = self.rows.gather(1, order), (usable.sum(1) < min(count, enough)).nonzero()[:, 0]
        if len(short):
            targets = self.features if allowed.all() else self.features[allowed]
            similarities[short], found = _similar(self.features[short], targets, groups[short], groups[allowed], count)
            rows[short] = allowed.nonzero()[:, 0][found]
        return similarities, rows


def nearest_in_space(points: Tensor, count: int) -> Tensor:
    """[N, up to `count`]: the rows of the other points that are nearest to each of `points` [N, D], of any length."""
    centred, rows = points - points.mean(0), torch.arange(len(points), device=points.device)
    return search(centred, centred, rows, rows, min(count, len(rows) - 1))[1]


def _similar(
    queries: Tensor, targets: Tensor, groups: Tensor, their_groups: Tensor, count: int
) -> tuple[Tensor, Tensor]:
    distances, found = search(queries, targets, groups, their_groups, count)
    return distances.mul_(-0.5).add_(1), found


def _reduced(features: LazyMatrix, rows: Tensor, train: Tensor) -> Tensor:
    """The leading principal components, by two power iterations. Searching them costs a fraction."""
    width = features(rows[:1]).shape[1]
    if width <= DIMENSIONS:
        return filled(features, rows, width)
    sample = filled(features, evenly(rows[train], width, WHOLE_CELLS), width)
    columns = sample.T.contiguous()
    axes = torch.randn(width, DIMENSIONS, generator=torch.Generator().manual_seed(0)).T.to(rows.device)
    for _ in range(2):
        axes = torch.linalg.qr(quick_linear(columns, quick_linear(axes.contiguous(), sample)).cpu()).Q.T.to(rows.device)
    axes = axes.contiguous()
    return filled(lambda part: normalize(quick_linear(features(part), axes)), rows, width)
