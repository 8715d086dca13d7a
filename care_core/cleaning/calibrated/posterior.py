"""The posterior over the hypotheses, and the three hypotheses that stand for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from scipy.special import betaincinv
from torch import Tensor

from care_core.cleaning import constants
from care_core.cleaning.calibrated.error_prior import ErrorPrior
from care_core.cleaning.calibrated.grid import Grid
from care_core.cleaning.calibrated.hypothesis import Hypothesis
from care_core.cleaning.calibrated.noise.model import SLIP

TAIL = 0.05  # Of the posterior, beyond each extreme hypothesis.
WEIGHTS = (0.185, 0.63, 0.185)  # Pearson and Tukey's, for a mean from the 5% point, the median and the 95% point.


class Choice(NamedTuple):
    grid: int  # Its position among those that were offered.
    hypothesis: Hypothesis


class Hypotheses(NamedTuple):
    least_noise: Choice
    likeliest: Choice
    most_noise: Choice
    margin: float  # By which the share of wrong labels may be lower still, since the model is inexact.


@dataclass(frozen=True)
class Posterior:
    items: int  # That the grids were scored on.
    copies: float  # The share of their labels that is not alone on its item.
    error_prior: ErrorPrior
    answers: tuple[float, float]  # How many of the spot check's found a wrong label, and how many a right one.

    def choose(self, grids: Sequence[Grid], free_form: Sequence[bool]) -> Hypotheses:
        """A `free_form` pattern of mistakes can also mimic the experts' own errors, so the weaker they are, the more
        it must explain. How much is unsure too: the low end asks for twice as much, and the high end for nothing.
        """
        table = torch.cat([self._tabulate(number, grid, free_form[number]) for number, grid in enumerate(grids)], 1)
        rates, scores, errors, dependences, copying, free, numbers, cells = table[:, table[0].argsort(stable=True)]
        error = float(errors[scores.argmax()])
        cost = self.items * constants.WEAKNESS * error**2 * free
        # Copies that were labelled one by one show their noise without the experts.
        error *= 1 - self.copies * (1 - float(copying[scores.argmax()]))
        margin, weakness = constants.MODEL_ERROR * error, constants.WEAKNESS * error**2
        # Mistakes that follow the image's looks are partly the experts' mistakes too, and those cannot be seen.
        unseen = float(scores.softmax(0) @ (dependences * rates.clamp(max=error)))

        def quantile(log_density: Tensor, share: float) -> float:
            return float(rates[torch.searchsorted(log_density.softmax(0).cumsum(0), share)])

        def best(log_density: Tensor, least: float, most: float) -> Choice:
            inside = (rates >= min(least, float(rates[-1]))) & (rates <= max(most, float(rates[0])))
            at = log_density.masked_fill(~inside, -torch.inf).argmax()
            return Choice(int(numbers[at]), grids[int(numbers[at])].hypothesis(int(cells[at])))

        fair, wary = scores - cost, scores - 2 * cost
        # The answers bound the noise however inexact the model is.
        wrong, right = self.answers
        least, most = betaincinv(wrong + 0.5, right + 0.5, [TAIL / 2, 1 - TAIL / 2]).tolist()
        lower, upper = quantile(fair, 0.25), quantile(fair, 0.75)
        least = least if wrong else 0
        low = min(max(quantile(wary, TAIL), least), lower)
        high = max(min(quantile(scores, 1 - TAIL) + margin + weakness + unseen, most), upper)
        # The margin lowers the level. A lower rate would pick absurd hypotheses where the mistakes are plain.
        margin, (number, hypothesis) = max(0, min(margin, low - least)), best(wary, 0, low)
        noise = replace(hypothesis.noise, level=hypothesis.noise.level * (1 - margin / low if low else 0))
        lowest = Choice(number, replace(hypothesis, noise=noise))
        return Hypotheses(lowest, best(fair, lower, upper), best(scores, high, 1), margin)

    def _tabulate(self, number: int, grid: Grid, free_form: bool) -> Tensor:
        """A column for each hypothesis, with the rows that `choose` names.

        Every level of noise is as likely as any other beforehand, and the levels lie closest near 0.
        """
        kinds = torch.tensor([(noise.dependence, noise.copying, noise.unrelated > SLIP) for noise in grid.noises])
        dependences, copying, unrelated = kinds.T[..., None, None]
        errors, cells = grid.errors[:, None], torch.arange(grid.rates.numel()).view_as(grid.rates)
        prior = self.error_prior.log_density(errors) - (dependences / constants.DEPENDENCE_SPREAD).square() / 2
        # That many copies are unrelated is free-form too. It is likely enough of a few matches, but not of a dataset's.
        prior -= unrelated * self.items * constants.WEAKNESS * (self.copies * errors).square()
        facts = copying, torch.tensor(free_form), torch.tensor(number), cells
        rows = torch.broadcast_tensors(grid.rates, grid.log_likelihood + prior, errors, dependences, *facts)
        return torch.stack([row.flatten().float() for row in rows])
