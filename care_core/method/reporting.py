"""The figures in `report.json`."""

from collections import Counter

import torch
from torch import Tensor

from care_core.cleaning.problem import UNLABELLED, Outcome, Problem
from care_core.method.decisions import ACTIONS, Decisions
from care_core.schemas.report import ClassReport, ConfusedPair, Report

CONFUSED_PAIRS = 20


def build_report(problem: Problem, outcome: Outcome, decisions: Decisions) -> Report:
    names, given, rows = problem.classes, problem.given, problem.labelled

    def doubt(labels: Tensor) -> Tensor:
        """[N]: the probability that each label is wrong."""
        right = outcome.probabilities.of(labels.clamp(min=0))
        return (1 - right).clamp(min=0).masked_fill(problem.verified, 0)

    before, after = problem.count(given), problem.count(decisions.labels)
    wrong = torch.bincount(given[rows].cpu(), doubt(given)[rows].cpu(), minlength=len(names))
    disputed = rows & (decisions.suggested != given)
    pairs = Counter(zip(given[disputed].tolist(), decisions.suggested[disputed].tolist(), strict=True))
    changed = decisions.labels != given
    returned = problem.train & (decisions.labels != UNLABELLED)
    return Report(
        estimated_noise_rate=round(float(wrong.sum()) / int(rows.sum()), 4),
        estimated_remaining_noise_rate=round(float(doubt(decisions.labels)[returned].mean()), 4),
        images=len(given),
        changed=int((changed & rows).sum()),
        newly_labelled=int((changed & ~rows).sum()),
        actions={action: int((decisions.actions == code).sum()) for code, action in enumerate(ACTIONS)},
        sure_confidence=outcome.sure,
        classes=[
            ClassReport(name=name, count_before=was, count_after=now, estimated_noise_rate=round(bad / max(1, was), 4))
            for name, was, now, bad in zip(names, before.tolist(), after.tolist(), wrong.tolist(), strict=True)
        ],
        confused_pairs=[
            ConfusedPair(given=names[source], suggested=names[target], count=count)
            for (source, target), count in pairs.most_common(CONFUSED_PAIRS)
        ],
        expert_weights={name: round(weight, 3) for name, weight in outcome.expert_weights.items()},
        advice=outcome.advice,
    )
