"""The adapter of a dataset of tags."""

from collections.abc import Mapping
from typing import NamedTuple

from safetensors.torch import save
from torch import Tensor

from care_core.models.description import Origin


class Tagger(NamedTuple):
    """A logistic regression for each of C tags, on the encoders' features, centred and joined into D."""

    dims: Mapping[str, int]  # By encoder.
    centre: Tensor  # [D]
    classifier: Tensor  # [C, D]
    bias: Tensor  # [C]

    def serialise(self, origin: Origin) -> bytes:
        """`adapter.safetensors`"""
        description = origin.describe("tags", 1, self.dims)
        tensors = {"centre": self.centre, "classifier": self.classifier, "bias": self.bias}
        return save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, description.metadata())
