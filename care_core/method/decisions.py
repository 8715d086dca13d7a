"""From a method's outcome and the user's rules to a label and an action for every image."""

from dataclasses import dataclass

import torch
from torch import Tensor

from care_core.cleaning.problem import UNLABELLED, Outcome, Problem
from care_core.method.audit.checks import Audit
from care_core.schemas.config import JobConfig
from care_core.schemas.resources import Action

ACTIONS: tuple[Action, ...] = ("keep", "relabel", "review", "drop")


@dataclass(frozen=True)
class Decisions:
    """Each [N]."""

    labels: Tensor
    suggested: Tensor
    confidence: Tensor
    actions: Tensor  # Positions in ACTIONS.


def decide(problem: Problem, outcome: Outcome, audit: Audit, config: JobConfig) -> Decisions:
    given = problem.given
    suggested = torch.where(problem.verified, given, outcome.suggested)
    confidence = outcome.probabilities.of(suggested).cpu().double().round(decimals=4)
    confidence[problem.verified.cpu()] = 1
    sure, allowed, likely = (
        test.to(given.device)
        for test in (confidence >= outcome.sure, confidence >= config.min_confidence, confidence > 0.5)
    )
    protected = problem.has_label_in(config.protected_classes)
    may_change = problem.train & allowed & ~protected & ~audit.drop & (likely | (given != UNLABELLED))
    labels = given if config.suggest_only else torch.where(may_change, suggested, given)

    actions = torch.full_like(given, ACTIONS.index("review"))
    actions[sure & (suggested == given)] = ACTIONS.index("keep")
    actions[sure & (labels != given)] = ACTIONS.index("relabel")
    if problem.original is not None:  # A person's change, locked in.
        actions[(actions == ACTIONS.index("keep")) & (labels != problem.original)] = ACTIONS.index("relabel")
    actions[audit.concern > 0] = ACTIONS.index("review")
    actions[audit.drop | ~problem.present] = ACTIONS.index("drop")
    return Decisions(labels, suggested, confidence, actions)
