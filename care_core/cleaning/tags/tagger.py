"""The adapter's classifier for tags: a logistic regression for each. R images, C tags, D dimensions."""

import torch
from torch import Tensor

from care_core.cleaning import constants
from care_core.cleaning.folds import deal
from care_core.cleaning.problem import Problem
from care_core.cleaning.tags.ridge import FoldRidge


@torch.no_grad()
def fit_tagger(problem: Problem, rows: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Weights [C, D] and biases [C] on `problem.joined`, from the probabilities `targets` [R, C] of some rows."""
    fold_of, taught = deal(problem, 5, 0), torch.isin(problem.rows, rows)
    folds = [problem.rows[fold_of == fold] for fold in fold_of.unique()]
    centred = targets.new_zeros(len(taught), targets.shape[1]).index_put_((rows,), targets - targets.mean(0))
    held = FoldRidge(problem.joined, folds, taught, constants.RIDGE_PENALTY).predict(centred)[rows]
    spread = held.std(0, correction=0).clamp(min=1e-5)
    inputs = torch.stack([held / spread, torch.ones_like(held)], 2).transpose(0, 1)
    line, prior = targets.new_zeros(targets.shape[1], 2, 1), 0.1 * torch.eye(2, device=rows.device)
    for _ in range(20):
        chances = (inputs @ line).sigmoid()
        curvature = (inputs * chances * (1 - chances)).mT @ inputs + prior
        line += torch.linalg.solve(curvature, inputs.mT @ (targets.T[..., None] - chances) - prior @ line)
    features = problem.joined(rows)
    gram = features.T @ features + constants.RIDGE_PENALTY * torch.eye(features.shape[1], device=rows.device)
    return torch.linalg.solve(gram, features.T @ centred[rows]).T * line[:, 0] / spread[:, None], line[:, 1, 0]
