"""A vote of the most similar labelled images, which can follow a class of any shape."""

from collections.abc import Iterator

import torch
from torch import Tensor

from care_core.cleaning import constants
from care_core.cleaning.experts.base import Expert, Targets, standardised
from care_core.cleaning.problem import Problem
from care_core.encoders.kernels import quick_linear
from care_core.tensors.matrices import LazyMatrix, add_rows, evenly, filled, take
from care_core.tensors.nearest import KEPT

ENOUGH = 20  # All the nearest that were found vote. An image with fewer usable ones is searched again.


def build(problem: Problem) -> Iterator[Expert]:
    if (nearest := problem.searched().nearest) is None:
        return
    found, rows = nearest.among(problem.labelled, problem.groups, KEPT, ENOUGH)
    neighbours = problem.positions.int()[rows]
    similarities, absent = _finer_similarities(problem, nearest.features, rows), ~found.isfinite()
    # A class that no neighbour has gets the vote of the least similar one.
    least = similarities.masked_fill(absent, 1).amin(1, keepdim=True)
    shares = ((similarities - least) / constants.NEIGHBOUR_TEMPERATURE).exp_().masked_fill_(absent, 0)

    def learn(targets: Targets) -> LazyMatrix:
        def scores(rows: Tensor) -> Tensor:
            votes, classes = shares.new_ones(len(rows), len(problem.classes)), len(problem.classes)
            cells = torch.arange(len(rows), device=rows.device)[:, None] * classes + targets.labels[neighbours[rows]]
            add_rows(votes.view(-1), cells.flatten(), shares[rows].flatten())
            return votes.log_()

        return standardised(problem, scores)

    yield Expert("neighbours", learn)


def _finer_similarities(problem: Problem, features: Tensor, others: Tensor) -> Tensor:
    """Each image's cosines with its `others` [N, K], once the features [N, D] are half whitened.

    The strongest axes part the broad kinds of image, and would drown those that part look-alike classes.
    """
    width = features.shape[1]
    sample = take(features, evenly(problem.rows[problem.train], width))
    variances, axes = torch.linalg.eigh((sample.T @ sample).cpu().double())
    floor = constants.WHITENING_RIDGE * variances.mean() + 1e-9  # A small dataset shows little of the lesser axes.
    metric = ((axes * (variances + floor).rsqrt()) @ axes.T).float().to(features.device)

    def products(rows: Tensor) -> Tensor:
        """[R, 1 + K]: with itself, then with its others."""
        partners = torch.cat([rows[:, None], others[rows]], 1)
        theirs = features.index_select(0, partners.flatten()).unflatten(0, partners.shape)
        return torch.einsum("rkd,rd->rk", theirs, quick_linear(take(features, rows), metric))

    found = filled(products, problem.rows, width * (1 + others.shape[1]))
    lengths = found[:, :1].clamp(min=1e-12).sqrt_()
    return found[:, 1:].div_(lengths * lengths[others, 0])
