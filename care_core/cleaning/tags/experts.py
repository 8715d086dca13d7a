"""Scores for each image and tag [N, C], from the image and from the tags of images in other groups."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from care_core.cleaning import constants
from care_core.cleaning.problem import Problem
from care_core.cleaning.tags.labels import Labels
from care_core.cleaning.tags.ridge import FoldRidge
from care_core.tensors.matrices import filled


def score_images(problem: Problem, labels: Labels, folds: list[Tensor]) -> Iterator[tuple[str, Tensor]]:
    targets = labels.given.float() - labels.shares
    for view in problem.views:
        ridge = FoldRidge(partial(problem.centred, view), folds, labels.taught, 2 * constants.RIDGE_PENALTY)
        yield f"linear {view.name}", ridge.predict(targets)
        if view.classes is not None:
            logits = partial(view.text_logits, centre=problem.centres[view.name])
            yield f"text {view.name}", filled(logits, problem.rows, view.images.shape[1])
    for name, probabilities in problem.predictions.items():
        yield name, probabilities.logit(1e-6)


def standardised(scores: Tensor, taught: Tensor) -> Tensor:
    """With a mean of 0 and a spread of 1 for each tag, so that tags can share their weights."""
    variance, mean = torch.var_mean(scores[taught], 0, correction=0)
    return (scores - mean).div_(variance.sqrt().clamp(min=1e-5))
