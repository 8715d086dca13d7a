"""Which of the suggested changes are safe to make. N images, C tags."""

import torch
from torch import Tensor


def safe(proposed: Tensor, least_chance: Tensor) -> Tensor:
    """[N, C]: of the `proposed` changes, each tag's best ones, for as long as they mend more than they break.

    `least_chance` is the least that the probability of a change being right can be.
    """
    gains, order = (2 * least_chance - 1).masked_fill_(~proposed, -torch.inf).sort(dim=0, descending=True, stable=True)
    return torch.zeros_like(proposed).scatter_(0, order, gains.cumsum(0) > 0)
