"""Splitting the images for cross-validation."""

import torch
from torch import Tensor

from care_core.cleaning.problem import UNLABELLED, Problem


def deal(problem: Problem, count: int, seed: int) -> Tensor:
    """[N]: each image's fold. Whole groups are dealt out, class by class."""
    group_of = problem.groups.unique(return_inverse=True)[1].cpu()
    taught = problem.given.masked_fill(~problem.train, UNLABELLED).cpu()
    classes = taught.new_full((int(group_of.max()) + 1,), UNLABELLED).scatter_reduce(0, group_of, taught, "amax")
    order = torch.randperm(len(classes), generator=torch.Generator().manual_seed(seed))
    return (order[classes[order].argsort(stable=True)].argsort() % count)[group_of].to(problem.given.device)
