"""The kinds of noise. EM finds only the optimum that it starts near, so each kind has a chain of rounds of its own."""

from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

from care_core.cleaning.calibrated.expert_training import ExpertTrainer
from care_core.cleaning.calibrated.noise import patterns
from care_core.cleaning.calibrated.noise.model import SLIP
from care_core.cleaning.experts.ensemble import Ensemble


class Chain(NamedTuple):
    start: Callable[[ExpertTrainer], Ensemble]
    pattern: patterns.Pattern  # Its first estimate takes the experts at their word,
    first_level: float  # and is scaled by this.
    dependences: tuple[float, ...]  # The instance dependences that are tried. It begins with the first.
    free_form: bool  # The pattern has a parameter for each pair of classes.


# Slips of the hand, or no noise at all. It begins by trusting the labels.
SCATTERED = Chain(attrgetter("as_given"), patterns.scatter, SLIP, (0, 0.08, 0.16, 0.28, 0.5, 0.75), free_form=False)
# Experts that learn from systematic mistakes explain them away, so the other chains' begin by teaching themselves.
# One class takes another's label, whatever the image.
FLIPS = Chain(attrgetter("self_taught"), patterns.flips, 1, (0,), free_form=True)
# People and models take an image for a class that it looks like.
LOOK_ALIKES = Chain(attrgetter("self_taught"), patterns.confusions, 1, (0.21, 0.14, 0.28, 0.36, 0.5), free_form=True)

CHAINS = (SCATTERED, FLIPS, LOOK_ALIKES)
