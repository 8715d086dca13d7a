"""The audit of a dataset of tags, and each image's tags and action with what it finds. N images, C tags."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from numpy.typing import NDArray

from care_core.audit.base import Evidence, Finding
from care_core.audit.checks import CHECKS
from care_core.audit.review_order import most_similar
from care_core.audit.running import run_checks
from care_core.cleaning.actions import TagRecommendation, recommend_tags
from care_core.cleaning.base import Estimate
from care_core.cleaning.tagged import CleanedTags
from care_core.schemas.config import JobConfig
from care_core.schemas.report import AuditSummary

# An image may well have none of the tags, and tags may overlap.
TAG_CHECKS = {kind: check for kind, check in CHECKS.items() if kind not in ("no_class", "overlapping_classes")}


@dataclass(frozen=True)
class AuditedTags:
    findings: list[Finding]
    summaries: list[AuditSummary]
    recommendation: TagRecommendation  # The method's own word, also where a person has decided.
    priority: NDArray[Any]  # [N], as in `Audited`
    neighbours: NDArray[Any]
    labels: torch.Tensor  # [N, C], with people's decisions
    taught: torch.Tensor  # [N], the images for the adapter


@torch.no_grad()
def audit_tags(cleaned: CleanedTags, config: JobConfig) -> AuditedTags:
    """To the checks, each distinct set of tags is a class."""
    problem, estimate, sets = cleaned.problem, cleaned.estimate, int(cleaned.numbers.max()) + 1
    # Copies agree where their tags do. Images whose tags are in doubt are suggested one further set.
    disputed = (estimate.suggested != cleaned.given).any(1) & ~problem.verified
    as_classes = replace(problem, classes=[""] * (sets + 1), given=cleaned.numbers)
    judged = replace(Estimate.without_classes(as_classes), suggested=cleaned.numbers.masked_fill(disputed, sets))
    found = run_checks(Evidence(as_classes, cleaned.copies, judged), TAG_CHECKS)

    plain = problem.unreviewed() or problem
    concern, drop = found.concern * ~plain.verified, (found.spare | found.unfit) & ~plain.verified
    own = recommend_tags(plain, cleaned.uploaded, estimate, config, concern > 0, drop)
    labels, tagged = map(cleaned.given.new_tensor, (own.labels, own.tagged))
    doubt = 1 - estimate.probabilities.where(labels, 1 - estimate.probabilities).prod(1)
    undecided = problem.present & ~problem.verified
    if problem.reviewed is not None:
        undecided &= ~problem.reviewed
    return AuditedTags(
        found.findings,
        found.summaries,
        own,
        doubt.maximum(concern / 2).masked_fill(~undecided, -1).cpu().numpy(),
        most_similar(problem).cpu().numpy(),
        cleaned.given.where(problem.verified[:, None], labels),
        problem.train & (tagged | problem.verified) & ~(found.unfit & undecided),
    )
