"""The adapter's classifier for tags. R images, C tags, D dimensions."""

from dataclasses import replace

import torch
from torch import Tensor

from care_core.cleaning.problem import Problem
from care_core.cleaning.tags import constants
from care_core.cleaning.tags.experts import LEAST_SPREAD
from care_core.cleaning.tags.hierarchy import Prior, maximise
from care_core.cleaning.tags.ridge import TagRidge


@torch.no_grad()
def fit_tagger(problem: Problem, rows: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Weights [C, D] and biases [C] on `problem.joined`, from the probabilities `targets` [R, C] of some rows.

    It is a ridge regression. A slope and a bias for each tag, fitted to held-out scores, make its sigmoid calibrated.
    """
    rows, order = rows.sort()
    targets, taught = targets[order].float(), torch.isin(problem.rows, rows)
    teaching = replace(problem, train=taught, given=torch.zeros_like(problem.given))
    ridge = TagRidge(problem.joined, teaching, constants.RIDGE_PENALTY)
    scores = ridge.held_out(targets, rows).T
    spreads = scores.square().mean(1, keepdim=True).sqrt().clamp(min=LEAST_SPREAD)
    inputs = torch.stack([torch.ones_like(scores), scores / spreads], 1)  # [C, 2, R]

    def derivatives(lines: Tensor) -> tuple[Tensor, Tensor]:
        chances = (lines[:, None] @ inputs).sigmoid()
        return (inputs * (targets.T[:, None] - chances)).sum(2), (inputs * (chances * (1 - chances))) @ inputs.mT

    frequencies = ((targets.sum(0) + 0.5) / (len(rows) + 1)).logit()
    bias = Prior(float(frequencies.mean()), 4, 1, 1, constants.BIAS_SPREAD)
    lines = maximise(derivatives, [bias, Prior(1, 4, 0, 0.3, constants.BIAS_SPREAD)], frequencies).means
    return ridge.weights(targets) * lines[:, 1:] / spreads, lines[:, 0]
