"""`adaptformer` tuning: a trained branch beside the MLP of every block of a frozen vision transformer."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import torch
from timm.models import VisionTransformer
from torch import Tensor, nn
from torch.nn.functional import linear, normalize

from care_core.errors import InputError
from care_core.method.encoders.base import Encoder
from care_core.method.problem import View
from care_core.method.tuning.model import Trunk
from care_core.method.tuning.pixels import Pixels
from care_core.method.tuning.recipes import Recipe


def find_blocks(encoder: Encoder) -> list[tuple[nn.Module, nn.Module]]:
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
        self.branches = nn.ModuleList(
            Branch(next(norm.parameters()).numel(), width, generator) for _, norm in self._blocks
        )
        self.to(centre.device)

    def inputs(self, batches: Sequence[Tensor], seed: int | None) -> Iterator[Tensor]:
        return self._pixels.batches(batches, seed, self._least_area)

    def untrained(self) -> Tensor:
        return normalize(self._view.images - self.centre, dim=1)

    def forward(self, images: Tensor) -> Tensor:
        encoder, residuals, branches = self._pixels.encoder, [], iter(self.branches)
        with ExitStack() as hooks:  # They last for this pass only, so the encoder can be shared.
            for block, norm in self._blocks:
                hooks.enter_context(norm.register_forward_pre_hook(lambda _, inputs: residuals.append(inputs[0])))
                hooks.enter_context(
                    block.register_forward_hook(lambda _, __, out: out + next(branches)(residuals.pop()))
                )
            features = encoder.visual(images.to(encoder.compute.dtype)).float()
        return normalize(normalize(features, dim=1) - self.centre, dim=1)
