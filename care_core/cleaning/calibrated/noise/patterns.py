"""Which mistakes are made: the ways to estimate `Noise.pattern`, each one step of EM.

All take the consensus [I, C], the annotations, and for each of those a belief in its true class [A, C], scaled by how
much it counts. They return the noise for any instance dependence.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from care_core.cleaning import constants
from care_core.cleaning.calibrated.noise.annotations import Annotations
from care_core.cleaning.calibrated.noise.model import MOST_PULL, Noise
from care_core.tensors.matrices import add_rows, tally

Pattern = Callable[[Tensor, Annotations, Tensor], Callable[[float], Noise]]

NEGLIGIBLE = 1e-4  # Of a count.
STRENGTHS = [10 ** (power / 3) for power in range(-6, 10)]


def scatter(log_p: Tensor, annotations: Annotations, beliefs: Tensor) -> Callable[[float], Noise]:
    """Every class is as noisy as any other. Mistakes go to all classes alike, or by their sizes, or in between."""
    mistakes, mixes = _mistakes(annotations, beliefs), torch.linspace(0, 1, 11, device=log_p.device)[:, None]
    targets = mixes * _popularity(annotations, len(mistakes)) + (1 - mixes) / len(mistakes)
    likeliest = targets[(targets.log() @ mistakes.sum(0) - (1 - targets).log() @ mistakes.sum(1)).argmax()]
    pattern = (likeliest / (1 - likeliest[:, None])).fill_diagonal_(0)
    level = float((mistakes.sum() + NEGLIGIBLE) / (beliefs.sum() - mistakes.sum() + 1))
    return lambda dependence: Noise(pattern, level, dependence)


def flips(log_p: Tensor, annotations: Annotations, beliefs: Tensor) -> Callable[[float], Noise]:
    """Confusions that strike plain items as often as hard ones.

    So the plain ones show them best: near a border, a wrong label and a wrong consensus cannot be told apart.
    """
    log_confidence = annotations.each(log_p.amax(1, keepdim=True))
    counts = (constants.CONFIDENCE_POWER * (log_confidence - log_confidence.max())).exp()
    return confusions(log_p, annotations, counts * beliefs)


def confusions(log_p: Tensor, annotations: Annotations, beliefs: Tensor) -> Callable[[float], Noise]:
    """One overall rate, times a factor for each given label, each true class and each pair.

    Empirical Bayes shrinks the factors, so rare classes borrow strength and a common confusion still stands out.
    """
    classes, labels, log_p = log_p.shape[1], annotations.labels, annotations.each(log_p)
    mistakes, popularity = _mistakes(annotations, beliefs), _popularity(annotations, classes)
    right, leads = beliefs.gather(1, labels[:, None]), log_p - log_p.gather(1, labels[:, None])
    own, keys = beliefs * annotations.agreeing[:, None], (annotations.rows * classes + labels).sort()

    def estimate(dependence: float) -> Noise:
        # For each right label, a mistake toward j is odds[c, j] * (p_j / p_c) ** dependence times as likely.
        pulls = (dependence * leads).clamp_(max=MOST_PULL).exp_().mul_(right)
        exposure = add_rows(torch.zeros_like(mistakes), labels, pulls).fill_diagonal_(0)
        rate = (mistakes.sum() + NEGLIGIBLE) / ((exposure * popularity).sum() + 1)
        odds = (rate * popularity).repeat(classes, 1).fill_diagonal_(0)
        for axis in (0, 1):
            seen, expected = mistakes.sum(axis, keepdim=True), (exposure * odds).sum(axis, keepdim=True)
            strength = _prior_strength(seen, expected, torch.ones_like(seen))
            odds = odds * (seen + strength) / (expected + strength)
        strength = _prior_strength(mistakes, exposure * odds, odds / odds.sum(1, keepdim=True) + 1e-9)
        totals = (mistakes + strength).T.contiguous()

        def without_own(others: Annotations) -> Tensor:
            wanted = others.rows * classes + others.labels.clamp(min=0)
            at = torch.searchsorted(keys.values, wanted).clamp(max=len(labels) - 1)
            counted, at = keys.values[at] == wanted, keys.indices[at]
            return (1 - counted[:, None] * own[at] / totals[labels[at]]).clamp_(min=1e-6)

        return Noise(odds * totals.T / (exposure * odds + strength), dependence=dependence, without_own=without_own)

    return estimate


def _mistakes(annotations: Annotations, beliefs: Tensor) -> Tensor:
    """[C, C]: how many of each true class were given each other label."""
    counts = add_rows(beliefs.new_zeros(beliefs.shape[1], beliefs.shape[1]), annotations.labels, beliefs)
    return counts.T.contiguous().fill_diagonal_(0)


def _popularity(annotations: Annotations, classes: int) -> Tensor:
    return (tally(annotations.labels, classes) + 1) / (len(annotations.labels) + classes)


def _prior_strength(seen: Tensor, expected: Tensor, share: Tensor) -> Tensor:
    """Empirical Bayes for counts that are Poisson around `expected` times a Gamma factor of mean 1: its shape.

    It comes out large where the counts differ from what is expected by chance alone.
    """
    cells, per_share = (seen > NEGLIGIBLE).nonzero(as_tuple=True), expected / share
    of_all = torch.stack([(share * (per_share / strength).log1p()).sum() for strength in STRENGTHS])
    fetched = torch.cat([of_all, seen[cells], expected[cells], share[cells]]).cpu().double()  # One wait for the device.
    count, mean, part = fetched[len(STRENGTHS) :].view(3, len(cells[0]))
    costs: dict[float, float] = dict(zip(STRENGTHS, fetched[: len(STRENGTHS)].tolist(), strict=True))

    def evidence(strength: float) -> float:
        shape = strength * part
        of_mistakes = (count + shape).lgamma() - shape.lgamma() - count * (mean + shape).log()
        return float(of_mistakes.sum()) - strength * costs[strength]

    return share.mul(max(reversed(STRENGTHS), key=evidence))
