"""A trunk that makes features, under one or more cosine classifiers."""

from collections.abc import Iterator, Sequence
from typing import Literal

import torch
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn.functional import normalize

from care_core.encoders.devices.memory import shrinking
from care_core.encoders.kernels import quick_linear
from care_core.models.description import Origin
from care_core.tensors.matrices import filled

SCALE = 25


class Trunk(nn.Module):
    """From inputs to unit vectors [B, D]. Images are named by their rows in the views."""

    tuning: Literal["head", "adaptformer"]
    encoders: list[str]
    dims: list[int]
    micro_batch: int  # The most images in one pass.
    reads_pixels: bool

    def inputs(self, batches: Sequence[Tensor], seed: int | None) -> Iterator[Tensor]:
        """The inputs for each batch of rows: augmented by `seed`, or plain without one."""
        raise NotImplementedError

    def untrained(self, rows: Tensor) -> Tensor:
        """[R, D]: what the trunk makes of these images before any training, from the cached features."""
        raise NotImplementedError


class Model(nn.Module):
    def __init__(self, trunk: Trunk, classes: Tensor, classifiers: int = 1) -> None:
        """Each of the K classifiers starts from `classes` [C, D]."""
        super().__init__()
        self.trunk = trunk
        self.classifier = nn.Parameter(normalize(classes, dim=1).repeat(classifiers, 1, 1))

    def classify(self, features: Tensor) -> Tensor:
        """[K, B, C]: each classifier's logits."""
        return SCALE * features @ normalize(self.classifier, dim=2).mT

    @torch.no_grad()
    def features(self, rows: Tensor) -> Tensor:
        """[R, D]"""
        if not len(rows):
            return self.classifier.new_zeros(0, self.classifier.shape[2])
        return torch.cat([self._pass(inputs) for inputs in self.trunk.inputs(rows.split(self.trunk.micro_batch), None)])

    def _pass(self, inputs: Tensor) -> Tensor:
        return shrinking(lambda size: torch.cat([self.trunk(part) for part in inputs.split(size)]), len(inputs))[0]

    @torch.no_grad()
    def logits(self, rows: Tensor) -> Tensor:
        """[R, C]: the sum over the classifiers."""
        return quick_linear(self.features(rows), SCALE * normalize(self.classifier, dim=2).sum(0))

    def predict(self, rows: Tensor, prior: Tensor | float = 0) -> Tensor:
        """[R]: the likeliest classes, with the log `prior` [C]."""
        return filled(lambda part: (self.logits(part) + prior).argmax(1), rows, max(self.classifier.shape[1:]))

    def serialise(self, origin: Origin) -> bytes:
        """`adapter.safetensors`"""
        description = origin.describe(
            self.trunk.tuning, SCALE, dict(zip(self.trunk.encoders, self.trunk.dims, strict=True))
        )
        tensors = self.trunk.state_dict() | {"classifier": normalize(self.classifier.detach(), dim=2).sum(0)}
        return save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, description.metadata())
