"""Ridge regression onto the labels, for each encoder. Leaving an image's group out has a closed form, so no folds."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from care_core.method.experts.base import Expert, standardised
from care_core.method.problem import Problem

PENALTY = 0.6


def build(problem: Problem) -> Iterator[Expert]:
    for view, features in zip(problem.views, problem.centred(), strict=True):
        yield Expert(f"linear {view.name}", Ridge(normalize(features), problem, PENALTY).score)


class Ridge:
    """With features Z whitened so that the fit is Z Z'Y, the fit without group G is Z (I - Zg'Zg)^-1 (Z'Y - Zg'Yg)."""

    def __init__(self, features: Tensor, problem: Problem, penalty: float) -> None:
        self._labelled, self._classes = problem.labelled, len(problem.classes)
        known = features[self._labelled]
        factor = torch.linalg.cholesky(known.T @ known + penalty * _identity(known.shape[1], known))
        self._queries = torch.linalg.solve_triangular(factor.T, features, upper=True, left=False).contiguous()
        self._teachers = self._queries * self._labelled[:, None]
        self._narrow: list[tuple[Tensor, Tensor]] = []  # Members [G, S], and what each lends to the others [G, S, S].
        self._wide: list[Tensor] = []  # Members of groups with more images than there are dimensions.
        for members in _groups_by_size(problem.groups):
            queries, teachers = self._queries[members], self._teachers[members]
            size, dimensions = teachers.shape[1:]
            if size <= dimensions:
                lent = torch.linalg.solve(
                    _identity(size, known) - teachers @ teachers.mT, queries @ teachers.mT, left=False
                )
                self._queries[members] = queries + lent @ teachers
                self._narrow.append((members, lent))
            else:
                without = _identity(dimensions, known) - teachers.mT @ teachers
                self._queries[members] = torch.linalg.solve(without, queries, left=False)
                self._wide.append(members)

    def fit(self, labels: Tensor) -> Tensor:
        """[N, C]: each image's prediction by the regression that never saw its group."""
        targets = self._queries.new_zeros(len(self._queries), self._classes)
        targets[self._labelled] = one_hot(labels, self._classes).float()
        fitted: Tensor = self._queries @ (self._teachers.T @ targets)
        for members, lent in self._narrow:
            fitted[members] -= lent @ targets[members]
        for members in self._wide:
            fitted[members] -= self._queries[members] @ (self._teachers[members].mT @ targets[members])
        return fitted

    def score(self, labels: Tensor) -> Tensor:
        # The penalty shrinks a rare class's fit the most. This gives that back.
        return standardised(self.fit(labels) / (labels.bincount(minlength=self._classes) + 1).sqrt())


def _identity(size: int, like: Tensor) -> Tensor:
    return torch.eye(size, device=like.device)


def _groups_by_size(groups: Tensor) -> Iterator[Tensor]:
    """For each size S, the members of the groups of that size [G, S]."""
    order = groups.argsort(stable=True)
    sizes = groups.bincount()[groups[order]]
    for size in sizes.unique().tolist():
        yield order[sizes == size].view(-1, size)
