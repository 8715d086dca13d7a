"""Things that the likelihood of the given labels cannot tell, and that a first look at the experts can."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from care_core.cleaning.experts.base import Expert
from care_core.cleaning.problem import Problem
from care_core.method.noise import margins
from care_core.method.panel import Panel

SIGNIFICANCE = 3  # Standard errors above chance.
STRONG, WEAK = 0.09, 0.14  # Shares of images that are put in another class than their nearest neighbour.
ERRORS_PER_PARTING = 2.5  # At most, for each such image.
LEAST_WIDTH = 16  # With fewer features, the experts err in so orderly a way that it passes for noise.


class Survey(NamedTuple):
    most_error: float  # The consensus may not expect to be wrong more often.
    strength: float  # Of the experts, from 0 to 1.
    blind: bool  # Nothing can tell wrong labels from the experts' own mistakes.


def look(problem: Problem, experts: Sequence[Expert], taught: Tensor, settled: Panel, rows: Tensor) -> Survey:
    """`taught` [E, R, C] are the scores of a sample, `rows`, from the given labels. `settled` has taught itself."""
    scores, from_names = settled.scores(rows).mean(0), rows.new_tensor([expert.from_names for expert in experts]).bool()
    strength, by_agreement = 0.5, 1.0
    if problem.nearest is not None:
        # Experts that part close neighbours err about as often, and this takes no label to see.
        closest = problem.nearest.among(problem.labelled, problem.groups, 1)[1][rows, 0]
        parted = float((settled.predicted(closest) != scores.argmax(1)).float().mean())
        strength = min(1, max(0, (WEAK - parted) / (WEAK - STRONG)))
        # Poor features mislead all the experts alike, so their agreement counts only as far as neighbours bear it out.
        differ = error_by_agreement(taught, from_names)
        by_agreement = max(differ, min((2 - strength) * differ, ERRORS_PER_PARTING * parted))
    by_borders = error_by_borders(scores)
    narrow = not problem.predictions and sum(view.images.shape[1] for view in problem.views) < LEAST_WIDTH
    return Survey(min(by_borders, by_agreement), strength, blind=narrow and by_borders >= 1)


def beats_chance(predicted: Tensor, given: Tensor) -> bool:
    """Whether the experts know anything about the labels. If not, any noise at all would fit."""
    classes, count = int(max(predicted.max(), given.max())) + 1, len(given)
    ours, theirs = (labels.bincount(minlength=classes).cpu().double() / count for labels in (predicted, given))
    chance = float(ours @ theirs)
    variance = chance + chance**2 - float((ours * theirs) @ (ours + theirs))  # As in the test of Cohen's kappa.
    lead = float((predicted == given).float().mean()) - chance
    return lead > max(1e-6, SIGNIFICANCE * math.sqrt(max(variance, 0) / count))


def error_by_borders(scores: Tensor) -> float:
    """A ceiling on how often the consensus can be wrong, from how few images lie between the classes.

    Where the classes form clusters that are far apart, "one label in ten is wrong" and "the experts are right nine
    times in ten" are equally likely. But experts err near the borders, so empty borders settle it.
    """
    predicted, widths = scores.argmax(1), margins(scores)
    # Each class counts equally, so that a large class that swallows a small one does not pass for a cluster.
    sizes = predicted.bincount(minlength=scores.shape[1])
    narrow = predicted[widths < widths.median() / 2].bincount(minlength=len(sizes))
    between = float(torch.where(sizes > 0, narrow / sizes, 1).mean()) + 1 / len(widths)
    between += math.sqrt(between / len(widths))
    # With no gap at all, about a quarter of the images lie between.
    return 2 * between**2 / (1 - 4 * between) if between < 0.25 else 1


def error_by_agreement(scores: Tensor, from_names: Tensor) -> float:
    """Another ceiling: how often the experts that go by the class names [E] and the others differ, in scores [E, N, C].

    The first have seen no label and the second no name, so they seldom make the same mistake.
    """
    named, taught = (torch.tensordot(side.float(), scores, 1).argmax(1) for side in (from_names, ~from_names))
    if not beats_chance(named, taught):  # Both may favour one large class.
        return 1
    differ = (int((named != taught).sum()) + 1) / len(named)
    return differ + math.sqrt(differ / len(named))
