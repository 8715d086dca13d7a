"""Scores a whole grid of hypotheses: D kinds of noise, S sharpnesses and V levels of noise.

Sharp experts with much noise can explain the labels as well as vague experts with none, so no single best hypothesis
will do. I items, A annotations, C classes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot, pad

from care_core.cleaning.calibrated.hypothesis import Hypothesis
from care_core.cleaning.calibrated.noise.annotations import Annotations
from care_core.cleaning.calibrated.noise.model import SLIP, Noise
from care_core.cleaning.crowd.team import Habits
from care_core.cleaning.problem import UNLABELLED

UNRELATED = (SLIP, 0.3)
SHARPNESSES = torch.logspace(-0.15, 0.35, 14)
RATES = torch.linspace(0, 0.93, 48).square()  # At which a typical item's labels go wrong.
LEVELS = RATES / (1 - RATES)
LIKELIEST = 10  # The classes of each item that are scored one by one. The others are scored as one.


@dataclass(frozen=True)
class Grid:
    """The hypotheses that share their experts' scores and weights. Tables are [D, S, V], on the CPU."""

    weights: Tensor
    noises: Sequence[Noise]  # [D], each at the level at which a typical item's odds of a mistake are 1
    log_likelihood: Tensor  # Of the labels and of the spot check's answers
    rates: Tensor  # The share of the labels that is wrong
    errors: Tensor  # [S], the share of the items on which the consensus expects to be wrong

    def hypothesis(self, cell: int) -> Hypothesis:
        kind, sharpness, level = map(int, np.unravel_index(cell, self.rates.shape))
        noise = replace(self.noises[kind], level=self.noises[kind].level * float(LEVELS[level]))
        return Hypothesis(self.weights, noise, float(SHARPNESSES[sharpness]))


def score_grid(
    weights: Tensor, kinds: Sequence[Noise], log_p: Tensor, annotations: Annotations, answers: Tensor
) -> Grid:
    """`answers` [N] are the true classes of a random sample of the images, and otherwise UNLABELLED."""
    # Most items have one label. They are quicker by themselves, and have no copies that could be unrelated.
    parts = [
        _Part(log_p[(annotations.sizes > 1) == shared], annotations.only(annotations.shared == shared), answers)
        for shared in annotations.shared.unique().tolist()
    ]
    predicted, noises, tables = annotations.each(log_p.argmax(1, keepdim=True)), [], []
    for noise in kinds:
        typical = float(noise.odds(log_p, annotations)[1].gather(1, predicted).mean())
        variants = [replace(noise, level=1 / max(typical, 1e-12), unrelated=share) for share in UNRELATED]
        noises += variants[: None if annotations.has_copies else 1]
        scored = [[part.score(one) for one in variants[: None if part.has_copies else 1]] for part in parts]
        tables += [torch.stack(chosen).sum(0) for chosen in product(*scored)]
    log_likelihood, wrong = torch.stack(tables, 1).cpu()
    errors = torch.stack([part.errors for part in parts]).sum(0).cpu() / len(log_p)
    return Grid(weights, noises, log_likelihood, wrong / len(annotations.labels), errors)


class _Part:
    """Some of the items, with their classes cut down to K."""

    def __init__(self, log_p: Tensor, annotations: Annotations, answers: Tensor) -> None:
        self._log_p, self._annotations, self.single = log_p, annotations, annotations.single
        self.has_copies = annotations.has_copies
        classes, labels, answers = log_p.shape[1], annotations.labels, answers[annotations.rows]
        named = annotations.total(one_hot(labels, classes).float()) > 0
        listed = log_p.masked_fill(named, 1).topk(min(LIKELIEST, classes)).indices
        beliefs, errors = [], []
        for sharpness in SHARPNESSES.tolist():
            p = (sharpness * log_p).softmax(1)
            errors.append((1 - p.amax(1)).sum())
            beliefs.append(torch.cat([p.gather(1, listed), p.scatter(1, listed, 0).sum(1, keepdim=True)], 1))
        self._beliefs, self.errors = torch.stack(beliefs, 1), torch.stack(errors)  # [I, S, K] and [S]
        self._listed, rest = annotations.each(listed), annotations.each(log_p.exp().scatter_(1, listed, 0))
        self._rest = rest / rest.sum(1, keepdim=True).clamp(min=1e-30)
        self._right = pad(self._listed == labels[:, None], (0, 1))
        habits = annotations.habits
        self._habits = habits and Habits(*(self._cut(table)[..., None] for table in habits))
        self._asked, self._levels = (answers != UNLABELLED).nonzero()[:, 0], LEVELS.to(log_p.device)
        self._confirmed = (answers == labels)[self._asked, None, None]

    def score(self, noise: Noise) -> Tensor:
        """[2, S, V]: the log-likelihood, and the number of wrong labels."""
        annotations, levels = self._annotations, noise.level * self._levels
        toward, outward = (self._cut(odds)[..., None] * levels for odds in noise.odds(self._log_p, annotations))
        chances = noise.from_odds(self._right[..., None], toward, outward, annotations, self._habits)  # [A, K, V]
        likelihoods, scale = chances, chances.new_zeros(())
        if not self.single:
            logarithms = annotations.log_likelihood(chances, noise.copying)
            peaks = logarithms.amax(1, keepdim=True)
            likelihoods, scale = logarithms.sub_(peaks).exp_(), peaks.sum(0)
        evidence = (self._beliefs @ likelihoods).clamp_(min=1e-20)  # [I, S, V]

        # A label is wrong if its item is of another class, unless its image is unrelated to that item.
        mistaken = annotations.each(likelihoods) * ~self._right[..., None]
        if self.has_copies:
            unrelated = noise.chance_if_unrelated(annotations)[:, None, None]
            mistaken *= (1 - unrelated / chances.clamp(min=1e-20)).clamp_(min=0)
        wrong = (annotations.each(self._beliefs) @ mistaken).div_(annotations.each(evidence))
        wrong[annotations.certain] = 0
        as_answered = torch.where(self._confirmed, 1 - wrong[self._asked], wrong[self._asked]).clamp_(min=0)
        answers = (
            as_answered.mul_(1 - 2 * SLIP).add_(SLIP).log_().div_(annotations.votes[self._asked, None, None]).sum(0)
        )
        return torch.stack([evidence.log_().sum(0) + scale + answers, wrong.sum(0)])

    def _cut(self, table: Tensor) -> Tensor:
        """From [A, C] to [A, K]."""
        return torch.cat([table.gather(1, self._listed), (table * self._rest).sum(1, keepdim=True)], 1)
