"""How common each class is, recounted every round."""

from collections.abc import Iterator

from care_core.cleaning.experts.base import Expert, Targets
from care_core.cleaning.problem import Problem
from care_core.tensors.frequencies import log_prior
from care_core.tensors.matrices import LazyMatrix, tally


def build(problem: Problem) -> Iterator[Expert]:
    def learn(targets: Targets) -> LazyMatrix:
        prior = log_prior(tally(targets.labels, len(problem.classes)) + 1)
        return lambda rows: prior.expand(len(rows), -1)

    yield Expert("prior", learn, votes=False)
