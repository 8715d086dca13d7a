"""Boxes as tensors [N, 4] of their left, top, right and bottom."""

import torch
from torch import Tensor

from care_core.cleaning.problem import Problem

LEAST_SIDE = 0.5  # In pixels. Anything thinner rounds to nothing.


def corners(problem: Problem) -> tuple[Tensor, Tensor]:
    """Of the boxes, and of their images."""
    assert problem.boxes is not None
    start, size, frame = problem.boxes.split(2, dim=1)
    return torch.cat([start, start + size], 1), torch.cat([torch.zeros_like(frame), frame], 1)


def area(boxes: Tensor) -> Tensor:
    return (boxes[:, 2:] - boxes[:, :2]).clamp(min=0).prod(1)


def intersection(ours: Tensor, theirs: Tensor) -> Tensor:
    return torch.cat([ours[:, :2].maximum(theirs[:, :2]), ours[:, 2:].minimum(theirs[:, 2:])], 1)


def is_empty(boxes: Tensor) -> Tensor:
    return (boxes[:, 2:] - boxes[:, :2]).amin(1) < LEAST_SIDE
