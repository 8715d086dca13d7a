"""Scores for each image and tag [N, C], from the image's other tags."""

from collections.abc import Iterator

import torch
from torch import Tensor

from care_core.cleaning.tags.labels import Labels


def score_context(labels: Labels, folds: list[Tensor]) -> Iterator[tuple[str, Tensor]]:
    tags = labels.uploaded.float()
    yield "other tags", from_the_others(tags - labels.shares, labels.taught & labels.tagged, folds)
    yield "number of tags", (tags.sum(1, keepdim=True) - tags).log1p_()


def from_the_others(values: Tensor, taught: Tensor, folds: list[Tensor]) -> Tensor:
    """Each column of `values` [N, C], by its ridge regression on the other columns in the other folds."""
    identity, fitted = torch.eye(values.shape[1], device=values.device), torch.empty_like(values)
    teachers = values * taught[:, None]
    gram = teachers.T @ teachers
    for rows in folds:
        precision = torch.linalg.inv(gram - teachers[rows].T @ teachers[rows] + 50 * identity)
        fitted[rows] = values[rows] @ (identity - precision / precision.diagonal())
    return fitted
