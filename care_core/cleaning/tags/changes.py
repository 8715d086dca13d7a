"""Which of the suggested changes are safe to make. N images, C tags."""

import torch
from torch import Tensor

from care_core.cleaning.calibrated.inference import MIN_WITNESSES
from care_core.cleaning.problem import Problem
from care_core.cleaning.tags import constants
from care_core.cleaning.tags.labels import Labels


def beyond_model_error(seen: Tensor, labels: Labels, rates: Tensor) -> Tensor:
    """[N, C]: the share of each label's kind of noise that the experts' own mistakes cannot account for.

    An image that wrongly seems to show a tag passes for a missing tag, and a tag that is too small to see for a false
    one. Experts that are often unsure make more of those confident mistakes too. `seen` [N, C] has their probabilities.
    """
    likely = seen > 0.5
    imagined, overlooked = labels.tally((1 - seen) * likely), labels.tally(seen * ~likely)
    missing, false = rates[:, 0] * labels.tally(seen), rates[:, 1] * labels.tally(1 - seen)
    ratios = torch.where(labels.uploaded, overlooked / (false + 1e-12), imagined / (missing + 1e-12))
    return torch.clamp(1 - constants.MODEL_ERROR * ratios, min=0)


def unjudged(problem: Problem, labels: Labels, seen: Tensor) -> Tensor:
    """[C]: the tags that the experts recognise in too few of the groups of images that were given them."""
    rows, tags = (labels.given & (seen > 0.5) & labels.taught[:, None]).nonzero().T
    witnesses = (problem.groups[rows] * seen.shape[1] + tags).unique() % seen.shape[1]
    return torch.bincount(witnesses, minlength=seen.shape[1]) < MIN_WITNESSES


def safe(proposed: Tensor, least_chances: Tensor, most_broken: Tensor | float = torch.inf) -> Tensor:
    """[N, C]: of the `proposed` changes, each tag's best ones, for as long as they mend more than they break in sum.

    `least_chances` [N, C] are those of each change being right, if the labels have the least noise that fits them.
    By those, a tag's changes may break no more than `most_broken` [C] labels.
    """
    chances, order = least_chances.masked_fill(~proposed, 0).sort(dim=0, descending=True, stable=True)
    mended, broken = chances.cumsum(0), (1 - chances).cumsum(0)
    return proposed & torch.zeros_like(proposed).scatter_(0, order, (mended > broken) & (broken <= most_broken))


def safe_changes(proposed: Tensor, least_chances: Tensor, labels: Labels) -> Tensor:
    """[N, C]. Removals have a cap, since they could gain in sum and still cost a tag half its right labels."""
    right = ((1 - least_chances) * labels.uploaded).sum(0)
    removed = safe(proposed & labels.uploaded, least_chances, constants.MOST_LOST * right)
    return removed | safe(proposed & ~labels.uploaded, least_chances)
