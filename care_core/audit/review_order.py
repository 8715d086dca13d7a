"""What a person needs to review the results: which images first, and which others are like them."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from care_core.audit.running import Audit
from care_core.cleaning.actions import Decisions
from care_core.cleaning.problem import UNLABELLED, Estimate, Problem

SHOWN = 5


def priority(estimate: Estimate, audit: Audit, decisions: Decisions) -> Tensor:
    """[N]: the probability that the label is wrong, or more where the audit asks. It is -1 where that is settled."""
    labels = torch.where(decisions.labels == UNLABELLED, decisions.suggested, decisions.labels)
    doubt = 1 - estimate.probabilities.of(labels)
    return doubt.maximum(audit.concern / 2).masked_fill(~audit.undecided, -1)


def most_similar(problem: Problem) -> Tensor:
    """[N, SHOWN]: rows, padded with -1."""
    rows = problem.rows
    if problem.nearest is None:
        return rows.new_full((len(rows), SHOWN), -1)
    similarities, found = problem.nearest.among(problem.present, rows, SHOWN)
    return pad(found.masked_fill(similarities.isinf(), -1), (0, SHOWN - found.shape[1]), value=-1)
