"""Telling a copy by its pixels. Encoders cannot: to them, recompression can matter more than the scene does.

B images are compared with K others each.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import grid_sample, normalize

from care_core.datasets.images.pixel_statistics import BRIGHTNESS, COLOUR, COLOUR_SIDE, SIDE, THUMBNAIL

WINDOW = 0.76  # The middle of an image that is compared, which a light crop leaves.
MOST_WARP = 0.3
# Each stage of the alignment: its band of detail, as two blurs in thumbnail pixels, its points a side and its steps.
STAGES = ((2.5, 6, 8, 4), (1.3, 4, 12, 4), (0.7, 2, 22, 3))
DAMPING = 0.05
STRONG_DETAIL = 2  # In grey levels. Detail counts for little more past this, or one edge would match any other.
COLOUR_TOLERANCE = 8


def sketches(pixel_statistics: Tensor) -> Tensor:
    """[N, D]: the coarse shape, the brightness, the contrast and the colour. A copy's sketch lies near its source's."""
    grey, colour = _grey(pixel_statistics), _colour(pixel_statistics).mean((-2, -1))
    shape, contrast = normalize(_band(grey, 3, 8, 8).flatten(1)), grey.flatten(1).std(1, keepdim=True)
    return torch.cat([shape, 0.025 * pixel_statistics[:, BRIGHTNESS, None], (contrast + 0.5).log(), 0.15 * colour], 1)


class Comparison(NamedTuple):
    """Each [B, K], of pairs that have been aligned."""

    mismatch: Tensor  # 1 less the correlation of the finest detail
    same_colours: Tensor
    brightening: Tensor  # In grey levels


def compare(ours: Tensor, theirs: Tensor) -> Comparison:
    """From pixel statistics [B, L] and [B, K, L]."""
    still, warps = ours.new_zeros(len(ours), 1, 4).float(), theirs.new_zeros(*theirs.shape[:2], 4).float()
    own_grey, their_grey = _grey(ours[:, None]), _grey(theirs)
    for fine, coarse, points, steps in STAGES:
        own, others = _band(own_grey, fine, coarse), _band(their_grey, fine, coarse)
        warps = _align(own, others, warps, points, steps)
    own, others = (
        _standardised(detail / (detail.abs() + STRONG_DETAIL))
        for detail in (_window(own, still, points), _window(others, warps, points))
    )
    planes = zip(_colour(ours[:, None]).unbind(2), _colour(theirs).unbind(2), strict=True)
    shifts = torch.cat([_window(a, still, COLOUR_SIDE) - _window(b, warps, COLOUR_SIDE) for a, b in planes], 2)
    brightening = (_window(their_grey, warps, points) - _window(own_grey, still, points)).mean(2)
    brightening += theirs[..., BRIGHTNESS].float() - ours[:, None, BRIGHTNESS].float()
    return Comparison(1 - (own * others).sum(2), shifts.square().mean(2) < COLOUR_TOLERANCE**2, brightening)


def _grey(pixel_statistics: Tensor) -> Tensor:
    return torch.unflatten(pixel_statistics[..., THUMBNAIL].float(), -1, (SIDE, SIDE))


def _colour(pixel_statistics: Tensor) -> Tensor:
    return torch.unflatten(pixel_statistics[..., COLOUR].float(), -1, (2, COLOUR_SIDE, COLOUR_SIDE))


def _band(images: Tensor, fine: float, coarse: float, side: int = SIDE) -> Tensor:
    """[..., side, side]: the detail between two blurs."""
    centres = (torch.arange(side, device=images.device) + 0.5) * SIDE / side - 0.5
    squares = (torch.arange(SIDE, device=images.device) - centres[:, None]).square()
    # The floor keeps the weights clear of denormal numbers, which are slow.
    sharp, soft = ((-squares / (2 * width**2)).clamp(min=-20).softmax(1) for width in (fine, coarse))
    return sharp @ images @ sharp.T - soft @ images @ soft.T


def _align(own: Tensor, others: Tensor, warps: Tensor, points: int, steps: int) -> Tensor:
    """Improves the warps [B, K, 4] that lay `others` on `own`, by Lucas-Kanade with the slopes of `own`."""
    identity = torch.eye(4, device=own.device)
    nudges = torch.cat([identity[:1] * 0, identity, -identity]).div(2 * SIDE).expand(len(own), -1, -1)
    template, ahead, behind = _standardised(_window(own.expand(-1, 9, -1, -1), nudges, points)).split([1, 4, 4], 1)
    slopes = (ahead - behind) * SIDE
    solver = torch.linalg.solve(slopes @ slopes.mT + DAMPING * identity, slopes)
    for _ in range(steps):
        errors = _standardised(_window(others, warps, points)) - template
        warps = (warps - errors @ solver.mT).clamp(-MOST_WARP, MOST_WARP)
    return warps


def _window(images: Tensor, warps: Tensor, points: int) -> Tensor:
    """[B, K, points²] from images [B, K, S, S]. A warp is a stretch and a shift, each across and down."""
    steps, edge = torch.linspace(-WINDOW, WINDOW, points, device=images.device), 1 - 1 / images.shape[2]
    flat = warps.reshape(-1, 4, 1)
    across, down = (flat[:, 2:] + steps * (1 + flat[:, :2])).clamp(-edge, edge).unbind(1)
    grid = torch.stack(torch.broadcast_tensors(across[:, None], down[:, :, None]), 3)
    return grid_sample(images.flatten(0, 1)[:, None], grid, align_corners=False).view(*warps.shape[:2], -1)


def _standardised(values: Tensor) -> Tensor:
    """Unit vectors, but shorter where there is next to no detail, so that plain images match nothing."""
    centred = values - values.mean(2, keepdim=True)
    return centred / (centred.square().sum(2, keepdim=True) + 1e-5 * values.shape[2]).sqrt()
