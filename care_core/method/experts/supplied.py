"""Out-of-sample probabilities from the user's own models, or from a tuned encoder."""

from collections.abc import Iterator

from care_core.method.experts.base import Expert, fixed
from care_core.method.problem import Problem


def build(problem: Problem) -> Iterator[Expert]:
    for name, probabilities in problem.predictions.items():
        yield fixed(name, probabilities.clamp(min=1e-6).log())
