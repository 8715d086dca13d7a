"""Images that belong to none of the classes.

Distance alone cannot find them: they often form a cluster of their own, and a rare class looks just like one. What
tells the two apart is that the labels in a class follow from the images, and those of foreign images do not. So the
distance is measured to the sound images: those whose labels, and whose neighbours' labels, the model foresaw.
"""

import torch
from torch import Tensor

from care_core.audit.base import Check, Evidence, Marks
from care_core.cleaning import constants
from care_core.cleaning.problem import UNLABELLED

NEIGHBOURS = 10
POSSIBLE, LIKELY, SURE = 0.25, 0.5, 0.95
MAD = 1.48  # From the median absolute deviation to the standard deviation.
MOST_FOREIGN = 0.1  # Of a dataset. Any larger part of it is what the dataset is about.


def run(evidence: Evidence) -> Marks | None:
    problem, estimate, copies = evidence.problem, evidence.estimate, evidence.copies
    voting = copies.best(copies.sets, problem.labelled & ~estimate.unjudged) == problem.rows
    if problem.nearest is None or int(voting.sum()) <= 2 * NEIGHBOURS:
        return None
    fit = _label_fit(evidence, voting)
    similarities, neighbours = problem.nearest.among(voting, problem.groups, NEIGHBOURS)
    disorder = _disorder(fit[neighbours].mean(1)[neighbours].mean(1), voting)
    sound = problem.labelled & ((fit > 0) & (disorder == 0) | problem.verified | estimate.unjudged)
    if not sound.any():
        return None
    distance = _distance(problem.nearest.among(sound, problem.groups, NEIGHBOURS)[0])
    # A hard region between classes is disorderly too, but has sound images in it.
    seclusion = (1 - _distance(similarities) / distance.clamp(min=1e-6)).clamp(min=0)
    log_odds = constants.REMOTENESS_SLOPE * (_remoteness(distance, voting) - constants.REMOTE) - fit
    log_odds += constants.SECLUSION * disorder * seclusion
    log_odds = log_odds.nan_to_num(-torch.inf).masked_fill(problem.verified | estimate.unjudged, -torch.inf)
    log_odds -= log_odds.kthvalue(len(log_odds) - int(MOST_FOREIGN * len(log_odds))).values.clamp(min=0)
    scores = log_odds.sigmoid()
    doubtful = (scores > LIKELY) | (scores > POSSIBLE) & ~evidence.undisputed
    return Marks(scores > LIKELY, scores, review=doubtful, unfit=scores > SURE)


def _label_fit(evidence: Evidence, voting: Tensor) -> Tensor:
    """[N]: the log of how much likelier each given label is for its image than at random, or 0 for no label."""
    given, classes = evidence.problem.given, len(evidence.problem.classes)
    shares = (given[voting].bincount(minlength=classes) + 1) / (voting.sum() + classes)
    at_random = (shares + 1 / classes)[given] / 2  # Foreign images may fall on the classes evenly, or by their sizes.
    # One label is never stronger evidence against its image than a slip of one in twenty would be.
    return (evidence.estimate.evidence / at_random).clamp(min=1 - SURE).log().masked_fill(given == UNLABELLED, 0)


def _disorder(around: Tensor, voting: Tensor) -> Tensor:
    """[N]: how far the fit `around` [N] each image has fallen toward that of random labels (1).

    It counts from half the usual fit, or from two standard deviations below it if that is lower. Where experts are
    weak, that is hardly better than random, and disorder shows nothing.
    """
    usual = around[voting].median()
    half = (usual / 2).clamp(min=1e-6)
    start = half.minimum(usual - 2 * MAD * (usual - around[voting & (around <= usual)].median()))
    return ((start - around) / half).clamp(0, 1) * (start / half).clamp(min=0)


def _distance(similarities: Tensor) -> Tensor:
    """[N]: the mean distance to some neighbours [N, K]. NaN where an image has none outside its group."""
    return (1 - similarities).masked_fill(similarities.isinf(), torch.nan).nanmean(1)


def _remoteness(distance: Tensor, voting: Tensor) -> Tensor:
    """[N]: in standard deviations above the usual distance.

    An unrelated image lies at a distance of 1. Where distances hardly vary, that still counts as only seven.
    """
    usual = distance[voting].nanmedian()
    spread = MAD * (distance[voting] - usual).abs().nanmedian()
    return (distance - usual) / spread.maximum((1 - usual) / 7).clamp(min=1e-6)


CHECK = Check(
    "Images of no class",
    "These seem to show none of the classes. Drop them, or add a class for them.",
    run,
)
