"""The model's parameters, and the probabilities that follow from them. R images, C tags, E experts.

Scores are [C, R, 1 + E], whose first column is all ones. Its weight is the tag's bias.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from care_core.cleaning.tags.hierarchy import Gaussian

HIGHEST_RATES = (0.8, 0.2)  # Were their sum 1, a label would say nothing.


def rates_of(parameters: Tensor) -> tuple[Tensor, Tensor]:
    """The missing and the false rates [C, 2], and their slopes, from their parameters [C, 2]."""
    rates = parameters.sigmoid() * parameters.new_tensor(HIGHEST_RATES)
    return rates, rates * (-parameters).sigmoid()


def weighted(weights: Tensor, scores: Tensor) -> Tensor:
    """[C, R]: the log odds of each tag being true, by the experts alone."""
    return (scores @ weights[..., None])[..., 0]


class Consensus(NamedTuple):
    weights: Gaussian  # [C, 1 + E]
    noise: Gaussian  # [C, 2], the parameters of the missing and the false rate

    @property
    def rates(self) -> Tensor:
        """[C, 2]"""
        return rates_of(self.noise.means)[0]

    def log_odds(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """Each [C, R]: by the experts alone, and their variance."""
        variances = ((scores @ self.weights.covariances) * scores).sum(2)
        return weighted(self.weights.means, scores), variances.clamp_(min=0)

    def evidence(self, given: Tensor) -> tuple[Tensor, Tensor]:
        """Each [R, C]: what the labels `given` [R, C] add to the log odds, and its variance."""
        rates, slopes = rates_of(self.noise.means)
        missing, false = rates.T
        variances = (self.noise.covariances.diagonal(dim1=1, dim2=2) * (slopes / rates).square()).T
        ratios = torch.where(given, (1 - missing) / false, missing / (1 - false))
        return ratios.log_(), torch.where(given, variances[1], variances[0])
