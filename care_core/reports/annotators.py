"""Each annotator's accuracy and typical confusions. V votes, T annotators."""

from collections import defaultdict

import numpy as np
import torch
from scipy.special import betaincinv
from torch import Tensor
from torch.nn.functional import one_hot

from care_core.cleaning.base import Estimate
from care_core.cleaning.crowd.fitting import TeamFit
from care_core.cleaning.crowd.team import Team
from care_core.cleaning.crowd.votes import Crowd
from care_core.cleaning.problem import Problem
from care_core.errors import some
from care_core.schemas.report import Annotator, Confusion
from care_core.tensors.matrices import chunks

CONFUSIONS = 3  # For each annotator.
HABIT = 0.2  # The share of a class's images from which a confusion is called a habit.
STRENGTHS = (2, 200)  # The team's prior counts as at least and at most so many labels.


def rank_annotators(problem: Problem, estimate: Estimate) -> list[Annotator]:
    """The most accurate first."""
    if not problem.crowd or not problem.crowd.names:
        return []
    votes, count = problem.crowd, len(problem.crowd.names)
    right, truth, team = _judged(problem, estimate, votes)
    named = votes.by >= 0
    by = votes.by[named].cpu().numpy()
    labels, hits = np.bincount(by, minlength=count), np.bincount(by, right[named].cpu().double().numpy(), count)
    guessing = team.guessing[:count].cpu().numpy()
    mean, strength = _prior(hits, labels, (1 - guessing) * (labels > 0))
    weight = 1 + strength * (1 - guessing)  # One who guesses is not like the others.
    right_labels, wrong_labels = hits + weight * mean, labels - hits + weight * (1 - mean)
    lows, highs = (betaincinv(right_labels, wrong_labels, share) for share in (0.025, 0.975))
    accuracies, confusions = right_labels / (labels + weight), _confusions(problem, votes, truth, team)
    return [
        Annotator(
            name=votes.names[at],
            labels=labels[at],
            accuracy=round(accuracies[at], 4),
            range=(round(lows[at], 4), round(highs[at], 4)),
            guesses=guessing[at] > 0.5,
            confusions=confusions[at],
        )
        for at in np.argsort(-accuracies, kind="stable").tolist()
    ]


def advise_on(annotators: list[Annotator]) -> list[str]:
    guessers = [one.name for one in annotators if one.guesses]
    advice = [f"Most labels by {some(guessers)} look like guesses. Check their work."] * bool(guessers)
    habits = [(one.name, pair) for one in annotators for pair in one.confusions if pair.habit]
    return advice + [
        f"{name!r} keeps labelling {pair.suggested!r} as {pair.given!r}. Check their instructions."
        for name, pair in sorted(habits, key=lambda habit: -habit[1].count)[:5]
    ]


def _judged(problem: Problem, estimate: Estimate, votes: Crowd) -> tuple[Tensor, Tensor, Team]:
    """For each vote, the probability that it is right and its image's suggested class [V]; and the team."""
    suggested = problem.given.where(problem.verified, estimate.suggested)[votes.rows]
    if estimate.team:
        parts = zip(*(chunks(column, len(problem.classes)) for column in (votes.rows, votes.labels)), strict=True)
        right = torch.cat(
            [estimate.probabilities.dense(rows).gather(1, labels[:, None])[:, 0] for rows, labels in parts]
        )
        return right, suggested, estimate.team

    # With one label for each image, the cleaning took no notice of who gave it.
    def consensus(rows: Tensor) -> Tensor:
        known = one_hot(problem.given[rows].clamp(min=0), len(problem.classes)).clamp(min=1e-12).log()
        table = torch.where(
            estimate.unjudged[rows, None], estimate.probabilities.logarithms(rows), estimate.consensus.logarithms(rows)
        )
        return torch.where(problem.verified[rows, None], known, table)

    fit = TeamFit(votes, len(problem.classes))
    return fit.fit(consensus).right, suggested, fit.team


def _prior(hits: np.ndarray, labels: np.ndarray, counted: np.ndarray) -> tuple[float, float]:
    """The mean and the strength of a beta distribution of accuracies, by the method of moments."""
    shares, weights = hits / labels.clip(min=1), counted * labels / (labels + 20) + 1e-9
    mean = float(np.clip(np.average(shares, weights=weights), 0.01, 0.99))
    by_chance = mean * (1 - mean) / labels.clip(min=1)
    # With one imagined annotator ten points away, since two or three show little of the spread.
    spread = (max(0, float(weights @ ((shares - mean) ** 2 - by_chance))) + 0.1**2) / (weights.sum() + 1)
    return mean, float(np.clip(mean * (1 - mean) / spread - 1, *STRENGTHS))


def _confusions(problem: Problem, votes: Crowd, truth: Tensor, team: Team) -> dict[int, list[Confusion]]:
    classes, wrong = len(problem.classes), (votes.labels != truth) & (votes.by >= 0)
    cells, counts = ((votes.by * classes + truth) * classes + votes.labels)[wrong].unique(return_counts=True)
    rates, labels = (table.flatten()[cells // classes] for table in (team.habit_rates, team.habit_labels))
    habits = (rates > HABIT) & (labels == cells % classes)
    order = (counts + habits * len(truth)).argsort(descending=True, stable=True)
    found: dict[int, list[Confusion]] = defaultdict(list)
    for cell, count, habit in zip(*(column[order].tolist() for column in (cells, counts, habits)), strict=True):
        if len(own := found[cell // classes**2]) < CONFUSIONS and count > 1:
            suggested, given = (problem.classes[number] for number in divmod(cell % classes**2, classes))
            own.append(Confusion(given=given, suggested=suggested, count=count, habit=habit))
    return found
