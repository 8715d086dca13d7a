"""`head` tuning: a small residual adapter on frozen, cached features."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from care_core.method.problem import View, join
from care_core.method.tuning.model import Trunk

WIDTH = 64


class Head(Trunk):
    tuning, micro_batch, reads_pixels = "head", 8192, False
    centre: Tensor

    def __init__(self, views: Sequence[View], centre: Tensor, generator: torch.Generator) -> None:
        """`centre` [D] is subtracted from the views' features, side by side."""
        super().__init__()
        self.encoders, self.dims = [view.name for view in views], [view.images.shape[1] for view in views]
        self._joined = join([view.images - part for view, part in zip(views, centre.split(self.dims), strict=True)])
        self.register_buffer("centre", centre)
        self.down = nn.Parameter(torch.randn(WIDTH, len(centre), generator=generator))
        self.up = nn.Parameter(torch.zeros(len(centre), WIDTH))
        self.to(centre.device)

    def inputs(self, batches: Sequence[Tensor], seed: int | None) -> Iterator[Tensor]:
        return (self._joined[rows] for rows in batches)

    def untrained(self) -> Tensor:
        return self._joined

    def forward(self, joined: Tensor) -> Tensor:
        return normalize(joined + (joined @ self.down.T).relu() @ self.up.T / WIDTH, dim=1)
