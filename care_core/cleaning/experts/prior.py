"""How common each class is, recounted every round."""

from collections.abc import Iterator

from care_core.cleaning.experts.base import Expert, Lesson
from care_core.cleaning.problem import Problem
from care_core.tensors.frequencies import log_prior
from care_core.tensors.matrices import Table


def build(problem: Problem) -> Iterator[Expert]:
    def learn(lesson: Lesson) -> Table:
        prior = log_prior(lesson.labels.bincount(minlength=len(problem.classes)) + 1)
        return lambda rows: prior.expand(len(rows), -1)

    yield Expert("prior", learn, votes=False)
