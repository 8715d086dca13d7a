"""The CARE paper's consensus update. E experts, N images, C classes; K is the largest K of any image."""

from collections.abc import Callable

import torch
from torch import Tensor


def class_adaptive_k(counts: Tensor) -> Tensor:
    """[C]: the floor of the fourth root of each class's count, from 1 to C/2."""
    return counts.cpu().double().sqrt().sqrt().long().clamp(1, max(1, len(counts) // 2)).to(counts.device)


def top_k(probabilities: Tensor, k: Tensor) -> tuple[Tensor, Tensor]:
    """Equations 3 and 5. From [E, N, C] and each image's k [N], votes and classes [E, N, K]. Votes past k are 0."""
    votes, classes = probabilities.topk(int(k.max()), dim=2)
    return votes * (torch.arange(votes.shape[2], device=k.device) < k[:, None]), classes


def by_equations(votes: Tensor, agrees: Tensor) -> Tensor:
    """Equation 6: an expert whose top K holds the given label has its votes multiplied by its top-K mass."""
    return votes * torch.where(agrees.any(2, keepdim=True), votes.sum(2, keepdim=True), 1)


def rankwise(votes: Tensor, agrees: Tensor) -> Tensor:
    """A vote for the given label carries the expert's whole top-K mass, and silences other votes at its rank."""
    return torch.where(agrees, votes.sum(2, keepdim=True), votes * ~agrees.any(0))


RULES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {"equations": by_equations, "rankwise": rankwise}


def accumulate(table: Tensor, probabilities: Tensor, given: Tensor, k: Tensor, rule: str) -> None:
    """Equation 4: adds one epoch's votes to `table` [N, C], from the experts [E, N, C] and the given labels [N]."""
    votes, classes = top_k(probabilities, k)
    agrees = (classes == given[:, None]) & (votes > 0)
    for expert_votes, expert_classes in zip(RULES[rule](votes, agrees), classes, strict=True):
        table.scatter_add_(1, expert_classes, expert_votes)
    table[torch.arange(len(given), device=given.device), given] += 1
