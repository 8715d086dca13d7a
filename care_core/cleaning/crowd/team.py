"""How T annotators differ. A annotations, C classes.

An annotator may guess, without a look at the image. Otherwise they may follow a habit, and give one class the label of
another. Otherwise they make the mistakes that all make, more often or less often by their skill.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor


class Habits(NamedTuple):
    """For each true class, a label's probability is `usual` times that by the shared noise, plus `own`."""

    usual: Tensor  # [A, C]
    own: Tensor  # [A, C]


@dataclass(frozen=True)
class Team:
    errors: Tensor  # [T], the share of an annotator's usual labels that is wrong
    typical_error: float
    guessing: Tensor  # [T], the share of their labels that are guesses
    favourites: Tensor  # [T, C], how often they give each label, apart from the vote in question
    habit_rates: Tensor  # [T, C], how often they give a class the label that their habit has for it
    habit_labels: Tensor  # [T, C]

    def odds(self, by: Tensor) -> Tensor:
        """[A]: each annotator's odds of a usual mistake, with a typical one's as 1."""
        return (self.errors.logit()[by] - torch.tensor(self.typical_error).logit().item()).exp()

    def habits(self, by: Tensor, labels: Tensor) -> Habits:
        guessing, rates = self.guessing[by, None], self.habit_rates[by]
        habitual = rates * (self.habit_labels[by] == labels[:, None])
        guessed = guessing * self.favourites[by, labels][:, None]
        return Habits((1 - rates).mul_(1 - guessing), habitual.mul_(1 - guessing).add_(guessed))
