"""Fits the consensus to the labels. C tags, E experts, S sampled images for each tag."""

from typing import NamedTuple

import torch
from torch import Tensor

from care_core.cleaning.tags import constants
from care_core.cleaning.tags.consensus import Consensus, rates_of, weighted
from care_core.cleaning.tags.hierarchy import Gaussian, Prior, maximise
from care_core.cleaning.tags.labels import Labels

FITTED_CELLS, LEAST_SAMPLE = 2**20, 256


class Sample(NamedTuple):
    scores: Tensor  # [C, S, 1 + E]
    observed: Tensor  # [C, S]
    noisy: Tensor  # [C, S], 0 where the tag is certain
    counts: Tensor  # [C, S], the images that each stands for

    @classmethod
    def draw(cls, scores: Tensor, labels: Labels, allowed: Tensor, seed: int) -> Sample:
        """Of the `allowed` [N] images. Among many, priority sampling favours tags that are given or score high."""
        candidates, size = allowed.nonzero()[:, 0], max(LEAST_SAMPLE, FITTED_CELLS // len(scores))
        observed, rows = labels.observed.T, candidates.expand(len(scores), -1)
        counts = torch.ones(rows.shape, device=rows.device)
        if len(candidates) > size:
            high = scores.amax(2)[:, candidates].clamp_(max=5).exp_()
            interest = observed[:, candidates] / labels.shares[:, None] + high / high.mean(1, keepdim=True)
            luck = 1 - torch.rand(len(candidates), generator=torch.Generator().manual_seed(seed)).to(rows.device)
            priorities, places = (interest / luck).topk(size + 1)
            rows = candidates[places[:, :-1]]
            counts = (priorities[:, -1:] / interest.gather(1, places[:, :-1])).clamp(min=1)
        chosen = scores[torch.arange(len(scores), device=rows.device)[:, None], rows]
        return cls(chosen, observed.gather(1, rows).float(), (~labels.certain[rows]).float(), counts)

    def derivatives(self, weights: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """The log-likelihood's gradient and Fisher information, by the weights and then the noise's parameters."""
        log_odds, (rates, slopes) = weighted(weights, self.scores), rates_of(noise)
        true, absent = log_odds.sigmoid(), (-log_odds).sigmoid()
        missing, false = rates.T[..., None] * self.noisy
        given, not_given = true * (1 - missing) + absent * false, true * missing + absent * (1 - false)
        by_weights = self.scores * (true * absent * (1 - missing - false))[..., None]
        by_noise = torch.stack([-true * self.noisy, absent * self.noisy], 2) * slopes[:, None]
        jacobian = torch.cat([by_weights, by_noise], 2)
        scaled = (jacobian * (self.counts / (given * not_given + 1e-12))[..., None]).mT
        surprise = self.observed * not_given - (1 - self.observed) * given
        return (scaled @ surprise[..., None])[..., 0], scaled @ jacobian


def fit_with_noise(scores: Tensor, labels: Labels, seed: int) -> Consensus:
    """The weights and the rates. A spot check's answers show the rates directly, and count as binomial trials."""
    sample, answered = Sample.draw(scores, labels, labels.taught, seed), labels.answered[:, None]
    truths = torch.stack([labels.given & answered, ~labels.given & answered], 2)
    trials, mistakes = truths.sum(0), (truths & (labels.given != labels.uploaded)[..., None]).sum(0)

    def derivatives(means: Tensor) -> tuple[Tensor, Tensor]:
        gradient, information = sample.derivatives(means[:, :-2], means[:, -2:])
        rates, slopes = rates_of(means[:, -2:])
        scaled = slopes / (rates * (1 - rates))
        gradient[:, -2:] += scaled * (mistakes - trials * rates)
        information[:, -2:, -2:] += torch.diag_embed(trials * scaled * slopes)
        return gradient, information

    # At first, 4% of true tags are missing, and one given tag in a hundred is false.
    missing = Prior(-3, 2, 0, 0.2, constants.RATE_SPREAD)
    false = Prior(float(labels.shares.log().mean()) - 3, 2, 0.5, 0.5, constants.RATE_SPREAD)
    means, covariances = maximise(derivatives, [*_priors(scores, labels), missing, false], labels.shares.logit())
    return Consensus(
        Gaussian(means[:, :-2], covariances[:, :-2, :-2]), Gaussian(means[:, -2:], covariances[:, -2:, -2:])
    )


def fit_weights(scores: Tensor, labels: Labels, noise: Gaussian, seed: int) -> Consensus:
    """The weights, where the rates are settled."""
    sample = Sample.draw(scores, labels, labels.taught & labels.tagged, seed)

    def derivatives(means: Tensor) -> tuple[Tensor, Tensor]:
        gradient, information = sample.derivatives(means, noise.means)
        return gradient[:, :-2], information[:, :-2, :-2]

    return Consensus(maximise(derivatives, _priors(scores, labels), labels.shares.logit()), noise)


def _priors(scores: Tensor, labels: Labels) -> list[Prior]:
    bias = Prior(float(labels.shares.logit().mean()), 4, 1, 1, constants.BIAS_SPREAD)
    return [bias, *[Prior(0, 2, 0, 0.3, constants.WEIGHT_SPREAD)] * (scores.shape[2] - 1)]
