"""The team, from experts that learn in turn from the labels that it leads to."""

from functools import partial

import torch
from torch import Tensor

from care_core.cleaning.calibrated.hypothesis import fit_weights, pooled
from care_core.cleaning.crowd.fitting import TeamFit
from care_core.cleaning.crowd.team import Team
from care_core.cleaning.crowd.votes import Crowd
from care_core.cleaning.experts import build_experts
from care_core.cleaning.experts.base import Targets
from care_core.cleaning.experts.ensemble import Ensemble
from care_core.cleaning.problem import Problem
from care_core.tensors.matrices import Probabilities, add_rows, chunks, evenly

ROUNDS = 2
WEIGHED_CELLS = 2**19


def fit_team(problem: Problem, crowd: Crowd) -> Team:
    """Held-out labels take no part, so that they cannot sway the training images."""
    classes, votes = len(problem.classes), crowd.only(problem.labelled[crowd.rows])
    fit, experts, labels = TeamFit(votes, classes), build_experts(problem), problem.given.clone()
    rows, weights = votes.rows.unique(), problem.given.new_full((len(experts),), 1 / len(experts), dtype=torch.float32)
    sample = evenly(rows, classes, WEIGHED_CELLS)
    at = torch.isin(votes.rows, sample).nonzero()[:, 0]
    for _ in range(ROUNDS):
        ensemble = Ensemble(experts, Targets(labels[problem.labelled]), classes)
        scores = ensemble.scores(sample)
        seen = add_rows(torch.zeros_like(scores[0]), torch.searchsorted(sample, votes.rows[at]), fit.log_likelihood(at))
        weights = fit_weights(weights, partial(_joint, scores, seen))
        consensus = Probabilities.empty(labels, classes)
        for part in chunks(rows, classes):
            consensus.set(part, pooled(weights, ensemble.scores(part)).exp())
        likeliest = fit.fit(consensus.logarithms).labels
        labels[votes.rows] = likeliest.where(~problem.verified[votes.rows], problem.given[votes.rows])
    return fit.team


def _joint(scores: Tensor, seen: Tensor, weights: Tensor) -> Tensor:
    return pooled(weights, scores) + seen
