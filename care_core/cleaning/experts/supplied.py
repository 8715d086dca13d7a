"""Out-of-sample probabilities from the user's own models, or from a tuned encoder."""

from collections.abc import Iterator
from functools import partial

from torch import Tensor

from care_core.cleaning.experts.base import Expert, fixed
from care_core.cleaning.problem import Problem


def build(problem: Problem) -> Iterator[Expert]:
    for name, probabilities in problem.predictions.items():
        yield fixed(name, problem, partial(_logarithms, probabilities))


def _logarithms(probabilities: Tensor, rows: Tensor) -> Tensor:
    return probabilities[rows].clamp_(min=1e-6).log_()
