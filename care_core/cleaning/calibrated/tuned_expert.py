"""With `adaptformer`, a tuned encoder as a further expert."""

from dataclasses import replace

import torch

from care_core.cleaning.calibrated.inference import infer
from care_core.cleaning.folds import deal
from care_core.cleaning.problem import UNLABELLED, Problem
from care_core.models.training.setup import Setup
from care_core.models.training.supervised import train


def with_tuned_expert(problem: Problem, setup: Setup) -> Problem:
    """Adds each image's prediction by an encoder that was tuned without its fold.

    The labels that it is tuned on are cleaned without that fold too, so the fold's labels cannot reach it that way.
    """
    folds = deal(problem, setup.config.folds, setup.config.seed)
    predicted = problem.given.new_zeros(len(folds), len(problem.classes), dtype=torch.float32)
    for fold in folds.unique().tolist():
        rest = replace(problem, train=problem.train & (folds != fold))
        if rest.count(rest.given).count_nonzero() < 2:  # Too few groups: this fold's prediction stays uniform.
            continue
        estimate = infer(rest, setup.config.seed)
        labels = estimate.suggested.masked_fill(~rest.labelled, UNLABELLED)
        model = train(
            rest.training_set(labels, estimate.probabilities, setup.config.protected_classes), setup, f"fold-{fold}"
        )
        predicted[folds == fold] = model.logits((folds == fold).nonzero()[:, 0])
    return replace(problem, predictions=problem.predictions | {f"tuned {problem.views[0].name}": predicted.softmax(1)})
