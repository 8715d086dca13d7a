"""The `calibrated` method: consensus with weights and a noise model that are fitted to the dataset."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from care_core.cleaning.advice import advise
from care_core.cleaning.experts import build_experts
from care_core.cleaning.experts.base import Lesson
from care_core.cleaning.problem import UNLABELLED, Outcome, Problem
from care_core.cleaning.tables import Chances, Sparse, chunks
from care_core.method import survey
from care_core.method.bounds import MAX_LURE
from care_core.method.panel import Panel
from care_core.method.session import Session
from care_core.method.weighing import Weighing

ROUNDS = 8
SETTLING_PASSES = 2
SURPRISES = 3  # The classes of each image for which they are kept.
FITTED_CELLS, LEAST_FITTED = 2**24, 2000  # The weights and the noise are fitted on a random sample of this size.
SURE, SURE_WITH_LURE = 0.9, 0.95
MIN_WITNESSES = 3  # Images of its class, outside its group, that it takes to judge an image's label.


def run(problem: Problem, session: Session) -> Outcome:
    """The probability of each class for each image, from its features and its given label."""
    experts, rows, classes = build_experts(problem), problem.rows[problem.labelled], len(problem.classes)
    given, generator = problem.given.clamp(min=0), torch.Generator().manual_seed(session.config.seed)
    fitted = rows
    if len(rows) > (most := max(LEAST_FITTED, FITTED_CELLS // classes)):
        fitted = rows[torch.randperm(len(rows), generator=generator)[:most].sort().values]
    learn = partial(Panel, experts, classes=classes)

    panel = learn(Lesson(given[rows]))
    scores = panel.scores(fitted)
    surveyed = survey.look(problem, experts, scores, _settled(panel, learn, rows), fitted)
    uploaded, trusted = _before_review(problem)
    weighing = Weighing(scores, surveyed, uploaded[fitted], trusted[fitted], generator)
    del scores
    thin = (_witnesses(problem) < MIN_WITNESSES) | (not weighing.informed)
    unjudged = thin & (problem.given != UNLABELLED) & ~problem.verified
    kept = problem.verified | unjudged | (problem.labelled & (surveyed.blind or not weighing.noise_is_evident))

    consensus, posterior, labels = Chances.empty(given, classes), Chances.empty(given, classes), given.clone()
    votes = given.new_empty(len(experts), len(given))
    for number in range(1, ROUNDS + 1):
        surprises = []
        for part, scores, log_p, joint in _opinions(problem, panel, weighing, fitted):
            # Hard labels: experts that learn from soft ones learn systematic noise too.
            labels[part] = torch.where(kept[part], given[part], joint.max(1).indices)
            if number == ROUNDS:
                consensus.set(part, log_p.exp())
                posterior.set(part, joint.softmax(1))
                votes[:, part] = scores.max(2).indices
            else:
                surprises.append(_surprises(log_p, joint, given[part], kept[part]))
        session.on_round(labels[rows])
        if number < ROUNDS:
            panel = learn(Lesson(labels[rows], Sparse(*map(torch.cat, zip(*surprises, strict=True))).for_rows(rows)))
            weighing.update(panel.scores(fitted))

    # The experts cannot know the class of an unjudged image, so its label is as doubtful as labels are in general.
    doubts = 1 - posterior.of(given)[problem.labelled & ~unjudged & ~problem.verified]
    doubt = min(0.49, (float(doubts.sum()) + 0.5) / (len(doubts) + 2))
    for chosen, share in ((unjudged, doubt), (problem.verified, 0)):
        for part in chunks(problem.rows[chosen], classes):
            posterior.set(part, share * posterior.dense(part) + (1 - share) * one_hot(given[part], classes))
    return Outcome(
        labels,
        posterior,
        dict(zip((expert.name for expert in experts), weighing.weights.tolist(), strict=True)),
        # Confidence leans on the lure, which is the least well measured part of the model, so a lure raises the bar.
        round(SURE + (SURE_WITH_LURE - SURE) * weighing.noise.lure / MAX_LURE, 2),
        {expert.name: vote for expert, vote in zip(experts, votes, strict=True) if expert.votes},
        consensus,
        unjudged,
        advise(problem, consensus.best, posterior.best, labels, unjudged),
    )


def _before_review(problem: Problem) -> tuple[Tensor, Tensor]:
    """The labels [N] that the noise is measured on, and which of them were known to be right from the start [N].

    People review the images that they are shown, which are no fair sample. With the plainest mistakes put right, the
    rest would pass for sound.
    """
    if problem.original is None or problem.reviewed is None:
        return problem.given, problem.verified
    restored = problem.reviewed & (problem.original != UNLABELLED)
    return torch.where(restored, problem.original, problem.given), problem.verified & ~restored


def _settled(panel: Panel, learn: Callable[[Lesson], Panel], rows: Tensor) -> Panel:
    """Wrong labels blur the borders between classes. These experts have learnt from their own predictions instead."""
    for _ in range(SETTLING_PASSES):
        panel = learn(Lesson(panel.predicted(rows)))
    return panel


def _opinions(problem: Problem, panel: Panel, weighing: Weighing, fitted: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """For each chunk: its rows, the scores [E, R, C], and log probabilities [R, C] without and with its labels."""
    noise = weighing.noise.spread(fitted, len(problem.rows))
    for part in chunks(problem.rows, len(problem.classes)):
        log_p, given = weighing.consensus(scores := panel.scores(part)), problem.given[part]
        joint, unlabelled = noise.for_rows(part).joint(log_p, given.clamp(min=0)), given == UNLABELLED
        joint[unlabelled] = log_p[unlabelled]
        yield part, scores, log_p, joint


def _surprises(log_p: Tensor, joint: Tensor, given: Tensor, kept: Tensor) -> Sparse:
    """How each image's label moves its probabilities. A label that is `kept` [R] counts as certain."""
    posterior = joint.softmax(1)
    posterior[kept] = one_hot(given[kept], joint.shape[1]).float()
    return Sparse.greatest(posterior.sub_(log_p.exp()), SURPRISES)


def _witnesses(problem: Problem) -> Tensor:
    """[N]: how many labelled images outside its group share each image's given label."""
    given = problem.given.clamp(min=0)
    cells: Tensor = (problem.groups * len(problem.classes) + given).unique(return_inverse=True)[1]
    return problem.count(problem.given)[given] - cells[problem.labelled].bincount(minlength=len(cells))[cells]
