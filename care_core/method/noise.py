"""How true classes turn into given labels. N images, C classes; `log_p` [N, C] is the experts' consensus.

    P(given = j | true = c, image)  is proportional to  odds[c, j] * p(j | image) ** lure

With a lure of 0, this is the usual noise matrix. Above 0, mistakes gather on images that look like another class,
as people's do.

The odds come from anchors: images whose class is beyond doubt, whatever their label. On the other images, a wrong
label and a wrong consensus cannot be told apart.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import one_hot

ANCHOR_SHARE = 0.6  # Of each class, those with the widest margin.
ANCHOR_CONFIDENCE = 0.9
PLAIN_SHARE = 0.25  # Of the whole dataset: the images plainest of all.
PRIOR_MISTAKES, PRIOR_ANCHORS = 0.1, 5  # What is assumed before any anchor is seen.
NEGLIGIBLE = 1e-4
STRENGTHS = [10 ** (power / 3) for power in range(-6, 10)]


@dataclass(frozen=True)
class Noise:
    odds: Tensor  # [C, C], with ones on the diagonal
    lure: float
    toward_given: Tensor  # [N, C]: odds[c, given], less what the image itself added to them

    def joint(self, log_p: Tensor, given: Tensor) -> Tensor:
        """[N, C]: log P(true = c, given | image)."""
        pull = self.lure * log_p
        return log_p + self.toward_given.log() + pull.gather(1, given[:, None]) - (pull.exp() @ self.odds.T).log()

    def posterior(self, log_p: Tensor, given: Tensor) -> Tensor:
        return self.joint(log_p, given).softmax(1)

    def for_rows(self, rows: Tensor) -> "Noise":
        return Noise(self.odds, self.lure, self.toward_given[rows])

    @classmethod
    def from_odds(cls, odds: Tensor, lure: float, given: Tensor) -> Self:
        return cls(odds, lure, odds.T[given])


def margins(log_p: Tensor) -> Tensor:
    best = log_p.topk(2).values
    return best[:, 0] - best[:, 1]


def plainest(log_p: Tensor) -> Tensor:
    """Positions of the images with the widest margins."""
    return margins(log_p).topk(max(1, round(PLAIN_SHARE * len(log_p)))).indices


def find_anchors(log_p: Tensor, calibrated: bool) -> Tensor:
    """Positions of the clearer part of each predicted class.

    Once the consensus is `calibrated`, an anchor must be confident too. Otherwise two classes that overlap would
    pass for noise.
    """
    best, predicted = log_p.max(1)
    order = margins(log_p).argsort(descending=True, stable=True)
    order = order[predicted[order].argsort(stable=True)]
    sizes = predicted.bincount()
    ranks = torch.arange(len(order), device=order.device) - (sizes.cumsum(0) - sizes)[predicted[order]]
    anchors = order[ranks < (ANCHOR_SHARE * sizes[predicted[order]]).floor()]
    if not calibrated:
        return anchors
    return anchors[best[anchors].exp() >= min(ANCHOR_CONFIDENCE, best[plainest(log_p)].median().exp().item())]


def estimate(log_p: Tensor, given: Tensor, anchors: Tensor, beliefs: Tensor, lure: float) -> Noise:
    """The noise that the anchors show, where `beliefs` [A, C] are the probabilities of their true classes."""
    classes = log_p.shape[1]
    labels, clear = given[anchors], log_p[anchors]
    labelled_as = one_hot(labels, classes).float()
    off_diagonal = 1 - torch.eye(classes, device=log_p.device)
    mistakes = beliefs.T @ labelled_as * off_diagonal
    # For each right label, a mistake toward j is odds[c, j] * (p_j / p_c) ** lure times as likely.
    chances = (labelled_as * beliefs).T @ (lure * (clear - clear.gather(1, labels[:, None]))).exp() * off_diagonal

    # One overall rate, then a factor for each given label, each true class and each pair, so rare classes borrow.
    popularity = (given.bincount(minlength=classes) + 1) / (len(given) + classes)
    odds = (
        off_diagonal * popularity * (mistakes.sum() + PRIOR_MISTAKES) / ((chances * popularity).sum() + PRIOR_ANCHORS)
    )
    for axis in (0, 1):
        seen, expected = mistakes.sum(axis, keepdim=True), (chances * odds).sum(axis, keepdim=True)
        strength = _prior_strength(seen, expected, torch.ones_like(seen))
        odds = odds * (seen + strength) / (expected + strength)
    strength = _prior_strength(mistakes, chances * odds, odds / odds.sum(1, keepdim=True) + 1e-9)
    odds = odds * (mistakes + strength) / (chances * odds + strength)
    odds = odds.clamp(min=1e-12).fill_diagonal_(1)

    noise = Noise.from_odds(odds, lure, given)
    own_share = beliefs * (1 - labelled_as) / (mistakes + strength).T[labels]
    noise.toward_given[anchors] *= (1 - own_share).clamp(min=1e-6)
    return noise


def _prior_strength(seen: Tensor, expected: Tensor, share: Tensor) -> Tensor:
    """Empirical Bayes for counts that are Poisson around `expected` times a Gamma factor of mean 1: its shape.

    It comes out large where the counts differ from what is expected by chance alone.
    """
    count, mean, part = (values[seen > NEGLIGIBLE].cpu().double() for values in (seen, expected, share))
    per_share = expected / share

    def evidence(strength: float) -> float:
        shape = strength * part
        of_mistakes = (count + shape).lgamma() - shape.lgamma() - count * (mean + shape).log()
        return float(of_mistakes.sum()) - strength * float((share * (per_share / strength).log1p()).sum())

    return share.mul(max(reversed(STRENGTHS), key=evidence))
