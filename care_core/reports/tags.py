"""The figures in `report.json`, for a dataset of tags. A label is an image's whole set of them."""

import torch

from care_core.audit.tags import AuditedTags
from care_core.cleaning.actions import ACTIONS, SURE
from care_core.cleaning.tagged import CleanedTags
from care_core.reports.figures import WIDE
from care_core.schemas.report import ClassReport, Report, TagReport


@torch.no_grad()
def build_tag_report(cleaned: CleanedTags, audited: AuditedTags) -> Report:
    problem, estimate = cleaned.problem, cleaned.estimate
    rows = problem.train & (problem.uploaded >= 0)
    chances = torch.where(problem.verified[:, None], cleaned.given.float(), estimate.probabilities)[rows]
    given, labels = cleaned.uploaded[rows], audited.labels[rows]
    false = ((1 - chances) * given).sum(0) / given.sum(0).clamp(min=1)
    missing = (chances * ~given).sum(0) / chances.sum(0).clamp(min=1)
    noise, remaining = (float(1 - chances.where(own, 1 - chances).prod(1).mean()) for own in (given, labels))
    below, above = estimate.noise_rate - estimate.noise_range[0], estimate.noise_range[1] - estimate.noise_rate
    before, after = given.sum(0), audited.labels[problem.train].sum(0)
    counts = (one.tolist() for one in (before, after, false))
    changes = (one.tolist() for one in ((labels & ~given).sum(0), (given & ~labels).sum(0), missing, false))

    def bounds(rate: float) -> tuple[float, float]:
        return round(max(0, rate - below), 4), round(min(1, rate + above), 4)

    return Report(
        estimated_noise_rate=round(noise, 4),
        estimated_remaining_noise_rate=round(remaining, 4),
        estimated_noise_range=bounds(noise),
        estimated_remaining_noise_range=bounds(remaining),
        trust=_trust(below + above > WIDE),
        spot_check_advised=below + above > WIDE,
        images=len(rows),
        changed=int((labels != given).any(1).sum()),
        newly_labelled=int((audited.taught & ~rows).sum()),
        actions={action: int((audited.recommendation.actions == action).sum()) for action in ACTIONS},
        sure_confidence=SURE,
        classes=[
            ClassReport(name=name, count_before=was, count_after=now, estimated_noise_rate=round(rate, 4))
            for name, was, now, rate in zip(problem.classes, *counts, strict=True)
        ],
        tags=[
            TagReport(name=name, added=more, removed=fewer, missing_rate=round(lack, 4), false_rate=round(wrong, 4))
            for name, more, fewer, lack, wrong in zip(problem.classes, *changes, strict=True)
        ],
        confused_pairs=[],
        expert_weights={name: round(weight, 3) for name, weight in estimate.expert_weights.items()},
        advice=estimate.advice,
        audit=audited.summaries,
    )


def _trust(wide: bool) -> str:
    counted = "An image's label counts as wrong if any one tag is missing or false."
    if not wide:
        return f"{counted} The images tell such tags from hard cases well."
    return (
        f"{counted} The images cannot always tell such a tag from a hard case, so treat the estimate as rough, and "
        "look at the rows marked review. The spot check measures what is left."
    )
