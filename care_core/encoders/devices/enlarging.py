"""Enlarging small images on a GPU. On the CPU, that takes longer than all else that is done with them."""

from functools import cache

import torch
from torch import Tensor

from care_core.encoders.resizing import Resizing


def enlarge(resizing: Resizing, canvases: Tensor) -> Tensor:
    """[B, size, size, 3] bytes, from results of `resizing.canvas`.

    They are Pillow's pixels, to within rounding: it applies Pillow's weights along one axis, and then the other.
    """
    weights, side = _weights(resizing, canvases.device), resizing.small
    widths, heights = canvases[:, -1, 0, :2].long().T
    wide = _rounded(torch.einsum("byxc,bxs->bysc", canvases[:, :side, :side].float(), weights[widths]))
    whole = _rounded(torch.einsum("bysc,byt->btsc", wide, weights[heights]))
    return torch.where(widths[:, None, None, None] > 0, whole.byte(), canvases[:, :-1]).contiguous()


@cache
def _weights(resizing: Resizing, device: torch.device) -> Tensor:
    return torch.from_numpy(resizing.weights()).to(device)


def _rounded(levels: Tensor) -> Tensor:
    return levels.round_().clamp_(0, 255)
