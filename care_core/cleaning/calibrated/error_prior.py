"""How often the experts can be wrong, judged without any label.

The likelihood often cannot tell "one label in ten is wrong" from "the experts are right nine times in ten". The layout
of the images gives a floor and a ceiling for the second.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from care_core.cleaning import constants
from care_core.cleaning.experts.ensemble import Ensemble
from care_core.cleaning.problem import Problem


class ErrorPrior(NamedTuple):
    least: float
    most: float

    @classmethod
    def measure(cls, problem: Problem, ensemble: Ensemble, rows: Tensor) -> Self:
        """On some of the images, by experts that have taught themselves."""
        each, parted = ensemble.scores(rows), 0.0
        scores = each.sum(0)
        if problem.nearest is not None:
            # Experts that put close neighbours in different classes err about as often.
            similarities, closest = problem.nearest.among(problem.labelled, problem.groups, 1)
            differ = ensemble.predicted(closest[rows, 0]) != scores.argmax(1)
            parted = float((differ & similarities[rows, 0].isfinite()).float().mean())
        # The experts have no weights yet, so a useless one that does not learn could blur a gap that the others see.
        return cls(constants.ERROR_FLOOR * parted, min(_ceiling(scores), _ceiling(each[ensemble.learners].sum(0))))

    def log_density(self, errors: Tensor) -> Tensor:
        """Flat between the bounds, and log-normal outside them."""
        errors = errors.clamp(min=1e-9)
        outside = torch.maximum(self.least / errors, errors / max(self.least, self.most)).clamp(min=1)
        return (outside.log() / constants.ERROR_SPREAD).square() / -2


def _ceiling(scores: Tensor) -> float:
    """Experts err near the borders between classes. So where few images lie there, the experts are seldom wrong."""
    best, predicted = scores.topk(2)
    margins, predicted = best[:, 0] - best[:, 1], predicted[:, 0]
    # Each class counts equally, so that a large class that swallows a small one does not pass for a cluster.
    sizes = predicted.bincount(minlength=scores.shape[1])
    narrow = predicted[margins < margins.median() / 2].bincount(minlength=len(sizes))
    between = float(torch.where(sizes > 0, narrow / sizes, 1).mean()) + 1 / len(margins)
    between += (between / len(margins)) ** 0.5
    # With no gap at all, about a quarter of the images lie between.
    return min(1, 2 * between**2 / (1 - 4 * between)) if between < 0.25 else 1
