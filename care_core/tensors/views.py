"""The images as each encoder sees them. N images, C classes, D dimensions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

from care_core.encoders.kernels import quick_linear
from care_core.tensors.matrices import chunks, take


@dataclass(frozen=True)
class Features:
    images: NDArray[Any]  # [N, D]
    classes: NDArray[Any] | None = None  # [C, D], from the same model's text tower
    scale: float = 100


@dataclass(frozen=True)
class View:
    """The images as one encoder sees them."""

    name: str
    images: Tensor  # [N, D], unit vectors
    classes: Tensor | None = None  # [C, D], unit vectors from the text tower
    scale: float = 100  # From cosines to logits.

    def mean(self, rows: Tensor) -> Tensor:
        """[D]"""
        return torch.stack([self.images[part].sum(0) for part in chunks(rows, self.images.shape[1])]).sum(0) / len(rows)

    def text_logits(self, rows: Tensor, centre: Tensor | float = 0) -> Tensor:
        """[R, C]"""
        assert self.classes is not None
        return quick_linear(take(self.images, rows) - centre, self.scale * self.classes)


def join(parts: Sequence[Tensor]) -> Tensor:
    """Unit vectors in which each encoder has an equal share."""
    return torch.cat([normalize(part, dim=1) for part in parts], dim=1).div(len(parts) ** 0.5)
