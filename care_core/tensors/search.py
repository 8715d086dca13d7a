"""Nearest points: exactly while comparing every pair is quick, and otherwise in Faiss's inverted lists."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from care_core.encoders.kernels import quick_linear
from care_core.tensors.matrices import LazyMatrix, evenly

Candidates = Iterator[tuple[Tensor, Tensor, Tensor]]  # Some queries, and their squared distances and targets.

EXACT_PAIRS, EXACT_PAIRS_ON_CUDA = 10**9, 10**13
CELLS_AT_ONCE, QUERIES_AT_ONCE = 2**23, 4096
PROBED_LISTS = 12
POINTS_PER_CENTRE, CLUSTERING_PASSES = 40, 6  # To train the lists' centres.
MOST_SET_ASIDE = 2000  # Points of a query's own group that are looked past.


def search(queries: Tensor, targets: Tensor, groups: Tensor, their_groups: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """For each query [Q, D], the nearest targets [T, D] of other groups: squared distances and positions [Q, count].

    The distance is infinite where there are no more.
    """
    exact = len(queries) * len(targets) <= (EXACT_PAIRS_ON_CUDA if queries.is_cuda else EXACT_PAIRS)
    own = their_groups.bincount(minlength=int(groups.max()) + 1)[groups]  # The targets in each query's group.
    distances, rows = queries.new_empty(len(queries), count), groups.new_empty(len(queries), count)
    if exact:
        candidates = _compare_all(queries, targets, count, own, lambda part: groups[part, None] == their_groups)
    else:
        candidates = _look_up(queries, targets, count, own)
    for part, squares, found in candidates:
        squares, order = squares.masked_fill(their_groups[found] == groups[part, None], torch.inf).sort(stable=True)
        distances[part], rows[part] = squares[:, :count], found.gather(1, order[:, :count])
    return distances, rows


def _compare_all(queries: Tensor, targets: Tensor, count: int, own: Tensor, in_group: LazyMatrix) -> Candidates:
    halves = targets.square().sum(1) / -2  # The nearest y to x has the greatest x.y - y.y / 2.
    for part in torch.arange(len(queries), device=queries.device).split(max(64, CELLS_AT_ONCE // len(targets))):
        products, set_aside = quick_linear(queries[part], targets, halves), int(own[part].max())
        if set_aside > count:
            products, set_aside = products.masked_fill_(in_group(part), -torch.inf), 0
        best = products.topk(min(len(targets), count + set_aside))
        yield part, queries[part].square().sum(1, keepdim=True) - 2 * best.values, best.indices


def _look_up(queries: Tensor, targets: Tensor, count: int, own: Tensor) -> Candidates:
    index, points = _index(targets.cpu()), queries.cpu().numpy()
    gaps, lists = index.quantizer.search(points, index.nprobe)
    # Queries that start in one list go together, so that the lists which they read stay in the processor's cache.
    for part in torch.from_numpy(lists[:, 0]).argsort(stable=True).split(QUERIES_AT_ONCE):
        wanted, at = count + min(MOST_SET_ASIDE, int(own[part].max())), part.numpy()
        answers = index.search_preassigned(points[at], wanted, lists[at], gaps[at])
        squares, found = (torch.from_numpy(answer).to(queries.device) for answer in answers)
        yield part.to(queries.device), squares.masked_fill(found < 0, torch.inf), found.clamp(min=0)


def _index(targets: Tensor) -> Any:
    import faiss

    size, width = targets.shape
    lists = max(1, min(round(2 * math.sqrt(size)), size // POINTS_PER_CENTRE))
    index: Any = faiss.index_factory(width, f"IVF{lists},SQfp16")
    index.by_residual, index.nprobe = False, min(lists, PROBED_LISTS)
    index.cp.niter, index.cp.min_points_per_centroid = CLUSTERING_PASSES, 1
    index.train(targets[evenly(torch.arange(size), 1, lists * POINTS_PER_CENTRE)].numpy())
    index.add(targets.numpy())
    return index
