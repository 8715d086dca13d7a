"""Fisher scoring for P parameters of each of C tags, under a prior that ties the tags together.

A tag's parameters are Gaussian about a trend, which is linear in the log odds of the tag's frequency. The trend and the
spreads about it are fitted too, so a rare tag borrows from the others as far as tags prove to be alike.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

STEPS, DAMPING = 25, 0.7
IMAGINED_TAGS = 4  # The usual spread counts as much as the deviations of so many tags.

# From the parameters [C, P] to the log-likelihood's gradient [C, P] and its Fisher information [C, P, P].
Derivatives = Callable[[Tensor], tuple[Tensor, Tensor]]


class Prior(NamedTuple):
    """Of one parameter. Each `_doubt` is a standard deviation."""

    level: float  # For a tag of the mean frequency.
    level_doubt: float
    slope: float
    slope_doubt: float
    spread: float  # Of the tags about the trend, as is usual.


class Gaussian(NamedTuple):
    means: Tensor  # [C, P]
    covariances: Tensor  # [C, P, P]


def maximise(derivatives: Derivatives, priors: Sequence[Prior], frequencies: Tensor) -> Gaussian:
    """The posterior by Laplace's approximation. Each step solves for the trend first, and the tags follow it."""
    design = torch.stack([torch.ones_like(frequencies), frequencies - frequencies.mean()], 1)  # [C, 2]
    table = frequencies.new_tensor(priors).T
    expected, precisions, usual = table[[0, 2]], table[[1, 3]].flatten() ** -2, table[4] ** 2
    trend, variances, means = expected, usual, design @ expected
    for _ in range(STEPS):
        gradient, information = derivatives(means)
        own = torch.linalg.inv(information + torch.diag(1 / variances))  # The covariances, were the trend known.
        pull, follows = (means - design @ trend) / variances, own / variances
        step = _times(own, gradient - pull)

        curvature = torch.einsum("ca,cb,cpq->apbq", design, design, information @ follows).flatten(2).flatten(0, 1)
        shared = torch.linalg.inv(curvature + torch.diag(precisions))  # The trend's covariance.
        force = (design.T @ (pull + step / variances)).flatten() - (trend - expected).flatten() * precisions
        shift = (shared @ force).view_as(trend)
        shift = shift / (design @ shift).abs().max().clamp(min=1)

        step = _times(follows, design @ shift) + step / step.abs().amax(1, keepdim=True).clamp(min=1)
        trend, means = trend + DAMPING * shift, means + DAMPING * step
        deviations = (means - design @ trend).square() + own.diagonal(dim1=1, dim2=2)
        variances = (deviations.sum(0) + IMAGINED_TAGS * usual) / (len(design) + IMAGINED_TAGS)
    of_trend = torch.einsum("ca,cb,apbq->cpq", design, design, shared.view(*trend.shape, *trend.shape))
    return Gaussian(means, own + follows @ of_trend @ follows.mT)


def _times(matrices: Tensor, vectors: Tensor) -> Tensor:
    return (matrices @ vectors[..., None])[..., 0]
