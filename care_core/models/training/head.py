"""`head` tuning: a small residual adapter on frozen, cached features."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from care_core.models.training.model import Trunk
from care_core.tensors.matrices import kept
from care_core.tensors.views import View, join

WIDTH = 64


def centred(parts: Sequence[Tensor], centre: Tensor) -> Tensor:
    """[B, D]: each encoder's unit vectors less its part of `centre` [D], joined into one unit vector."""
    centres = centre.split([part.shape[1] for part in parts])
    return join([part - own for part, own in zip(parts, centres, strict=True)])


def adapt(joined: Tensor, down: Tensor, up: Tensor) -> Tensor:
    """[B, D], through the bottleneck of `down` [W, D] and `up` [D, W]."""
    return normalize(joined + (joined @ down.T).relu() @ up.T / len(down), dim=1)


class Head(Trunk):
    tuning, micro_batch, reads_pixels = "head", 8192, False
    centre: Tensor

    def __init__(self, views: Sequence[View], centre: Tensor, generator: torch.Generator) -> None:
        """`centre` [D] is subtracted from the views' features, side by side."""
        super().__init__()
        self.encoders, self.dims = [view.name for view in views], [view.images.shape[1] for view in views]
        rows = torch.arange(len(views[0].images), device=centre.device)
        self._joined = kept(lambda part: centred([view.images[part] for view in views], centre), rows, len(centre))
        self.register_buffer("centre", centre)
        self.down = nn.Parameter(torch.randn(WIDTH, len(centre), generator=generator))
        self.up = nn.Parameter(torch.zeros(len(centre), WIDTH))
        self.to(centre.device)

    def inputs(self, batches: Sequence[Tensor], seed: int | None) -> Iterator[Tensor]:
        return map(self._joined, batches)

    def untrained(self, rows: Tensor) -> Tensor:
        return self._joined(rows)

    def forward(self, joined: Tensor) -> Tensor:
        return adapt(joined, self.down, self.up)
