"""The figures in `report.json`."""

from collections import Counter
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from care_core.audit.running import Audited
from care_core.cleaning.actions import ACTIONS, SURE
from care_core.cleaning.base import Estimate
from care_core.cleaning.methods import Cleaned
from care_core.cleaning.problem import UNLABELLED
from care_core.models.training.model import Model
from care_core.reports.annotators import advise_on, rank_annotators
from care_core.reports.benefit import measure_benefit
from care_core.reports.evaluation import evaluate
from care_core.schemas.report import CONFUSED_PAIRS, ClassReport, ConfusedPair, Report
from care_core.tensors.matrices import Probabilities

WIDE = 0.08  # A range that is wider leaves too much open.


@torch.no_grad()
def build_report(
    cleaned: Cleaned, audited: Audited, seed: int, model: Model | None, truth: NDArray[Any] | None
) -> Report:
    """The labels are scored against `truth` [N] where there is one, and so is the `model`."""
    problem, estimate, recommended = cleaned.problem, cleaned.estimate, audited.recommendation
    labels, suggested = map(problem.given.new_tensor, (recommended.labels, recommended.suggested))
    names, given, rows = problem.classes, problem.given, problem.labelled
    uploaded = problem.uploaded.masked_fill(~problem.train, UNLABELLED)
    noise, noise_range = _noise(estimate, uploaded)
    remaining, remaining_range = _noise(estimate, labels.masked_fill(~problem.train, UNLABELLED))
    answers = 0 if problem.answered is None else int(problem.answered.sum())
    wide = noise_range[1] - noise_range[0] > WIDE

    before, after = problem.count(given), problem.count(labels)
    doubts = _doubts(estimate.probabilities, uploaded)
    wrong = torch.bincount(uploaded[uploaded != UNLABELLED].cpu(), doubts, minlength=len(names))
    rates = wrong / problem.count(uploaded).cpu().clamp(min=1)
    disputed = rows & (suggested != given)
    pairs = Counter(zip(given[disputed].tolist(), suggested[disputed].tolist(), strict=True))
    changed, annotators = labels != given, rank_annotators(problem, estimate)
    return Report(
        estimated_noise_rate=noise,
        estimated_remaining_noise_rate=remaining,
        estimated_noise_range=noise_range,
        estimated_remaining_noise_range=remaining_range,
        trust=_trust(wide, answers),
        spot_check_advised=wide,
        answers=answers,
        images=len(given),
        changed=int((changed & rows).sum()),
        newly_labelled=int((changed & ~rows).sum()),
        actions={action: int((recommended.actions == action).sum()) for action in ACTIONS},
        sure_confidence=SURE,
        classes=[
            ClassReport(name=name, count_before=was, count_after=now, estimated_noise_rate=round(rate, 4))
            for name, was, now, rate in zip(names, before.tolist(), after.tolist(), rates.tolist(), strict=True)
        ],
        confused_pairs=[
            ConfusedPair(given=names[source], suggested=names[target], count=count)
            for (source, target), count in pairs.most_common(CONFUSED_PAIRS)
        ],
        confused_pair_count=len(pairs),
        expert_weights={name: round(weight, 3) for name, weight in estimate.expert_weights.items()},
        annotators=annotators,
        advice=estimate.advice + advise_on(annotators),
        audit=audited.summaries,
        benefit=measure_benefit(problem, audited.fit_labels, seed),
        evaluation=None
        if truth is None
        else evaluate(problem, given.new_tensor(truth), cleaned.history, labels, model),
    )


def _doubts(probabilities: Probabilities, labels: Tensor) -> Tensor:
    """[L]: the probability that each label is wrong, for those of `labels` [N] that are not UNLABELLED."""
    return (1 - probabilities.of(labels.clamp(min=0))).clamp(min=0)[labels != UNLABELLED].cpu().double()


def _noise(estimate: Estimate, labels: Tensor) -> tuple[float, tuple[float, float]]:
    """The share of the labels that is wrong, and its range: the extreme hypotheses, and two standard errors more."""
    tables = [_doubts(table, labels) for table in (estimate.probabilities, *estimate.extremes)]
    count = max(1, len(tables[0]))
    rates = [float(doubts.sum()) / count for doubts in tables]
    # One label's worth is always in doubt, even where the model has none.
    error = 2 * float((tables[0] * (1 - tables[0])).sum() + 1) ** 0.5 / count
    return round(rates[0], 4), (
        round(max(0, min(rates) - estimate.margin - error), 4),
        round(min(1, max(rates) + error), 4),
    )


def _trust(wide: bool, answers: int) -> str:
    if not wide:
        source = f"The images and {answers:,} answers from the spot check" if answers else "The images"
        return f"{source} tell wrong labels from hard cases well, so you can rely on the rows marked keep and relabel."
    step = f"Add to the spot check's {answers:,} answers" if answers else "Answer the spot check"
    return (
        "The images cannot always tell a wrong label from a hard case, so treat the estimate as rough and look at the "
        f"rows marked review. {step} and clean again to narrow the range."
    )
