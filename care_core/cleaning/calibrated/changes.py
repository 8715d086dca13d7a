"""Which of the suggested changes are safe to make."""

import torch
from torch import Tensor

from care_core.cleaning import constants
from care_core.cleaning.problem import Problem
from care_core.tensors.matrices import Probabilities, ranks_within


def held_back(problem: Problem, likely: Probabilities, least_noise: Probabilities) -> Tensor:
    """[N]: the labelled images whose likeliest class is not their label, but which keep that label.

    A change gains the probability that it mends a label, less the probability that it breaks one, and breaking costs
    more where the image would leave a rarer class for a commoner one. Each change must gain by the `likely`
    probabilities. Each class's changes, the best first, must gain in sum even by the hypothesis with the `least_noise`.
    """
    given, suggested = problem.given.clamp(min=0), likely.best
    sizes = problem.count(suggested) + 1
    cost = (sizes[suggested] / sizes[given]).clamp(min=1) ** constants.RARITY_POWER
    gain, least_gain = (chances.of(suggested) - cost * chances.of(given) for chances in (likely, least_noise))
    disputed = problem.labelled & (suggested != given)

    rows = problem.rows[disputed & (gain > 0)]
    rows = rows[least_gain[rows].argsort(descending=True, stable=True)]
    rows = rows[given[rows].argsort(stable=True)]
    totals = torch.cat([torch.zeros(1), least_gain[rows].cpu()]).double().cumsum(0)
    firsts = torch.arange(len(rows)) - ranks_within(given[rows]).cpu()
    disputed[rows[(totals[1:] > totals[firsts]).to(rows.device)]] = False
    return disputed
