"""The interface of the cleaning methods. N images, L of them labelled."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar, Self

from torch import Tensor

from care_core.cleaning.crowd.team import Team
from care_core.cleaning.problem import Problem
from care_core.models.training.model import Model
from care_core.models.training.setup import Setup, ignore
from care_core.schemas.config import JobConfig
from care_core.tensors.matrices import Probabilities

OnRound = Callable[[Tensor], None]  # Told the labelled images' labels [L] after each epoch or round.


@dataclass(frozen=True)
class Estimate:
    suggested: Tensor  # [N]
    held_back: Tensor  # [N], where the suggestion is not safe enough to replace the label
    probabilities: Probabilities  # Of each class being the true one
    extremes: tuple[
        Probabilities, Probabilities
    ]  # The same if the labels have the least noise that fits them, and the most
    margin: float  # By which the share of wrong labels may lie below what the least noise gives.
    expert_weights: dict[str, float]
    votes: dict[str, Tensor]  # The class that each expert favours [N].
    consensus: Probabilities  # From the experts alone, without the image's label
    evidence: Tensor  # [N], how likely the given label was beforehand
    unjudged: Tensor  # [N], where the evidence is too thin to judge the label
    advice: list[str] = field(default_factory=list)
    team: Team | None = None  # Where annotators were weighed.
    # By the same experts, for `Problem.unreviewed`. It shows once a decision is undone.
    unreviewed: Estimate | None = None

    @classmethod
    def without_classes(cls, problem: Problem) -> Self:
        """For a problem with no label: nothing is suggested, and nothing is judged."""
        none, all_of_them = Probabilities.empty(problem.given, 0), problem.given < 0
        return cls(problem.given, all_of_them, none, (none, none), 0, {}, {}, none, all_of_them.float(), all_of_them)

    @property
    def predicted(self) -> Tensor:
        """[N]: the likeliest class by the experts alone."""
        return self.consensus.best


class Method(ABC):
    """Estimates each image's true class. As in scikit-learn, `fit` leaves its results as attributes."""

    leaves_model: ClassVar[bool] = False  # It trains one as it relabels, which then needs no further training.
    estimate: Estimate
    model: Model | None = None

    def __init__(self, setup: Setup, on_round: OnRound = ignore) -> None:
        self.setup, self.on_round = setup, on_round

    @abstractmethod
    def fit(self, problem: Problem) -> Self: ...

    @staticmethod
    @abstractmethod
    def trainings(config: JobConfig) -> int:
        """How many times `fit` trains a model on the labelled images, from which a job's progress follows."""
