"""Reads `adapter.safetensors`. It may come from anyone, so it is only ever data, and all of it is checked."""

from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from care_core.errors import InputError, some
from care_core.models.description import Description
from care_core.models.training.adaptformer import Blocks, make_branches

Tensors = dict[str, Tensor]


class Weights(NamedTuple):
    description: Description
    tensors: Tensors


def read_weights(path: Path) -> Weights:
    if not path.is_file():
        raise InputError(f"There is no file at {str(path)!r}. Name a job's adapter.safetensors.")
    try:
        with safe_open(path, "pt") as file:
            description = Description.read(file.metadata() or {})
            # Copies, since the file is mapped, and may be replaced while they are in use.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118 (no dict)
        _check(description, tensors)
    except SafetensorError as error:
        raise InputError(f"{str(path)!r} is not a whole safetensors file ({error}). Download it again.") from None
    except InputError as error:
        raise InputError(f"{str(path)!r} cannot be used: {error}") from None
    return Weights(description, tensors)


def branches_for(blocks: Blocks, tensors: Tensors) -> nn.ModuleList:
    own = {name.removeprefix("branches."): tensor for name, tensor in tensors.items() if name.startswith("branches.")}
    with torch.device("meta"):
        branches = make_branches(blocks, _width(tensors, "branches.0.down"), torch.Generator())
    if _shapes(own) != _shapes(branches.state_dict()):
        raise InputError(
            "The adapter's branches do not fit its encoder's blocks. Use the encoder that it was tuned on."
        )
    branches.load_state_dict(own, assign=True)
    return branches.requires_grad_(False)


def _check(description: Description, tensors: Tensors) -> None:
    dim, width, found = sum(description.dims), _width(tensors, "down"), _shapes(tensors)
    wanted = {"centre": (dim,), "classifier": (len(description.classes), dim)}
    if description.tuning == "head":
        wanted |= {"down": (width, dim), "up": (dim, width)}
    elif description.tuning == "tags":
        wanted |= {"bias": (len(description.classes),)}
    else:
        found = {name: shape for name, shape in found.items() if not name.startswith("branches.")}
    unfit = {name for name, _ in wanted.items() ^ found.items()} or {
        name for name, tensor in tensors.items() if tensor.dtype != torch.float32 or not tensor.isfinite().all()
    }
    if unfit:
        raise InputError(f"the tensors {some(unfit)} are missing, unknown or damaged. Download it again.")


def _width(tensors: Tensors, name: str) -> int:
    """A bottleneck's width. For a missing or empty matrix it is 1, which its shape then fails to match."""
    return len(tensors[name]) if name in tensors and tensors[name].ndim == 2 and tensors[name].numel() else 1


def _shapes(tensors: Tensors) -> dict[str, tuple[int, ...]]:
    return {name: tuple(tensor.shape) for name, tensor in tensors.items()}
