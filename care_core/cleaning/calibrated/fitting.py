"""Fits the model by EM, and scores every round's hypotheses on labels that took no part in the experts' teaching.

Leaving one image out is not enough for that: its label moves the corrected labels of the images around it, and so comes
back to it in the next round. Whole folds are held out instead, each with experts of its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from care_core.cleaning.calibrated.chains import Chain
from care_core.cleaning.calibrated.error_prior import ErrorPrior
from care_core.cleaning.calibrated.expert_training import ExpertTrainer
from care_core.cleaning.calibrated.grid import Grid, score_grid
from care_core.cleaning.calibrated.hypothesis import Hypothesis, fit_weights, pooled
from care_core.cleaning.calibrated.noise.annotations import Annotations
from care_core.cleaning.calibrated.noise.model import Noise
from care_core.cleaning.calibrated.posterior import Posterior
from care_core.cleaning.experts.ensemble import Ensemble
from care_core.cleaning.folds import deal
from care_core.cleaning.problem import UNLABELLED, Problem

ROUNDS, STEPS = 4, 2  # Of each chain, and of EM on the pattern in each round.
FOLDS, HELD_OUT = 6, 3000  # As many folds are held out as it takes to reach this many labels.
FITTED_CELLS = 2**24  # In a larger dataset, the pattern of mistakes is estimated on a sample of this size.
COPYING = (0, 0.03, 0.1, 0.3, 0.6, 0.9, 0.99)


@dataclass(frozen=True)
class Round:
    chain: Chain
    correction: Hypothesis | None  # By which the round before it corrected the labels. A chain's first has none.
    grid: Grid


class Fit:
    def __init__(self, problem: Problem, annotations: Annotations, unjudged: Tensor, seed: int) -> None:
        labelled, labels = int(problem.labelled.sum()), int(problem.labelled[annotations.rows].sum())
        count = max(FOLDS, labelled // HELD_OUT)
        folds, used = deal(problem, count, seed), min(count, max(1, round(HELD_OUT * count / labelled)))
        rests = [problem.train & (folds != fold) for fold in range(used)]
        # With too few groups for a fold, experts still leave out the group of the image that they judge.
        rests = [rest if (rest & problem.labelled).any() else problem.train for rest in rests]
        self._trainers = [ExpertTrainer(replace(problem, train=rest), annotations, unjudged) for rest in rests]

        answered = torch.zeros_like(problem.train) if problem.answered is None else problem.answered
        self._answers = problem.given.masked_fill(~answered, UNLABELLED)
        judged = problem.labelled & ~unjudged
        held = (folds < used) | torch.isin(problem.item_of, problem.item_of[answered])
        if not (judged & held).any():
            judged = held = problem.labelled
        luck = torch.rand(len(held), generator=torch.Generator().manual_seed(seed)).to(held.device)[problem.item_of]
        sampled = judged & (held | (luck < FITTED_CELLS / (len(problem.classes) * labels)))

        uploaded = _as_uploaded(problem, annotations)
        self._sample = sample = uploaded.only(sampled[uploaded.rows])
        trainer_of = folds.clamp(max=used - 1)[sample.rows]
        self._rows_of = {number: sample.rows[trainer_of == number] for number in trainer_of.unique().tolist()}
        self._places = trainer_of.argsort(stable=True).argsort()  # Of the sample's rows, among those end to end.
        self._held, self._held_at = sample.only(held[sample.rows]), held[sample.rows].nonzero()[:, 0]
        error_prior = ErrorPrior.measure(problem, self._trainers[0].self_taught, self._held.rows)
        # An answer counts as wrong by the share of its image's votes that it goes against.
        against = answered[uploaded.rows] & (uploaded.labels != problem.given[uploaded.rows])
        wrong = float((against / uploaded.votes).sum())
        copies = float(self._held.shared.float().mean())
        self.posterior = Posterior(len(self._held.sizes), copies, error_prior, (wrong, int(answered.sum()) - wrong))

    def rounds(self, chain: Chain) -> Iterator[Round]:
        ensembles, sample, correction = [chain.start(trainer) for trainer in self._trainers], self._sample, None
        scores = self._scores(ensembles)
        weights = scores.new_full(scores.shape[:1], 1 / len(scores))
        log_p = sample.pool(pooled(weights, scores))[0]
        estimate = chain.pattern(log_p, sample, one_hot(sample.each(log_p.argmax(1)), log_p.shape[1]).float())
        noise = replace(estimate(chain.dependences[0]), level=chain.first_level)
        for number in range(1, ROUNDS + 1):
            noise, held_scores = _fit_copying(*sample.pool(pooled(weights, scores)), noise), scores[:, self._held_at]
            weights = _fit_weights(held_scores, self._held, weights, noise)
            log_p, counts = sample.pool(pooled(weights, scores))[0], sample.shares(noise.copying) * ~sample.certain
            for _ in range(STEPS):
                beliefs = Hypothesis(weights, noise).posterior(scores, sample)
                if sample.team:  # Guesses and habits are no part of the shared pattern.
                    beliefs *= noise.usual_share(*sample.pool(pooled(weights, scores)))
                estimate = chain.pattern(log_p, sample, beliefs.mul_(counts[:, None]))
                noise = _like(noise, estimate(noise.dependence))
            kinds = [_like(noise, estimate(dependence)) for dependence in chain.dependences]
            grid = score_grid(weights, kinds, *self._held.pool(pooled(weights, held_scores)), self._answers)
            yield Round(chain, correction, grid)
            if number < ROUNDS:
                correction = self.posterior.choose([grid], [False]).likeliest.hypothesis
                pairs = zip(self._trainers, ensembles, strict=True)
                ensembles = [trainer.learn(trainer.corrected(ensemble, correction)) for trainer, ensemble in pairs]
                scores, weights, noise = self._scores(ensembles), correction.sharpness * weights, correction.noise

    def _scores(self, ensembles: list[Ensemble]) -> Tensor:
        """[E, A, C]: for the sample's images, each by the experts that have not seen its fold."""
        return torch.cat([ensembles[number].scores(rows) for number, rows in self._rows_of.items()], 1)[:, self._places]


