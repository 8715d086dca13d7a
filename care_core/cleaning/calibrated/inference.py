"""From the fitted model to each image's probabilities."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from care_core.cleaning.advice import advise
from care_core.cleaning.base import Estimate, OnRound
from care_core.cleaning.calibrated.annotators import fit_team
from care_core.cleaning.calibrated.chains import CHAINS
from care_core.cleaning.calibrated.changes import held_back
from care_core.cleaning.calibrated.expert_training import ExpertTrainer
from care_core.cleaning.calibrated.fitting import Fit
from care_core.cleaning.calibrated.noise.annotations import Annotations
from care_core.cleaning.calibrated.posterior import WEIGHTS
from care_core.cleaning.experts.ensemble import Ensemble
from care_core.cleaning.problem import UNLABELLED, Problem
from care_core.models.training.setup import ignore
from care_core.tensors.matrices import Probabilities, chunks

MIN_WITNESSES = 3  # Other groups with its label that it takes to judge an image.


def infer(problem: Problem, seed: int, on_round: OnRound = ignore) -> Estimate:
    """`on_round` is told only of the rounds that lead to the result."""
    problem, classes = problem.searched(), len(problem.classes)
    crowd = problem.crowd
    team = fit_team(problem, crowd) if crowd and crowd.names and crowd.overlaps else None
    annotations = Annotations.of(problem, team)
    unjudged = _unjudged(problem, annotations)
    fit = Fit(problem, annotations, unjudged, seed)
    rounds = [one for chain in CHAINS for one in fit.rounds(chain)]
    hypotheses = fit.posterior.choose([one.grid for one in rounds], [one.chain.free_form for one in rounds])
    choices = hypotheses.least_noise, hypotheses.likeliest, hypotheses.most_noise
    del fit  # Its experts are as large as the ones to come.
    trainer, (middle, likeliest) = ExpertTrainer(problem, annotations, unjudged), hypotheses.likeliest

    @cache
    def taught(number: int) -> Ensemble:
        """The experts of a round, taught again with no fold held out."""
        if (correction := rounds[number].correction) is None:
            return rounds[number].chain.start(trainer)
        targets = trainer.corrected(taught(number - 1), correction)
        if number <= middle and rounds[number].chain is rounds[middle].chain:
            on_round(targets.labels)
        return trainer.learn(targets)

    def conclude(problem: Problem, annotations: Annotations, unjudged: Tensor) -> Estimate:
        mean, least, most, consensus = (Probabilities.empty(problem.given, classes) for _ in range(4))
        votes, evidence = problem.given.new_empty(len(trainer.experts), len(problem.rows)), problem.given.float()
        for batch in annotations.batches(classes):
            scores = {number: taught(number).scores(batch.rows) for number in {one.grid for one in choices}}
            posteriors = [hypothesis.posterior(scores[number], batch) for number, hypothesis in choices]
            own = batch.firsts
            rows, chosen = batch.rows[own], scores[middle][:, own]
            mean.set(rows, torch.tensordot(evidence.new_tensor(WEIGHTS), torch.stack(posteriors)[:, own], 1))
            least.set(rows, posteriors[0][own])
            most.set(rows, posteriors[2][own])
            consensus.set(rows, likeliest.consensus(chosen).exp())
            evidence[rows] = likeliest.evidence(scores[middle], batch)[own]
            votes[:, rows] = chosen.argmax(2)
        _keep_fixed_labels(problem, unjudged, (mean, least, most))
        kept, weights = held_back(problem, mean, least), (likeliest.sharpness * likeliest.weights).tolist()
        return Estimate(
            suggested=mean.best,
            held_back=kept,
            probabilities=mean,
            extremes=(least, most),
            margin=hypotheses.margin,
            expert_weights={expert.name: weight for expert, weight in zip(trainer.experts, weights, strict=True)},
            votes={expert.name: vote for expert, vote in zip(trainer.experts, votes, strict=True) if expert.votes},
            consensus=consensus,
            evidence=evidence,
            unjudged=unjudged,
        )

    estimate, unreviewed = conclude(problem, annotations, unjudged), None
    labels = torch.where(estimate.held_back, problem.given, estimate.suggested)
    on_round(labels[problem.labelled])
    if uploaded := problem.unreviewed():
        plain = Annotations.of(uploaded, team)
        unreviewed = conclude(uploaded, plain, _unjudged(uploaded, plain))
    return replace(
        estimate,
        advice=advise(problem, estimate.predicted, estimate.suggested, labels, unjudged),
        team=team,
        unreviewed=unreviewed,
    )


def _unjudged(problem: Problem, annotations: Annotations) -> Tensor:
    """[N]: the labels of classes of which the experts know too little, unless a copy's label disputes them."""
    classes, given = len(problem.classes), problem.given.clamp(min=0)
    cells = problem.groups * classes + given
    taught = cells[problem.labelled].unique()
    witnesses = (taught % classes).bincount(minlength=classes)[given] - torch.isin(cells, taught).long()
    labelled = annotations.only(annotations.labels != UNLABELLED)
    unanimous = torch.zeros_like(problem.train)
    unanimous[labelled.rows] = labelled.agreeing == labelled.each(labelled.sizes)
    too_few: Tensor = witnesses < MIN_WITNESSES
    return too_few & unanimous & ~problem.verified


def _keep_fixed_labels(problem: Problem, unjudged: Tensor, tables: Sequence[Probabilities]) -> None:
    """A verified label is certain. An unjudged one is as doubtful as labels are in general, but stays the likeliest."""
    classes, given = len(problem.classes), problem.given.clamp(min=0)
    for table in tables:
        doubts = 1 - table.of(given)[problem.labelled & ~unjudged & ~problem.verified]
        doubt = min(0.49, (float(doubts.sum()) + 0.5) / (len(doubts) + 2))
        for chosen, share in ((unjudged, doubt), (problem.verified, 0)):
            for part in chunks(problem.rows[chosen], classes):
                table.set(part, share * table.dense(part) + (1 - share) * one_hot(given[part], classes))
