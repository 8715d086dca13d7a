"""Runs the checks. A new one is a file with a `CHECK`, and an entry in `CHECKS`."""

from dataclasses import dataclass

import torch
from torch import Tensor

from care_core.audit.base import Evidence, Finding, Marks
from care_core.audit.checks import (
    blank,
    blurred,
    conflicting_duplicate,
    exact_duplicate,
    leak,
    near_duplicate,
    no_class,
    overlapping_classes,
    tiny,
)
from care_core.cleaning.problem import UNLABELLED
from care_core.schemas.report import AuditSummary

CHECKS = (
    exact_duplicate.CHECK,
    near_duplicate.CHECK,
    conflicting_duplicate.CHECK,
    leak.CHECK,
    no_class.CHECK,
    overlapping_classes.CHECK,
    blank.CHECK,
    tiny.CHECK,
    blurred.CHECK,
)
PAIRS_LISTED = 20


@dataclass(frozen=True)
class Audit:
    findings: list[Finding]
    summaries: list[AuditSummary]
    undecided: Tensor  # [N], false where a person has decided. The rest are [N] too, and ask nothing there.
    concern: Tensor  # The highest score among the checks that ask for a review, or 0.
    drop: Tensor
    unfit: Tensor


def audit(evidence: Evidence) -> Audit:
    problem, findings, summaries = evidence.problem, [], []
    concern = torch.zeros_like(problem.given, dtype=torch.float32)
    spare, unfit = torch.zeros_like(problem.train), torch.zeros_like(problem.train)
    for check in CHECKS:
        if (marks := check.run(evidence)) is None:
            continue
        finding = _finding(
            check.kind, marks if check.of_classes else marks._replace(found=marks.found & problem.present)
        )
        summaries.append(AuditSummary(kind=check.kind, title=check.title, count=len(finding.rows), advice=check.advice))
        if check.of_classes:
            worst = (-finding.scores).argsort(stable=True)[:PAIRS_LISTED]
            summaries[-1].classes = [
                [problem.classes[side[at]] for side in (finding.rows, finding.related)] for at in worst
            ]
            continue
        findings.append(finding)
        if marks.review is not None:
            concern = concern.maximum(marks.scores.masked_fill(~marks.review, 0))
        if marks.spare is not None:
            spare |= marks.spare
        if marks.unfit is not None:
            unfit |= marks.unfit
    undecided = problem.present & ~problem.verified
    if problem.checked is not None:
        undecided &= problem.checked == UNLABELLED
    return Audit(findings, summaries, undecided, concern * undecided, (spare | unfit) & undecided, unfit & undecided)


def _finding(kind: str, marks: Marks) -> Finding:
    rows = marks.found.nonzero()[:, 0]
    related = torch.full_like(rows, -1) if marks.related is None else marks.related[rows]
    scores = marks.scores[rows].cpu().double().clamp(0, 1).round(decimals=4)
    return Finding(kind, rows.cpu().numpy(), scores.numpy(), related.cpu().numpy())
