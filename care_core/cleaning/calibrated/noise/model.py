"""How true classes turn into given labels. I items, A annotations, C classes; `log_p` [I, C] is the consensus.

    P(given = j | true = c, item)  is proportional to  odds[c, j] * p(j | item) ** dependence,  with odds[c, c] = 1

With no instance dependence, this is the usual noise matrix. With some, mistakes gather on the items that look like
another class, as people's do.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import linear

from care_core.cleaning.calibrated.noise.annotations import Annotations
from care_core.cleaning.crowd.team import Habits
from care_core.encoders.kernels import quick_linear

SLIP = 0.01  # The share of verified labels and of answers that may be wrong all the same.
MOST_PULL = 30  # As a logarithm. A very sharp consensus would overflow.


@dataclass(frozen=True)
class Noise:
    pattern: Tensor  # [C, C]: the odds of each mistake at a level of 1, and 0 on the diagonal
    level: float = 1
    dependence: float = 0
    copying: float = 0  # See `Annotations.log_likelihood`.
    unrelated: float = SLIP  # The share of the copies that only look like their item, and have a class of their own.
    # For any annotations, the factors [A, C] that take out of `pattern` what their own item put in.
    without_own: Callable[[Annotations], Tensor] | None = None

    def odds(self, log_p: Tensor, annotations: Annotations) -> tuple[Tensor, Tensor]:
        """For each true class, at a level of 1: the odds of the given label, and those of any mistake. Each [A, C]."""
        toward, outward = self._typical_odds(log_p, annotations)
        if not annotations.team:
            return toward, outward
        factors = annotations.team.odds(annotations.by)[:, None]
        return toward * factors, outward * factors

    def _typical_odds(self, log_p: Tensor, annotations: Annotations) -> tuple[Tensor, Tensor]:
        labels = annotations.labels.clamp(min=0)
        toward = self.pattern.T.contiguous().index_select(0, labels)
        if self.without_own:
            toward *= self.without_own(annotations)
        if not self.dependence:
            return toward, self.pattern.sum(1).expand_as(toward)
        pull = (self.dependence * log_p).clamp(min=-MOST_PULL).exp()
        product = linear if pull.requires_grad else quick_linear
        outward, pull = annotations.each(product(pull, self.pattern) / pull), annotations.each(pull)
        return toward.mul_(pull.gather(1, labels[:, None])).div_(pull), outward

    def chances(self, log_p: Tensor, annotations: Annotations) -> Tensor:
        """[A, C]: the probability of each label by itself, for each true class."""
        toward, outward = self.odds(log_p, annotations)
        right = annotations.labels[:, None] == torch.arange(log_p.shape[1], device=log_p.device)
        return self.from_odds(right, self.level * toward, self.level * outward, annotations, annotations.habits)

    def usual_share(self, log_p: Tensor, annotations: Annotations) -> Tensor:
        """[A, C]: for each true class, the probability that a label is neither a guess nor a habit."""
        habits = annotations.habits
        assert habits is not None
        return (1 - habits.own / self.chances(log_p, annotations).clamp(min=1e-20)).clamp_(min=0)

    def from_odds(
        self, right: Tensor, toward: Tensor, outward: Tensor, annotations: Annotations, habits: Habits | None
    ) -> Tensor:
        """[A, ...]: the same, from the odds, and from the classes for which the label would be `right`."""
        each = (toward + right).div_(1 + outward)
        if habits:
            each = torch.addcmul(habits.own, habits.usual, each)
        if annotations.has_copies:
            column = -1, *[1] * (each.ndim - 1)
            each *= 1 - self.unrelated * annotations.copied.view(column)
            each += self.chance_if_unrelated(annotations).view(column)
        if len(certain := annotations.certain_at):
            each[certain] = (1 - SLIP) * right[certain] + SLIP / len(self.pattern)
        return each

    def chance_if_unrelated(self, annotations: Annotations) -> Tensor:
        """[A]: the probability that a copy is unrelated to its item, and of the class that its label names."""
        assert annotations.foreseen is not None
        possible = annotations.copied & ~annotations.certain & (annotations.labels >= 0)
        return self.unrelated * possible * annotations.foreseen

    def log_likelihood(self, log_p: Tensor, annotations: Annotations) -> Tensor:
        """[I, C]: of each item's labels together, for each true class."""
        return annotations.log_likelihood(self.chances(log_p, annotations), self.copying)
