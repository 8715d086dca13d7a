"""The result of a method that trains as it relabels."""

from dataclasses import dataclass
from typing import Self

from torch import Tensor

from care_core.cleaning.problem import Problem
from care_core.models.training.model import Model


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
