"""A vote of the most similar labelled images, which can follow a class of any shape."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import normalize

from care_core.method.experts.base import Expert, standardised
from care_core.method.problem import Problem, join

NEIGHBOURS = 20
TEMPERATURE = 0.04
FLOOR = 0.01  # The vote of a class that no neighbour has.
DIMENSIONS = 256
ROWS_AT_ONCE = 1024


def build(problem: Problem) -> Iterator[Expert]:
    if not problem.views:
        return
    similarities, neighbours = _search(_reduced(join(problem.centred()), problem.train), problem)
    shares = (similarities / TEMPERATURE).softmax(1).nan_to_num()

    def score(labels: Tensor) -> Tensor:
        votes = shares.new_full((len(shares), len(problem.classes)), FLOOR)
        for rank in range(shares.shape[1]):  # One rank at a time, the sums have one order on a GPU too.
            votes.scatter_add_(1, labels[neighbours[:, rank, None]], shares[:, rank, None])
        return standardised(votes.log())

    yield Expert("neighbours", score)


def _reduced(features: Tensor, train: Tensor) -> Tensor:
    """The leading principal components, by two power iterations. Searching them costs a fraction."""
    if features.shape[1] <= DIMENSIONS:
        return features
    rows = features[train]
    axes = torch.randn(features.shape[1], DIMENSIONS, generator=torch.Generator().manual_seed(0)).to(features.device)
    for _ in range(2):
        axes = torch.linalg.qr((rows.T @ (rows @ axes)).cpu()).Q.to(features.device)
    return normalize(features @ axes)


def _search(features: Tensor, problem: Problem) -> tuple[Tensor, Tensor]:
    """Each image's nearest labelled images outside its group: similarities and positions among them, each [N, k]."""
    voters, voter_groups = features[problem.labelled], problem.groups[problem.labelled]
    found = [
        (rows @ voters.T).masked_fill_(groups[:, None] == voter_groups, -torch.inf).topk(min(NEIGHBOURS, len(voters)))
        for rows, groups in zip(features.split(ROWS_AT_ONCE), problem.groups.split(ROWS_AT_ONCE), strict=True)
    ]
    return torch.cat([part.values for part in found]), torch.cat([part.indices for part in found])
