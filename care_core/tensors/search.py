"""Nearest points: exactly while comparing every pair is quick, and otherwise in inverted lists."""

import math

import torch
from torch import Tensor

from care_core.encoders.kernels import quick_linear
from care_core.tensors.matrices import add_rows, evenly

EXACT_PAIRS, EXACT_PAIRS_ON_CUDA = 10**9, 10**13
CELLS_AT_ONCE, CELLS_AT_ONCE_ON_CUDA = 2**23, 2**27
PROBED_LISTS = 12
POINTS_PER_CENTRE, CLUSTERING_PASSES = 40, 6  # To train the lists' centres.


def search(queries: Tensor, targets: Tensor, groups: Tensor, their_groups: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """For each query [Q, D], the nearest targets [T, D] of other groups: squared distances and positions [Q, count].

    The distance is infinite where there are no more.
    """
    exact = len(queries) * len(targets) <= (EXACT_PAIRS_ON_CUDA if queries.is_cuda else EXACT_PAIRS)
    return (_compare_all if exact else _look_up)(queries, targets, groups, their_groups, count)


def _parts(queries: Tensor, targets: Tensor) -> list[slice]:
    """Ranges of the queries, each of which can be compared with all the targets at once."""
    size = max(64, (CELLS_AT_ONCE_ON_CUDA if queries.is_cuda else CELLS_AT_ONCE) // len(targets))
    return [slice(start, start + size) for start in range(0, len(queries), size)]


def _halves(targets: Tensor) -> Tensor:
    """[T]. The nearest y to x has the greatest x.y - y.y / 2."""
    return targets.square().sum(1) / -2


def _compare_all(
    queries: Tensor, targets: Tensor, groups: Tensor, their_groups: Tensor, count: int
) -> tuple[Tensor, Tensor]:
    own = their_groups.bincount(minlength=int(groups.max()) + 1)[groups].cpu()  # The targets in each query's group.
    distances, rows = queries.new_empty(len(queries), count), groups.new_empty(len(queries), count)
    halves = _halves(targets)
    for part in _parts(queries, targets):
        products, set_aside = quick_linear(queries[part], targets, halves), int(own[part].max())
        if set_aside > count:
            products, set_aside = products.masked_fill_(groups[part, None] == their_groups, -torch.inf), 0
        best, found = products.topk(min(len(targets), count + set_aside))
        squares = queries[part].square().sum(1, keepdim=True) - 2 * best
        squares, order = squares.masked_fill(their_groups[found] == groups[part, None], torch.inf).sort(stable=True)
        distances[part], rows[part] = squares[:, :count], found.gather(1, order[:, :count])
    return distances, rows


def _look_up(
    queries: Tensor, targets: Tensor, groups: Tensor, their_groups: Tensor, count: int
) -> tuple[Tensor, Tensor]:
    """Each target is listed under its nearest centre, and each query reads the lists of its nearest few."""
    centres = _centres(targets)
    probed = _nearest_centres(queries, centres, min(len(centres), PROBED_LISTS))
    listed = _by_centre(_nearest_centres(targets, centres, 1), len(centres))
    best, rows = queries.new_full((len(queries), count), -torch.inf), groups.new_zeros(len(queries), count)
    # Once a query has read its own list, most others hold nothing nearer than what it has, and need no sorting.
    for lists in (probed[:, :1], probed[:, 1:]):
        for members, readers in zip(listed, _by_centre(lists, len(centres)), strict=True):
            points = targets[members]
            for asking in (readers[part] for part in (_parts(readers, members) if len(members) else [])):
                products = quick_linear(queries[asking], points, _halves(points))
                gains = (products.amax(1) > best[asking, -1]).nonzero()[:, 0]
                asking, products = asking[gains], products[gains]
                products.masked_fill_(groups[asking, None] == their_groups[members], -torch.inf)
                best[asking], places = torch.cat([best[asking], products], 1).topk(count)
                known, new = rows[asking].gather(1, places.clamp(max=count - 1)), (places - count).clamp_(min=0)
                rows[asking] = known.where(places < count, members[new])
    return best.mul_(-2).add_(torch.linalg.vector_norm(queries, dim=1, keepdim=True).square()), rows


def _centres(points: Tensor) -> Tensor:
    """[L, D], by k-means on a sample."""
    lists = max(1, min(round(2 * math.sqrt(len(points))), len(points) // POINTS_PER_CENTRE))
    sample = points[evenly(torch.arange(len(points), device=points.device), 1, lists * POINTS_PER_CENTRE)]
    centres = sample[torch.randperm(len(sample), generator=torch.Generator().manual_seed(0))[:lists].to(points.device)]
    for _ in range(CLUSTERING_PASSES):
        nearest = _nearest_centres(sample, centres, 1)[:, 0]
        sizes = nearest.bincount(minlength=lists)[:, None]
        centres = centres.where(sizes == 0, add_rows(torch.zeros_like(centres), nearest, sample) / sizes)
    return centres


def _nearest_centres(points: Tensor, centres: Tensor, count: int) -> Tensor:
    """[N, count], the nearest first."""
    halves = _halves(centres)
    return torch.cat([quick_linear(points[part], centres, halves).topk(count)[1] for part in _parts(points, centres)])


def _by_centre(chosen: Tensor, centres: int) -> tuple[Tensor, ...]:
    """For each centre, the rows of `chosen` [N, K] that name it."""
    order, sizes = chosen.flatten().argsort(stable=True), chosen.flatten().bincount(minlength=centres)
    return torch.split(order // max(1, chosen.shape[1]), sizes.tolist())
