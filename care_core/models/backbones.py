"""Loads the encoders that an adapter was trained on, and makes sure that they are the same ones."""

from collections.abc import Sequence

import torch

from care_core.encoders.base import Encoder
from care_core.encoders.devices import Compute
from care_core.encoders.loading import load_encoder
from care_core.errors import InputError
from care_core.models.description import Description
from care_core.models.training.adaptformer import attach, find_blocks
from care_core.models.weights import Weights, branches_for
from care_core.schemas.encoders import EncoderSpec


def load_backbones(weights: Weights, compute: Compute, names: Sequence[str] | None) -> list[Encoder]:
    """`names` stand in for the description's. With `adaptformer`, the encoder comes with its branches."""
    description, tensors = weights
    names = names or description.encoders
    if len(names) != len(description.encoders):
        listed = ", ".join(map(repr, description.encoders))
        raise InputError(f"Name one encoder for each of the adapter's, in this order: {listed}.")
    encoders = [_load(description, position, name, compute) for position, name in enumerate(names)]
    if description.tuning == "adaptformer":
        blocks = find_blocks(encoders[0])
        branches = branches_for(blocks, tensors).to(compute.device)
        # As part of the tower they enter its fingerprint, so tuned features are never cached as plain ones.
        encoders[0].visual.add_module("branches", branches)
        attach(blocks, branches)
    return encoders


def _load(description: Description, position: int, name: str, compute: Compute) -> Encoder:
    trained_on = description.encoders[position]
    spec, size = EncoderSpec.parse(name), EncoderSpec.parse(trained_on).size
    if spec.folder and not spec.folder.is_dir():
        raise InputError(
            f"The adapter's encoder is the folder {str(spec.folder)!r}, which is not on this machine. Copy it here, "
            f"and name it with `encoders` or --encoders: {spec.library}:dir=FOLDER."
        )
    encoder = load_encoder(f"{name}@{size}" if size and not spec.size else name, compute)
    side = encoder.preprocessing.size
    encoder.preprocessing = description.preprocessing[position]  # The library's defaults may have changed since.
    if encoder.preprocessing.size != side or (size or side) != side:
        fault = "resolution differs"
    elif description.checksums[position] != encoder.checksum:
        fault = "weights differ"
    elif _dim(encoder) != description.dims[position]:
        fault = "features have another width"
    else:
        return encoder
    raise InputError(f"The adapter was trained on {trained_on!r}, and {name!r} is not that encoder: its {fault}.")


@torch.no_grad()
def _dim(encoder: Encoder) -> int:
    side = encoder.preprocessing.size
    return encoder.see(torch.zeros(1, side, side, 3, dtype=torch.uint8, device=encoder.compute.device)).shape[1]
