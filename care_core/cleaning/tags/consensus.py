"""The model's parameters, and the probabilities that follow from them. R images, C tags, E experts."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, pad

BIAS, MISSING, FALSE = -3, -2, -1  # A tag's P parameters are the E weights, and then these as log odds.


class Consensus(NamedTuple):
    """A Gaussian posterior over each tag's parameters. Its methods take the experts' scores [C, R, E]."""

    means: Tensor  # [C, P]
    covariances: Tensor  # [C, P, P]

    def log_odds(self, scores: Tensor) -> Tensor:
        """[C, R]: of the tag being true, by the experts alone."""
        return torch.baddbmm(self.means[:, BIAS, None, None], scores, self.means[:, :BIAS, None])[..., 0]

    def posterior(self, scores: Tensor, given: Tensor, tagged: Tensor) -> tuple[Tensor, Tensor]:
        """The log odds once `given` [C, R] counts too where an image is `tagged` [R], and their standard error."""
        missing, false = self.means[:, MISSING, None], self.means[:, FALSE, None]
        signs = 1 - 2 * given.float()
        evidence = logsigmoid(signs * missing) - logsigmoid(-signs * false)
        slopes = torch.stack([signs * (-signs * missing).sigmoid(), signs * (signs * false).sigmoid()], 2)
        gradient = torch.cat([pad(scores, (0, 1), value=1), slopes * tagged[:, None]], 2)
        variance = ((gradient @ self.covariances) * gradient).sum(2)
        return self.log_odds(scores) + evidence * tagged, variance.clamp_(min=0).sqrt_()

    def rates(self, errors: float = 0) -> Tensor:
        """[2, C]: of missing tags and of false ones, moved by so many standard errors."""
        spreads = self.covariances.diagonal(dim1=1, dim2=2).clamp(min=0).sqrt()
        return (self.means + errors * spreads)[:, MISSING:].sigmoid().T
