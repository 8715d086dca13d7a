"""Learns whom to trust: the experts' weights and the noise that together best explain the given labels."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import torch
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn.functional import one_hot

from care_core.method import bounds
from care_core.method import noise as noise_model
from care_core.method.noise import Noise
from care_core.method.survey import Survey, beats_chance

SAMPLE = 6000  # Images enough to fit a handful of weights.
WEIGHT_SPREAD = 2  # Of the Gaussian prior on each weight, which only small datasets feel.
LURE_SPREAD = 0.07  # Of its Gaussian prior. On a thousand images, the likelihood is nearly flat in the lure.
LURE_CUT, LEAST_LURE = 0.7, 0.03  # While the noise rate is past its bound, the lure is cut by this factor.
MOST_ODDS = 10
SHARPENINGS = 30
EVIDENCE = 2  # The gain in log-likelihood, over a model without noise, that it takes to change any label.
VERIFIED_SURPRISE = 0.02  # People verify the hard images. Those must not flatten the weights for the rest.


class Weighing:
    """Fitted on L labelled images, and refined by each round's scores."""

    def __init__(
        self, scores: Tensor, survey: Survey, given: Tensor, verified: Tensor, generator: torch.Generator
    ) -> None:
        """`scores` [E, L, C] are the experts', once they have learnt from the given labels."""
        self._given, self._verified, self._most_error = given, verified, survey.most_error
        self._sample = torch.randperm(len(given), generator=generator)[:SAMPLE].to(given.device)
        self.weights = scores.new_full(scores.shape[:1], 1 / len(scores))

        log_p = self.consensus(scores)
        predicted = log_p.argmax(1)
        self.informed = beats_chance(predicted, given)
        self._bounds = bounds.from_plainest(log_p, (predicted != given) & ~verified, survey.strength)

        # Anchors of a weak class overstate its noise, so start no higher than the plainest images' rate.
        anchors = self._anchors(log_p, calibrated=False)
        beliefs = one_hot(predicted[anchors], log_p.shape[1]).float()
        odds = noise_model.estimator(log_p, given, anchors, beliefs)(0).odds
        # The cap keeps one small class whose anchors are all disputed from setting the level for the rest.
        level = float((odds.sum(1) - 1).clamp(max=MOST_ODDS)[predicted].mean().clamp(min=1e-9))
        scale = min(1, self._bounds.plain_odds / level)
        without_noise = self._start(scores, Noise(torch.full_like(odds, 1e-12).fill_diagonal_(1)))
        self._start(scores, Noise((scale * odds).fill_diagonal_(1)))
        if self._bounds.usual_lure > LURE_SPREAD:
            # From no lure, the weights may flatten to explain people's mistakes, and EM would never find them.
            self._start(
                scores, noise_model.estimator(self.consensus(scores), given, anchors, beliefs)(self._bounds.usual_lure)
            )
        self.update(scores)
        with_noise = self._fitted_loss(scores)
        # Only now can this be asked: in later rounds, an image's label echoes back from the labels that it changed.
        self.noise_is_evident = len(self._sample) * (without_noise - with_noise) > EVIDENCE

    def _start(self, scores: Tensor, noise: Noise) -> float:
        """Fits the weights to this noise, and returns the loss."""
        self.noise = noise
        self._fit_weights(scores)
        return self._fitted_loss(scores)

    def _fitted_loss(self, scores: Tensor) -> float:
        return self._loss(self.noise)(self.consensus(scores[:, self._sample])).item()

    def consensus(self, scores: Tensor) -> Tensor:
        """From scores [E, N, C] to log p(class | image) [N, C]."""
        return torch.log_softmax(torch.tensordot(self.weights, scores, 1), 1)

    def update(self, scores: Tensor) -> None:
        self._refit(scores)
        while self.noise.lure > LEAST_LURE and self._noise_rate(scores) > self._bounds.most_noise:
            self._bounds = self._bounds._replace(most_lure=LURE_CUT * self.noise.lure)
            self.noise = replace(self.noise, lure=self._bounds.most_lure)
            self._refit(scores)

    def _noise_rate(self, scores: Tensor) -> float:
        rows = self._sample[~self._verified[self._sample]]
        posterior = self.noise.for_rows(rows).posterior(self.consensus(scores[:, rows]), self._given[rows])
        return 1 - float(posterior.gather(1, self._given[rows, None]).mean())

    def _refit(self, scores: Tensor) -> None:
        log_p = self.consensus(scores)
        self.noise = self._estimator(log_p, self._anchors(log_p, calibrated=True))(self.noise.lure)
        self._fit_weights(scores)
        log_p = self.consensus(scores)
        anchors = self._anchors(log_p, calibrated=True)
        self.noise = self._estimator(log_p, anchors)(self.noise.lure)
        with_lure, sample = cache(self._estimator(log_p, anchors)), log_p[self._sample]

        def loss(lure: float) -> float:
            penalty = ((lure - self._bounds.usual_lure) / LURE_SPREAD) ** 2 / (2 * len(sample))
            return self._loss(with_lure(lure))(sample).item() + penalty

        best = minimize_scalar(loss, bounds=(0, self._bounds.most_lure), method="bounded", options={"xatol": 0.01}).x
        self.noise = with_lure(min(0, float(best), key=loss))  # The search never tries its bounds.

    def _anchors(self, log_p: Tensor, calibrated: bool) -> Tensor:
        anchors = noise_model.find_anchors(log_p, calibrated)
        return anchors[~self._verified[anchors]]  # These tell nothing of the noise in the rest.

    def _estimator(self, log_p: Tensor, anchors: Tensor) -> Callable[[float], Noise]:
        """One step of EM on the anchors, for any lure."""
        beliefs = self.noise.for_rows(anchors).posterior(log_p[anchors], self._given[anchors])
        return noise_model.estimator(log_p, self._given, anchors, beliefs)

    def _fit_weights(self, scores: Tensor) -> None:
        sample, loss_of = scores[:, self._sample], self._loss(self.noise)
        roots = self.weights.clamp(min=0.01).sqrt().requires_grad_()  # Squared, they cannot go below 0.
        optimiser = torch.optim.LBFGS([roots], max_iter=12, line_search_fn="strong_wolfe", tolerance_change=1e-5)

        def objective() -> Tensor:
            optimiser.zero_grad()
            weights = roots.square()
            penalty = (weights / WEIGHT_SPREAD).square().sum() / (2 * len(self._sample))
            loss = loss_of(torch.tensordot(weights, sample, 1).log_softmax(1)) + penalty
            loss.backward()
            return loss.detach()

        optimiser.step(objective)
        self.weights = roots.detach().square()
        for _ in range(SHARPENINGS):
            if 1 - self.consensus(sample).amax(1).exp().mean() <= self._most_error:
                break
            self.weights *= 1.1

    def _loss(self, noise: Noise) -> Callable[[Tensor], Tensor]:
        """From the sample's log p [S, C] to the mean negative log-likelihood of its given labels."""
        given, verified, noise = self._given[self._sample], self._verified[self._sample], noise.for_rows(self._sample)
        toward = noise.toward(given)

        def loss(log_p: Tensor) -> Tensor:
            noisy = noise.joint(log_p, given, toward).logsumexp(1)
            if verified.any():
                exact = (log_p.gather(1, given[:, None])[:, 0].exp() + VERIFIED_SURPRISE / log_p.shape[1]).log()
                noisy = torch.where(verified, exact, noisy)
            return -noisy.mean()

        return loss
