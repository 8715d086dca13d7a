"""How true classes turn into given labels. N images, C classes; `log_p` [N, C] is the experts' consensus.

    P(given = j | true = c, image)  is proportional to  odds[c, j] * p(j | image) ** lure

With a lure of 0, this is the usual noise matrix. Above 0, mistakes gather on images that look like another class,
as people's do.

The odds come from anchors: images whose class is beyond doubt, whatever their label. On the other images, a wrong
label and a wrong consensus cannot be told apart.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import linear

from care_core.cleaning.kernels import quick_linear
from care_core.cleaning.tables import add_rows

ANCHOR_SHARE = 0.6  # Of each class, those with the widest margin.
ANCHOR_CONFIDENCE = 0.9
PLAIN_SHARE = 0.25  # Of the whole dataset: the images plainest of all.
PRIOR_MISTAKES, PRIOR_ANCHORS = 0.1, 5  # What is assumed before any anchor is seen.
NEGLIGIBLE = 1e-4
MOST_PULL = 30  # As a logarithm. A very sharp consensus would overflow.
STRENGTHS = [10 ** (power / 3) for power in range(-6, 10)]


@dataclass(frozen=True)
class Noise:
    odds: Tensor  # [C, C], with ones on the diagonal
    lure: float = 0
    # What each anchor itself added to odds[c, given] is taken out for that image, as a factor on it.
    slots: Tensor | None = None  # [N], each image's row in `own_factors`, or -1
    own_factors: Callable[[Tensor], Tensor] | None = None

    def for_rows(self, rows: Tensor) -> "Noise":
        return self if self.slots is None else replace(self, slots=self.slots[rows])

    def spread(self, rows: Tensor, count: int) -> "Noise":
        """The noise for `count` images, among which its own are `rows` [N]."""
        if self.slots is None:
            return self
        return replace(self, slots=rows.new_full((count,), -1).index_put((rows,), self.slots))

    def toward(self, given: Tensor) -> Tensor:
        """[N, C]: log odds[c, given]."""
        toward = self._log_columns.index_select(0, given)
        if self.slots is not None and self.own_factors:
            anchors = (self.slots >= 0).nonzero()[:, 0]
            toward[anchors] += self.own_factors(self.slots[anchors]).log_()
        return toward

    @cached_property
    def _log_columns(self) -> Tensor:
        return self.odds.T.contiguous().log_()

    def joint(self, log_p: Tensor, given: Tensor, toward: Tensor | None = None) -> Tensor:
        """[N, C]: log P(true = c, given | image). `toward` saves making it again."""
        toward = self.toward(given) if toward is None else toward
        if not self.lure:
            return log_p + (toward - self.odds.sum(1).log())
        pull = self.lure * log_p
        product = linear if pull.requires_grad else quick_linear
        return log_p + toward + pull.gather(1, given[:, None]) - product(pull.exp(), self.odds).log()

    def posterior(self, log_p: Tensor, given: Tensor) -> Tensor:
        return self.joint(log_p, given).softmax(1)


def margins(log_p: Tensor) -> Tensor:
    best, classes = log_p.max(1, keepdim=True)
    return best[:, 0] - log_p.scatter(1, classes, -torch.inf).amax(1)


def plainest(widths: Tensor) -> Tensor:
    """Positions of the images with the widest margins."""
    return widths.topk(max(1, round(PLAIN_SHARE * len(widths)))).indices


def find_anchors(log_p: Tensor, calibrated: bool) -> Tensor:
    """Positions of the clearer part of each predicted class.

    Once the consensus is `calibrated`, an anchor must be confident too. Otherwise two classes that overlap would
    pass for noise.
    """
    best, predicted = log_p.max(1)
    widths = margins(log_p)
    order = widths.argsort(descending=True, stable=True)
    order = order[predicted[order].argsort(stable=True)]
    sizes = predicted.bincount()
    ranks = torch.arange(len(order), device=order.device) - (sizes.cumsum(0) - sizes)[predicted[order]]
    anchors = order[ranks < (ANCHOR_SHARE * sizes[predicted[order]]).floor()]
    if not calibrated:
        return anchors
    return anchors[best[anchors].exp() >= min(ANCHOR_CONFIDENCE, best[plainest(widths)].median().exp().item())]


def estimator(log_p: Tensor, given: Tensor, anchors: Tensor, beliefs: Tensor) -> Callable[[float], Noise]:
    """For any lure, the noise that the anchors show. `beliefs` [A, C] are the probabilities of their true classes."""
    classes = log_p.shape[1]
    labels, clear = given[anchors], log_p[anchors]
    off_diagonal = 1 - torch.eye(classes, device=log_p.device)
    mistakes = add_rows(torch.zeros_like(off_diagonal), labels, beliefs).T.contiguous() * off_diagonal
    right, leads = beliefs.gather(1, labels[:, None]), clear - clear.gather(1, labels[:, None])
    popularity = (given.bincount(minlength=classes) + 1) / (len(given) + classes)
    slots = torch.full_like(given, -1).index_put((anchors,), torch.arange(len(anchors), device=given.device))

    def estimate(lure: float) -> Noise:
        # For each right label, a mistake toward j is odds[c, j] * (p_j / p_c) ** lure times as likely.
        chances = (
            add_rows(torch.zeros_like(mistakes), labels, (lure * leads).clamp_(max=MOST_PULL).exp_().mul_(right))
            * off_diagonal
        )
        # One overall rate, then a factor for each given label, each true class and each pair, so rare classes borrow.
        rate = (mistakes.sum() + PRIOR_MISTAKES) / ((chances * popularity).sum() + PRIOR_ANCHORS)
        odds = off_diagonal * popularity * rate
        for axis in (0, 1):
            seen, expected = mistakes.sum(axis, keepdim=True), (chances * odds).sum(axis, keepdim=True)
            strength = _prior_strength(seen, expected, torch.ones_like(seen))
            odds = odds * (seen + strength) / (expected + strength)
        strength = _prior_strength(mistakes, chances * odds, odds / odds.sum(1, keepdim=True) + 1e-9)
        odds = odds * (mistakes + strength) / (chances * odds + strength)
        totals = (mistakes + strength).T.contiguous().fill_diagonal_(torch.inf)

        def own_factors(rows: Tensor) -> Tensor:
            return (1 - beliefs.index_select(0, rows) / totals.index_select(0, labels[rows])).clamp_(min=1e-6)

        return Noise(odds.clamp(min=1e-12).fill_diagonal_(1), lure, slots, own_factors)

    return estimate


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
