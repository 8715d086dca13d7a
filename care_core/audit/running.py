"""Runs the checks, and settles each image's label and action with what they find."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from care_core.audit.base import Check, Evidence, Finding, Marks
from care_core.audit.checks import CHECKS
from care_core.audit.review_order import most_similar, priority
from care_core.cleaning.actions import Recommendation, recommend
from care_core.cleaning.methods import Cleaned
from care_core.cleaning.problem import UNLABELLED
from care_core.models.training.supervised import TrainingSet
from care_core.schemas.config import JobConfig
from care_core.schemas.report import AuditSummary
from care_core.tensors.matrices import Probabilities

PAIRS_LISTED = 20


@dataclass(frozen=True)
class Audited:
    findings: list[Finding]
    summaries: list[AuditSummary]
    review: Tensor  # [N], what the checks ask for, whatever people have decided
    drop: Tensor
    recommendation: Recommendation
    priority: NDArray[Any]  # [N], higher where a person's look is worth more
    neighbours: NDArray[Any]  # [N, 5], the rows of the most similar images, padded with -1
    fit_labels: Tensor  # [N], the labels to use, and UNLABELLED for the images that are unfit to train on
    training_set: TrainingSet  # For the adapter.


class Found(NamedTuple):
    findings: list[Finding]
    summaries: list[AuditSummary]
    concern: Tensor  # [N], the highest score among the checks that ask for a review, or 0
    spare: Tensor
    unfit: Tensor


@torch.no_grad()
def own_word(cleaned: Cleaned, audited: Audited, config: JobConfig) -> tuple[Recommendation, Probabilities]:
    """What is stored. On a decided image, it is what the method says without that decision, which may yet be undone."""
    problem, estimate, uploaded = cleaned.problem, cleaned.estimate, cleaned.problem.unreviewed()
    if uploaded is None or estimate.unreviewed is None or problem.reviewed is None:
        return audited.recommendation, estimate.probabilities
    unverified, decided = ~uploaded.verified, problem.reviewed.cpu().numpy()
    plain = recommend(uploaded, estimate.unreviewed, config, audited.review & unverified, audited.drop & unverified)
    columns = {name: np.where(decided, vars(plain)[name], own) for name, own in vars(audited.recommendation).items()}
    return Recommendation(**columns), estimate.unreviewed.probabilities.where(problem.reviewed, estimate.probabilities)


@torch.no_grad()
def audit(cleaned: Cleaned, config: JobConfig, checks: Mapping[str, Check] = CHECKS) -> Audited:
    problem, estimate = cleaned.problem, cleaned.estimate
    found = run_checks(Evidence(problem, cleaned.copies, estimate), checks)
    undecided = problem.present & ~problem.verified  # The audit asks nothing where a person has decided.
    if problem.checked is not None:
        undecided &= problem.checked == UNLABELLED
    concern, unfit = found.concern * undecided, found.unfit & undecided
    recommendation = recommend(problem, estimate, config, concern > 0, found.spare & undecided | unfit)
    labels = problem.given.new_tensor(recommendation.labels)
    fit_labels = labels.masked_fill(unfit, UNLABELLED)
    return Audited(
        found.findings,
        found.summaries,
        found.concern > 0,
        found.spare | found.unfit,
        recommendation,
        priority(estimate, labels, concern).masked_fill(~undecided, -1).cpu().numpy(),
        most_similar(problem).cpu().numpy(),
        fit_labels,
        problem.training_set(fit_labels, estimate.probabilities, config.protected_classes),
    )


def run_checks(evidence: Evidence, checks: Mapping[str, Check] = CHECKS) -> Found:
    problem, findings, summaries = evidence.problem, [], []
    concern = torch.zeros_like(problem.given, dtype=torch.float32)
    spare, unfit = torch.zeros_like(problem.train), torch.zeros_like(problem.train)
    for kind, check in checks.items():
        if (marks := check.run(evidence)) is None:
            continue
        finding = _finding(kind, marks if check.of_classes else marks._replace(found=marks.found & problem.present))
        summaries.append(AuditSummary(kind=kind, title=check.title, count=len(finding.rows), advice=check.advice))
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
    return Found(findings, summaries, concern, spare, unfit)


def _finding(kind: str, marks: Marks) -> Finding:
    rows = marks.found.nonzero()[:, 0]
    related = torch.full_like(rows, -1) if marks.related is None else marks.related[rows]
    scores = marks.scores[rows].cpu().double().clamp(0, 1).round(decimals=4)
    return Finding(kind, rows.cpu().numpy(), scores.numpy(), related.cpu().numpy())
