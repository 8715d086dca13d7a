"""The audit of a dataset that has no labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from care_core.audit.base import Evidence, Finding
from care_core.audit.review_order import most_similar
from care_core.audit.running import run_checks
from care_core.cleaning.actions import ACTIONS, SURE, without_labels
from care_core.cleaning.base import Estimate
from care_core.cleaning.copies.sets import with_copies
from care_core.cleaning.problem import Problem
from care_core.schemas.report import Report


@dataclass(frozen=True)
class AuditedAlone:
    findings: list[Finding]
    actions: NDArray[np.str_]  # [N]
    priority: NDArray[Any]  # [N]
    neighbours: NDArray[Any]  # [N, 5]
    report: Report


@torch.no_grad()
def audit_alone(problem: Problem) -> AuditedAlone:
    """The checks that need labels do not run."""
    problem, copies = with_copies(problem)
    found = run_checks(Evidence(problem, copies, Estimate.without_classes(problem)))
    drop = found.spare | found.unfit
    actions = without_labels(found.concern > 0, drop)
    report = Report(
        estimated_noise_rate=0,
        estimated_remaining_noise_rate=0,
        trust="The dataset has no labels, so its images were only audited.",
        images=len(actions),
        changed=0,
        newly_labelled=0,
        actions={action: int((actions == action).sum()) for action in ACTIONS},
        sure_confidence=SURE,
        classes=[],
        confused_pairs=[],
        expert_weights={},
        advice=[],
        audit=found.summaries,
        audit_only=True,
    )
    priority = found.concern.maximum(drop / 2).cpu().numpy()
    return AuditedAlone(found.findings, actions, priority, most_similar(problem).cpu().numpy(), report)
