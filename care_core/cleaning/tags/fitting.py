"""Fits the consensus by Fisher scoring. C tags with P parameters each, S sampled images for each tag, E experts.

Each tag's parameters are Gaussian about a trend, which is linear in the logarithm of the tag's frequency. The trend and
the spreads about it are fitted too, so a rare tag borrows from the others as far as tags prove to be alike.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from care_core.cleaning.tags.consensus import BIAS, FALSE, MISSING, Consensus
from care_core.cleaning.tags.labels import Labels

STEPS, FITTED_CELLS = 25, 2**20


class Sample(NamedTuple):
    scores: Tensor  # [C, S, E]
    observed: Tensor  # [C, S]
    noisy: Tensor  # [C, S], 0 where the tag is certain
    counts: Tensor  # [C, S], the images that each stands for


def sample(scores: Tensor, labels: Labels, seed: int) -> Sample:
    """Of `scores` [C, N, E]. In a large dataset, priority sampling favours the tags that are given or score high."""
    taught = labels.taught.nonzero()[:, 0]
    observed, size = labels.observed.T, max(256, FITTED_CELLS // len(scores))
    rows = taught.expand(len(scores), -1)
    counts = torch.ones(rows.shape, device=rows.device)
    if len(taught) > size:
        high = scores.amax(2)[:, taught].clamp_(0, 5).exp_()
        interest = observed[:, taught] / labels.shares[:, None] + high / high.mean(1, keepdim=True)
        luck = 1 - torch.rand(len(taught), generator=torch.Generator().manual_seed(seed)).to(rows.device)
        priorities, places = (interest / luck).topk(size + 1)
        rows, counts = taught[places[:, :-1]], (priorities[:, -1:] / interest.gather(1, places[:, :-1])).clamp(min=1)
    chosen = scores.take_along_dim(rows[..., None], 1)
    return Sample(chosen, observed.gather(1, rows).float(), (~labels.certain[rows]).float(), counts)


def fit(seen: Sample, labels: Labels) -> Consensus:
    tags, _, experts = seen.scores.shape
    like, frequency = seen.scores, labels.shares.logit()
    design = torch.stack([torch.ones_like(frequency), frequency - frequency.mean()], 1)  # [C, 2]
    centre = like.new_tensor([[1 / experts] * experts + [0, -3, -6], [0] * experts + [1, 0, 0]])
    centre[0, BIAS] = frequency.mean()
    vagueness = like.new_tensor([[1] * experts + [4, 2, 2], [0.3] * experts + [1, 0.2, 0.5]]).flatten() ** -2
    usual = like.new_tensor([0.2] * experts + [1, 0.3, 0.3]) ** 2
    trend, variances, means = centre.clone(), usual, design @ centre
    for _ in range(STEPS):
        gradient, information = _derivatives(means, seen, labels)
        own = torch.linalg.inv(information + torch.diag(1 / variances))
        pull = (means - design @ trend) / variances
        step, follows = (own @ (gradient - pull)[..., None])[..., 0], own / variances
        joint = torch.einsum("ca,cb,cpq->apbq", design, design, information @ follows).flatten(2).flatten(0, 1)
        shared = torch.linalg.inv(joint + torch.diag(vagueness))
        force = (design.T @ (pull + step / variances)).flatten() - (trend - centre).flatten() * vagueness
        shift = (shared @ force).view_as(trend)
        size = 1 / (design @ shift).abs().max().clamp(min=1)
        moved = size * (follows @ (design @ shift)[..., None])[..., 0] + step / step.abs().amax(1, True).clamp(min=1)
        trend, means = trend + 0.7 * size * shift, means + 0.7 * moved
        variances = (((means - design @ trend).square() + own.diagonal(dim1=1, dim2=2)).sum(0) + 4 * usual) / (tags + 4)
    of_trend = torch.einsum("ca,cb,apbq->cpq", design, design, shared.view(*trend.shape, *trend.shape))
    return Consensus(means, own + follows @ of_trend @ follows.mT)


def _derivatives(means: Tensor, seen: Sample, labels: Labels) -> tuple[Tensor, Tensor]:
    """The log-likelihood's gradient [C, P], and its Fisher information [C, P, P]."""
    log_odds = Consensus(means, means).log_odds(seen.scores)
    true, absent = log_odds.sigmoid(), (-log_odds).sigmoid()
    missing, false = (means[:, at, None].sigmoid() * seen.noisy for at in (MISSING, FALSE))
    given, not_given = true * (1 - missing) + absent * false, true * missing + absent * (1 - false)
    slopes = torch.stack([-true * missing * (1 - missing), absent * false * (1 - false)], 2)
    slope = true * absent * (1 - missing - false)
    jacobian = torch.cat([pad(seen.scores, (0, 1), value=1) * slope[..., None], slopes], 2)
    weighted = (jacobian * (seen.counts / (given * not_given + 1e-12))[..., None]).mT
    surprise = seen.observed * not_given - (1 - seen.observed) * given
    return (weighted @ surprise[..., None])[..., 0], weighted @ jacobian
