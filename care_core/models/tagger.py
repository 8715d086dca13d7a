"""The adapter of a dataset of tags."""

from collections.abc import Mapping
from typing import NamedTuple

from safetensors.torch import save
from torch import Tensor

from care_core.models.description import Description, Origin


class Tagger(NamedTuple):
    """A logistic regression for each of C tags, on the encoders' features, centred and joined into D."""

    dims: Mapping[str, int]  # By encoder.
    centre: Tensor  # [D]
    classifier: Tensor  # [C, D]
    bias: Tensor  # [C]

    def serialise(self, origin: Origin) -> bytes:
        """`adapter.safetensors`"""
        description = Description(
            tuning="tags",
            scale=1,
            classes=list(origin.classes),
            counts=list(origin.counts),
            class_map=dict(origin.class_map),
            encoders=list(self.dims),
            dims=list(self.dims.values()),
            preprocessing=[origin.preprocessing[name] for name in self.dims],
            checksums=[origin.checksums[name] for name in self.dims],
            bands=list(origin.bands),
        )
        tensors = {"centre": self.centre, "classifier": self.classifier, "bias": self.bias}
        return save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, description.metadata())
