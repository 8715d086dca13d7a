"""From a method's estimate and the user's rules to a label and an action for every image."""

from dataclasses import dataclass

import torch
from torch import Tensor

from care_core.audit.running import Audit
from care_core.cleaning.problem import UNLABELLED, Estimate, Problem
from care_core.schemas.config import JobConfig
from care_core.schemas.resources import Action

ACTIONS: tuple[Action, ...] = ("keep", "relabel", "review", "drop")
SURE = 0.85  # No row with less confidence is `keep` or `relabel`.
# The share of such rows that may be wrong, wherever in its range the noise lies.
WRONG_KEPT, WRONG_RELABELLED = 0.02, 0.05


@dataclass(frozen=True)
class Decisions:
    """Each [N]."""

    labels: Tensor
    suggested: Tensor
    confidence: Tensor
    actions: Tensor  # Positions in ACTIONS.


def decide(problem: Problem, estimate: Estimate, audit: Audit, config: JobConfig) -> Decisions:
    given = problem.given
    suggested = torch.where(problem.verified, given, estimate.suggested)
    confidence = estimate.probabilities.of(suggested).cpu().double().round(decimals=4)
    confidence[problem.verified.cpu()] = 1
    sure, allowed, likely = (
        test.to(given.device) for test in (confidence >= SURE, confidence >= config.min_confidence, confidence > 0.5)
    )
    stays = problem.has_label_in(config.protected_classes) | estimate.held_back | audit.drop
    may_change = problem.train & allowed & ~stays & (likely | (given != UNLABELLED))
    labels = given if config.suggest_only else torch.where(may_change, suggested, given)

    actions = torch.full_like(given, ACTIONS.index("review"))
    doubt = 1 - torch.minimum(*(extreme.of(suggested) for extreme in estimate.extremes))
    for part in (problem.train, ~problem.train):  # Held-out labels must not sway the training rows.
        open_to_doubt = part & sure & ~problem.verified
        actions[_safest(open_to_doubt & (suggested == given), doubt, WRONG_KEPT)] = ACTIONS.index("keep")
        actions[_safest(open_to_doubt & (labels != given), doubt, WRONG_RELABELLED)] = ACTIONS.index("relabel")
    actions[problem.verified] = ACTIONS.index("keep")
    actions[problem.verified & (labels != problem.uploaded)] = ACTIONS.index("relabel")  # A person's change.
    actions[audit.concern > 0] = ACTIONS.index("review")
    actions[audit.drop | ~problem.present] = ACTIONS.index("drop")
    return Decisions(labels, suggested, confidence, actions)


def _safest(candidates: Tensor, doubt: Tensor, most: float) -> Tensor:
    """The rows of as many `candidates` [N] as can be taken before their mean `doubt` [N] passes `most`."""
    rows = candidates.nonzero()[:, 0]
    doubts, order = doubt[rows].sort(stable=True)
    return rows[order[: int(((doubts.cpu().double() - most).cumsum(0) <= 0).sum())]]
