"""How far the noise model may go, judged by the mistakes among the plainest images.

Noise that depends on the image looks just like weak experts, except that it touches the plainest images too.
"""

from typing import NamedTuple

from torch import Tensor

from care_core.method.noise import margins, plainest

MAX_LURE = 0.33
USUAL_LURE = 0.5  # As a share of the most allowed.
# Of the plainest images' rate of disputes to the rate at large:
HUMAN_RATIO = 0.15  # From this on, the whole lure is allowed.
UNEVEN_RATIO = 0.6  # Above this, mistakes fall too evenly for people's, and the usual lure shrinks.
# With a lure, the noise rate may reach the plainest images' rate to this power. People's mistakes come to about 0.65.
# Weak experts get less room, since each of their own mistakes that passes for noise spoils a label.
STRONG_POWER, WEAK_POWER = 0.6, 0.8


class Bounds(NamedTuple):
    most_lure: float
    usual_lure: float  # The centre of its prior
    most_noise: float  # The share of wrong labels that a lure may lead to
    plain_odds: float  # Of a plain image's label being wrong


def from_plainest(log_p: Tensor, disputed: Tensor, strength: float) -> Bounds:
    """`disputed` [L] are the labels that the consensus [L, C] differs from. `strength` is the survey's."""
    plain = plainest(margins(log_p))
    mistakes = int(disputed[plain].sum())
    ratio = mistakes / len(plain) / max(float(disputed.float().mean()), 1e-9)
    most_lure = MAX_LURE * min(1, ratio / HUMAN_RATIO) ** 2 * mistakes / (mistakes + 3)
    uneven = min(1, max(0, 1 - ratio) / (1 - UNEVEN_RATIO))
    power = WEAK_POWER + (STRONG_POWER - WEAK_POWER) * strength
    return Bounds(
        most_lure,
        USUAL_LURE * most_lure * uneven * strength,
        ((mistakes + 1) / len(plain)) ** power,
        (mistakes + 1) / max(1, len(plain) - mistakes),
    )
