"""What a person needs to review the results: which images first, and which others are like them."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from care_core.cleaning.base import Estimate
from care_core.cleaning.problem import UNLABELLED, Problem

SHOWN = 5


def priority(estimate: Estimate, labels: Tensor, concern: Tensor) -> Tensor:
    """[N]: the probability that each of `labels` [N] is wrong, or more where the audit's `concern` [N] asks for it."""
    doubt = 1 - estimate.probabilities.of(torch.where(labels == UNLABELLED, estimate.suggested, labels))
    return doubt.maximum(concern / 2)


def most_similar(problem: Problem) -> Tensor:
    """[N, SHOWN]: rows, padded with -1."""
    rows = problem.rows
    if problem.nearest is None:
        return rows.new_full((len(rows), SHOWN), -1)
    similarities, found = problem.nearest.among(problem.present, rows, SHOWN)
    return pad(found.masked_fill(similarities.isinf(), -1), (0, SHOWN - found.shape[1]), value=-1)
