"""`adaptformer` tuning: a trained branch beside the MLP of every block of a frozen vision transformer."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial

import torch
from timm.models import VisionTransformer
from torch import Tensor, nn
from torch.nn.functional import linear, normalize

from care_core.encoders.base import Encoder
from care_core.errors import InputError
from care_core.models.training.head import centred
from care_core.models.training.model import Trunk
from care_core.models.training.pixels import Pixels
from care_core.models.training.recipes import Recipe
from care_core.tensors.views import View

Blocks = list[tuple[nn.Module, nn.Module]]


def find_blocks(encoder: Encoder) -> Blocks:
    """Each transformer block, with the norm whose input is the residual that its MLP reads."""
    trunk = getattr(encoder.visual, "trunk", encoder.visual)
    if isinstance(trunk, VisionTransformer):
        blocks, norm = list(trunk.blocks), "norm2"
    else:
        blocks, norm = list(getattr(getattr(trunk, "transformer", None), "resblocks", [])), "ln_2"
    if not blocks or not all(isinstance(getattr(block, norm, None), nn.LayerNorm) for block in blocks):
        raise InputError(f"adaptformer tunes plain vision transformers, and {encoder.name} is none. Use head tuning.")
    return [(block, getattr(block, norm)) for block in blocks]


def branch_width(classes: int, blocks: int, least: int) -> int:
    return max(least, 1 << max(0, math.floor(math.log2(classes / (2 * blocks)))))


class Branch(nn.Module):
    """LayerNorm, down, ReLU, up (which starts at zero), and a learned scale."""

    def __init__(self, dim: int, width: int, generator: torch.Generator) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(dim)
        self.down = nn.Parameter(torch.randn(width, dim, generator=generator) * (2 / dim) ** 0.5)
        self.down_bias = nn.Parameter(torch.zeros(width))
        self.up = nn.Parameter(torch.zeros(dim, width))
        self.up_bias = nn.Parameter(torch.zeros(dim))
        self.scale = nn.Parameter(torch.ones(()))

    def forward(self, residual: Tensor) -> Tensor:
        with torch.autocast(residual.device.type, torch.bfloat16, enabled=residual.dtype == torch.bfloat16):
            hidden = linear(self.norm(residual.float()), self.down, self.down_bias).relu()
            return (self.scale * linear(hidden, self.up, self.up_bias)).to(residual.dtype)


def make_branches(blocks: Blocks, width: int, generator: torch.Generator) -> nn.ModuleList:
    return nn.ModuleList(Branch(next(norm.parameters()).numel(), width, generator) for _, norm in blocks)


def attach(blocks: Blocks, branches: nn.ModuleList) -> ExitStack:
    """Adds each branch to its block's output, until the result is closed. Threads may pass side by side."""
    hooks, seen = ExitStack(), threading.local()

    def note(_: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        seen.residual = inputs[0]

    def add(branch: nn.Module, _: nn.Module, __: object, output: Tensor) -> Tensor:
        added: Tensor = branch(vars(seen).pop("residual"))
        return output + added

    for (block, norm), branch in zip(blocks, branches, strict=True):
        hooks.enter_context(norm.register_forward_pre_hook(note))
        hooks.enter_context(block.register_forward_hook(partial(add, branch)))
    return hooks


class AdaptFormer(Trunk):
    """The encoder keeps its own precision and fused attention, and is no part of this module's float32 state."""

    tuning, reads_pixels = "adaptformer", True
    centre: Tensor

    def __init__(
        self, pixels: Pixels, view: View, centre: Tensor, classes: int, recipe: Recipe, generator: torch.Generator
    ) -> None:
        super().__init__()
        self.encoders, self.dims = [view.name], [len(centre)]
        self.micro_batch = 32 if centre.device.type == "cpu" else recipe.batch_size
        self._pixels, self._view, self._least_area = pixels, view, recipe.least_area
        self._blocks = find_blocks(pixels.encoder)
        width = branch_width(classes, len(self._blocks), recipe.least_width)
        self.register_buffer("centre", centre)
        self.branches = make_branches(self._blocks, width, generator)
        self.to(centre.device)

    def inputs(self, batches: Sequence[Tensor], seed: int | None) -> Iterator[Tensor]:
        return self._pixels.batches(batches, seed, self._least_area)

    def untrained(self, rows: Tensor) -> Tensor:
        return centred([self._view.images[rows]], self.centre)

    def forward(self, images: Tensor) -> Tensor:
        encoder = self._pixels.encoder
        with attach(self._blocks, self.branches):  # For this pass only, so the encoder can be shared.
            features = encoder.visual(images.to(encoder.compute.dtype)).float()
        return centred([normalize(features, dim=1)], self.centre)
