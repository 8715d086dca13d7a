from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from torch import Tensor

from care_core.cleaning.problem import Problem
from care_core.tensors.matrices import LazyMatrix, Sparse, evenly, take

SPREAD_CELLS = 2**22


class Targets(NamedTuple):
    """What the last round made of the problem's L labelled images."""

    labels: Tensor  # [L]
    residuals: Sparse | None = None  # Each image's posterior less its consensus. The first round has none.


class Expert(NamedTuple):
    """A source of evidence.

    `learn` gives a table of scores for any images [R, C], higher where the class is likelier. An image's scores must
    not depend on its own part of the targets, nor on that of its group. The consensus learns the expert's weight, so a
    useless expert does no harm.
    """

    name: str
    learn: Callable[[Targets], LazyMatrix]
    votes: bool = True  # Its best score is an opinion of the image's class.
    learns: bool = True


def standardised(problem: Problem, scores: LazyMatrix) -> LazyMatrix:
    """Scores with a spread of 1, so that experts' weights can be compared."""

    def centred(rows: Tensor) -> Tensor:
        table = scores(rows)
        return table - table.mean(1, keepdim=True)

    sample = centred(evenly(problem.rows, len(problem.classes), SPREAD_CELLS))
    spread = (sample.square().mean() * sample.numel() / (sample.numel() - 1)).sqrt().clamp(min=1e-6)
    if len(sample) < len(problem.rows):
        return lambda rows: centred(rows).div_(spread)
    return partial(take, sample.div_(spread))


def fixed(name: str, problem: Problem, scores: LazyMatrix) -> Expert:
    """An expert that does not learn from the labels."""
    scaled = standardised(problem, scores)
    return Expert(name, lambda _: scaled, learns=False)
