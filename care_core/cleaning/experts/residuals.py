"""Corrects the consensus where the given labels of similar images keep surprising it.

The other experts learn from the cleaned labels, which mostly repeat their own opinion, mistakes and all. Only the step
from an image's consensus to its posterior is news. Noise that the model expects cancels out of those steps, so a
regression onto them finds what the consensus gets wrong.
"""

from collections.abc import Iterator
from functools import partial

import torch

from care_core.cleaning import constants
from care_core.cleaning.experts.base import Expert, Targets
from care_core.cleaning.experts.linear import Ridge
from care_core.cleaning.problem import Problem
from care_core.tensors.matrices import LazyMatrix, take


def build(problem: Problem) -> Iterator[Expert]:
    if (nearest := problem.searched().nearest) is None:
        return
    ridge = Ridge(partial(take, nearest.features), problem, constants.RESIDUAL_PENALTY)

    def learn(targets: Targets) -> LazyMatrix:
        if targets.residuals is None:
            return lambda rows: torch.zeros(len(rows), len(problem.classes), device=rows.device)
        return ridge.scores(targets.residuals, targets.labels)

    yield Expert("surprises", learn, votes=False)  # Its name in the report.
