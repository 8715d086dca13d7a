"""The experts, once they have learnt from one set of targets."""

from collections.abc import Sequence

import torch
from torch import Tensor

from care_core.cleaning.experts.base import Expert, Targets
from care_core.tensors.matrices import chunks, filled


class Ensemble:
    def __init__(self, experts: Sequence[Expert], targets: Targets, classes: int) -> None:
        self._tables, self._classes = [expert.learn(targets) for expert in experts], classes
        self.learners = [number for number, expert in enumerate(experts) if expert.learns]

    def scores(self, rows: Tensor) -> Tensor:
        """[E, R, C]"""
        distinct, places = rows.unique_consecutive(return_inverse=True)
        if len(distinct) < len(rows):  # An image comes once for each of its votes.
            return self.scores(distinct)[:, places]
        whole, start = torch.empty(len(self._tables), len(rows), self._classes, device=rows.device), 0
        for part in chunks(rows, self._classes):
            for number, table in enumerate(self._tables):
                whole[number, start : start + len(part)] = table(part)
            start += len(part)
        return whole

    def predicted(self, rows: Tensor) -> Tensor:
        """[R]: the classes with the best mean score."""
        return filled(lambda part: self.scores(part).sum(0).argmax(1), rows, self._classes)
