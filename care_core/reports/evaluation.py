"""Scores against true labels. No method ever sees them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from care_core.cleaning.problem import UNLABELLED, Problem
from care_core.models.training.model import Model
from care_core.schemas.report import Evaluation, Scores
from care_core.tensors.frequencies import SHOTS, shots


def evaluate(
    problem: Problem, truth: Tensor, history: Sequence[Tensor], labels: Tensor, model: Model | None
) -> Evaluation:
    """`truth` [N] is UNLABELLED where unknown. `history` holds each round's labels [L], the given ones first."""
    known = truth != UNLABELLED
    best = torch.where(known, truth, problem.given)
    shot_of, scored = shots(problem.count(best)), known[problem.labelled]
    held_out = (~problem.train & (best != UNLABELLED)).nonzero()[:, 0]
    wrong = [(labels != truth[problem.labelled])[scored] for labels in history]
    return Evaluation(
        remaining_noise=[round(float(each.float().mean()), 4) for each in wrong if len(each)],
        labels=scores(labels[known & problem.train], truth[known & problem.train], shot_of),
        model=scores(model.predict(held_out), best[held_out], shot_of) if model else {},
    )


def scores(predicted: Tensor, truth: Tensor, shot_of: Tensor) -> dict[str, Scores]:
    """For all classes and for each shot, where it has images."""
    hits, actual, claimed = (
        labels.bincount(minlength=len(shot_of))
        for labels in (truth[predicted == truth], truth, predicted[predicted >= 0])
    )
    parts = {"all": actual > 0} | {name: (actual > 0) & (shot_of == shot) for shot, name in enumerate(SHOTS)}
    return {
        name: Scores(
            accuracy=round(float(hits[part].sum() / actual[part].sum()), 4),
            macro_f1=round(float((2 * hits / (actual + claimed))[part].mean()), 4),
        )
        for name, part in parts.items()
        if part.any()
    }
