"""What the methods share that train a model as they relabel, and settle on labels by votes."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from care_core.cleaning.advice import advise_on_names
from care_core.cleaning.base import Method
from care_core.cleaning.calibrated.inference import infer
from care_core.cleaning.problem import Problem
from care_core.models.training.model import Model
from care_core.schemas.config import JobConfig


@dataclass(frozen=True)
class Votes:
    suggested: Tensor  # [N]
    model: Model
    expert_weights: dict[str, float]

    @classmethod
    def completed(
        cls, problem: Problem, labels: Tensor, model: Model, weights: dict[str, float], prior: Tensor | float
    ) -> Self:
        """The labelled images have `labels` [L]. The model predicts the rest, with the log `prior` [C]."""
        suggested = problem.given.clone()
        suggested[problem.labelled] = labels
        suggested[~problem.labelled] = model.predict(problem.rows[~problem.labelled], prior)
        return cls(suggested, model, weights)


class VotingMethod(Method):
    leaves_model = True

    @abstractmethod
    def vote(self, problem: Problem) -> Votes: ...

    def fit(self, problem: Problem) -> Self:
        votes = self.vote(problem)
        # Votes are not probabilities, so the confidence in them comes from the calibrated model.
        calibrated = infer(problem, self.setup.config.seed)
        self.model, self.estimate = (
            votes.model,
            replace(
                calibrated,
                suggested=votes.suggested,
                held_back=torch.zeros_like(calibrated.held_back),
                expert_weights=votes.expert_weights,
                advice=advise_on_names(problem, calibrated.suggested),
            ),
        )
        return self

    @staticmethod
    def trainings(config: JobConfig) -> int:
        return 1
