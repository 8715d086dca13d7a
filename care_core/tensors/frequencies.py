"""What follows from how common each class is."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

SHOTS = ("head", "medium", "tail")


def shots(counts: Tensor) -> Tensor:
    """[C]: each class's position in SHOTS. The commonest 30% of classes are the head, and the rarest 30% the tail."""
    ranks = counts.argsort(descending=True, stable=True).argsort()
    return (ranks >= round(0.3 * len(counts))).long() + (ranks >= round(0.7 * len(counts)))


def log_prior(counts: Tensor) -> Tensor:
    """[C]. An empty class counts as 1."""
    counts = counts.clamp(min=1)
    return torch.log(counts / counts.sum())


def logit_adjusted_loss(logits: Tensor, targets: Tensor, counts: Tensor) -> Tensor:
    """Equation 9 of the CARE paper. `targets` are classes [B] or probabilities [B, C]."""
    return cross_entropy(logits + log_prior(counts), targets)