def _fit_copying(log_p: Tensor, annotations: Annotations, noise: Noise) -> Noise:
    if annotations.single:
        return noise
    log_p, copies = log_p[annotations.sizes > 1], annotations.only(annotations.shared)
    tried = [replace(noise, copying=copying) for copying in COPYING]
    return tried[
        torch.stack([(log_p + one.log_likelihood(log_p, copies)).logsumexp(1).sum() for one in tried]).argmax()
    ]


def _fit_weights(scores: Tensor, annotations: Annotations, weights: Tensor, noise: Noise) -> Tensor:
    # Without instance dependence, the noise does not follow the weights.
    fixed = None if noise.dependence else noise.log_likelihood(*annotations.pool(pooled(weights, scores)))

    def joint(weights: Tensor) -> Tensor:
        log_p, seen = annotations.pool(pooled(weights, scores))
        return log_p + (noise.log_likelihood(log_p, seen) if fixed is None else fixed)

    return fit_weights(weights, joint)


def _like(noise: Noise, estimate: Noise) -> Noise:
    """The estimate, with what `noise` says of copies."""
    return replace(estimate, copying=noise.copying, unrelated=noise.unrelated)


def _as_uploaded(problem: Problem, annotations: Annotations) -> Annotations:
    """The noise is measured on the labels as they were before any review.

    People review the images that they are shown, which are no fair sample. With the plainest mistakes put right, the
    rest would pass for sound.
    """
    if problem.reviewed is None:
        return annotations
    restored = problem.reviewed & (problem.uploaded != UNLABELLED)
    given, verified = problem.uploaded.where(restored, problem.given), problem.verified & ~restored
    return Annotations.of(replace(problem, given=given, verified=verified), annotations.team)
