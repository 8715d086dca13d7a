"""Experts that learn from some of the labels, and learn again once a hypothesis has corrected those."""

from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from care_core.cleaning.calibrated.hypothesis import Hypothesis
from care_core.cleaning.calibrated.noise.annotations import Annotations
from care_core.cleaning.experts import build_experts
from care_core.cleaning.experts.base import Targets
from care_core.cleaning.experts.ensemble import Ensemble
from care_core.cleaning.problem import Problem
from care_core.tensors.matrices import Sparse

RESIDUALS = 3  # The classes of each image for which they are kept.


class ExpertTrainer:
    """The problem's labelled images teach. Those that are verified or `unjudged` [N] keep their labels throughout."""

    def __init__(self, problem: Problem, annotations: Annotations, unjudged: Tensor) -> None:
        self.experts, self._problem, self._fixed = build_experts(problem), problem, problem.verified | unjudged
        self._taught = annotations.only(problem.labelled[annotations.rows])
        self._classes, self._rows = len(problem.classes), problem.rows[problem.labelled]
        self._order = self._taught.rows[self._taught.firsts].argsort()

    def learn(self, targets: Targets) -> Ensemble:
        return Ensemble(self.experts, targets, self._classes)

    @cached_property
    def as_given(self) -> Ensemble:
        """Experts that take the labels at their word."""
        return self.learn(Targets(self._problem.given[self._rows]))

    @cached_property
    def self_taught(self) -> Ensemble:
        """Experts that have learnt from their own predictions, and so have lost the habits that the labels have."""
        return self.learn(Targets(self.as_given.predicted(self._rows)))

    def corrected(self, ensemble: Ensemble, hypothesis: Hypothesis) -> Targets:
        """Hard labels, since experts that learn from soft ones learn systematic noise too."""
        labels, residuals = [], []
        for batch in self._taught.batches(self._classes):
            scores, fixed = ensemble.scores(batch.rows), self._fixed[batch.rows].nonzero()[:, 0]
            posterior = hypothesis.posterior(scores, batch)
            if len(fixed):
                posterior[fixed] = one_hot(batch.labels[fixed], self._classes).float()
            if not batch.single:
                posterior, scores = posterior[batch.firsts], scores[:, batch.firsts]
            labels.append(posterior.argmax(1))
            residuals.append(Sparse.greatest(posterior.sub_(hypothesis.consensus(scores).exp()), RESIDUALS))
        order = self._order
        return Targets(torch.cat(labels)[order], Sparse(*map(torch.cat, zip(*residuals, strict=True))).for_rows(order))
