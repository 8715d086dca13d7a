"""The CARE paper's consensus update. E experts, N images, C classes; K is the largest K of any image."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from care_core.schemas.config import K_VALUES
from care_core.tensors.frequencies import shots


def class_adaptive_k(counts: Tensor, form: str = "power", values: Sequence[int] = ()) -> Tensor:
    """[C]: each class's K, from 1 to C/2. The paper's is the floor of the fourth root of the class's count."""
    sizes, given = counts.cpu().double().clamp(min=1), torch.tensor(list(values) or K_VALUES[form])
    forms: dict[str, Callable[[], Tensor]] = {
        "power": lambda: sizes.sqrt().sqrt(),
        "log": sizes.log,
        "linear": lambda: (
            given[1] + (given[0] - given[1]) * (sizes - sizes.min()) / (sizes.max() - sizes.min()).clamp(min=1)
        ),
        "step": lambda: given[shots(sizes)],
        "constant": lambda: given.expand(len(sizes)),
    }
    return forms[form]().long().clamp(1, max(1, len(counts) // 2)).to(counts.device)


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


def accumulate(
    table: Tensor, experts: Sequence[Tensor], given: Tensor, k: Tensor, rule: str, base_weight: float | None = 1
) -> None:
    """Equation 4: adds one epoch's votes to `table` [N, C], from each expert's [N, C] and the given labels [N].

    Without a `base_weight` there is no base expert, and agreeing with the given label earns nothing.
    """
    base = torch.full_like(given, base_weight or 0, dtype=table.dtype)
    if experts:
        votes, classes = top_k(torch.stack(list(experts)), k)
        agrees = (classes == given[:, None]) & (votes > 0) & (base_weight is not None)
        for expert_votes, expert_classes in zip(RULES[rule](votes, agrees), classes, strict=True):
            table.scatter_add_(1, expert_classes, expert_votes)
        if rule == "rankwise":  # The paper's Figure 2: where an expert names the label, its mass is the label's vote.
            base[agrees.any(2).any(0)] = 0
    table[torch.arange(len(given), device=given.device), given] += base
