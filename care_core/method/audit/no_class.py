"""Images that belong to none of the classes.

Distance alone cannot find them: they often form a cluster of their own, and a rare class looks just like one. What
tells the two apart is that the labels in a class hang together, and those of strangers do not.
"""

import torch
from torch import Tensor

from care_core.cleaning.problem import UNLABELLED
from care_core.method.audit.base import Check, Evidence, Marks

NEIGHBOURS, WITNESSES = 20, 10
TEMPERATURE = 0.1
PRIOR_IMAGES = 5  # For each class, what the table of labels by prediction borrows from the whole dataset.
CHANCE_SPREAD = 0.2  # Of a mean over a neighbourhood, as a share of the spread among images.
ORDERLY = 0.35  # The most disagreement around an image that may stand for its class.
CLOSE = 0.02  # Distances below this are all alike.
# The log odds of no class. These come from a logistic regression on planted strangers, rounded.
BASE, DISORDER, SECLUDED_DISORDER, REMOTENESS, FIT = -5.5, 3, 42, 1.2, -0.9
FARTHEST, ISOLATION = 3, 2  # Few images of a class are more remote than this, so each step past it adds more.
UNFAMILIAR = 2.5  # This remote, an image is unlike those that the experts' confidence was measured on.
TYPICAL = 1  # Less remote than this, an image is as near to some class as that class's own images are.
POSSIBLE, LIKELY, SURE = 0.25, 0.5, 0.95


def run(evidence: Evidence) -> Marks | None:
    problem, outcome, copies = evidence.problem, evidence.outcome, evidence.copies
    voting = copies.best(copies.sets, problem.labelled & ~outcome.unjudged) == problem.rows
    voters = problem.rows[voting]
    if problem.nearest is None or len(voters) <= NEIGHBOURS:
        return None
    similarities, neighbours = problem.nearest.among(voting, problem.groups, NEIGHBOURS)
    weights = (similarities / TEMPERATURE).softmax(1).nan_to_num()

    def shortfall(values: Tensor, at_random: float) -> Tensor:
        """[N]: how far the values around each image fall from the usual (0) to those of random labels (1)."""
        around = (weights * (weights * values[neighbours]).sum(1)[neighbours]).sum(1)
        error = CHANCE_SPREAD * values[voters].std() + 1e-6
        usual = values[voters].mean() - error
        return ((usual - around) / (usual - at_random).clamp(min=3 * error)).clamp(0, 1)

    shares = (problem.given[voters].bincount(minlength=len(problem.classes)) + 1) / (len(voters) + len(problem.classes))
    agrees, fit = outcome.predicted == problem.given, _fit(evidence, voters, shares)
    disagreement = shortfall(agrees.float(), float(shares @ shares))
    disorder = disagreement.minimum(shortfall(fit, 0))  # Two classes that overlap disagree, but in an orderly way.

    sound = problem.labelled & (agrees & (disagreement < ORDERLY) | problem.verified | outcome.unjudged)
    if not sound.any():
        return None
    distance = _distance(problem.nearest.among(sound, problem.groups, WITNESSES)[0])
    seclusion = ((distance + CLOSE) / (_distance(similarities[:, :WITNESSES]) + CLOSE)).log().clamp(0, 1)
    odds = BASE + disorder * (DISORDER + SECLUDED_DISORDER * seclusion) + FIT * fit.clamp(-3, 3)
    remoteness = _remoteness(distance, voters)
    scores = (odds + REMOTENESS * remoteness + ISOLATION * (remoteness - FARTHEST).clamp(min=0)).sigmoid().nan_to_num()
    scores = scores.masked_fill(problem.verified | outcome.unjudged, 0)
    doubtful = (scores > LIKELY) | ((scores > POSSIBLE) | (remoteness > UNFAMILIAR)) & ~evidence.undisputed
    # A few images of a class can lie together and all have wrong labels. Unlike strangers, they unite the experts.
    unanimous = torch.stack([vote == outcome.suggested for vote in outcome.votes.values()]).all(0)
    at_home = unanimous & (remoteness < TYPICAL)
    return Marks(scores > LIKELY, scores, review=doubtful, unfit=(scores > SURE) & ~at_home)


def _fit(evidence: Evidence, voters: Tensor, shares: Tensor) -> Tensor:
    """[N]: the log of how much likelier each given label is for what the experts see than at random, or 0."""
    given, predicted, classes = evidence.problem.given, evidence.outcome.predicted, len(shares)
    counts = (predicted[voters] * classes + given[voters]).bincount(minlength=classes**2).view(classes, classes)
    accuracy = counts.diagonal().sum() / len(voters)
    prior = accuracy * torch.eye(classes, device=shares.device) + (1 - accuracy) * shares
    cells, totals = counts + PRIOR_IMAGES * prior, counts.sum(1) + PRIOR_IMAGES
    table = cells / totals[:, None]
    likely = torch.cat([(beliefs * table.T[given[part]]).sum(1) for part, beliefs in evidence.beliefs()])
    # A voter's own count is taken out, or an odd label in a small class would vouch for itself.
    own = predicted[voters], given[voters]
    without = (cells[own] - 1) / (totals[own[0]] - 1)
    likely[voters] += evidence.outcome.consensus.of(predicted)[voters] * (without - table[own])
    at_random = (shares + 1 / classes)[given] / 2  # Strangers may fall on the classes evenly, or by their sizes.
    return (likely / at_random).clamp(min=1e-3).log().masked_fill(given == UNLABELLED, 0)


def _distance(similarities: Tensor) -> Tensor:
    """[N]: the mean distance to some neighbours [N, K]. NaN where an image has none outside its group."""
    return (1 - similarities).masked_fill(similarities.isinf(), torch.nan).nanmean(1)


def _remoteness(distance: Tensor, voters: Tensor) -> Tensor:
    """[N]: in standard deviations above the usual distance, which count only as far as the gap is wide too."""
    usual = distance[voters].nanmedian()
    spread = 1.48 * (distance[voters] - usual).abs().nanmedian()
    return ((distance - usual) / spread.maximum((1 - usual) / 7)).clamp(0, 6)


CHECK = Check(
    "no_class",
    "Images of no class",
    "These seem to show none of the classes. Drop them, or add a class for them.",
    run,
)
