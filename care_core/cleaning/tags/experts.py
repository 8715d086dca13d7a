"""Scores for each image and tag [N, C], higher where the tag is likelier. None depends on the label that it judges.

Each has a mean of 0 and a spread of 1 for each tag, so that the tags can share their weights.
"""

from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import softplus

from care_core.cleaning.experts.neighbours import ENOUGH
from care_core.cleaning.folds import deal
from care_core.cleaning.problem import Problem
from care_core.cleaning.tags import constants
from care_core.cleaning.tags.labels import Labels
from care_core.cleaning.tags.ridge import TagRidge
from care_core.tensors.matrices import filled
from care_core.tensors.nearest import KEPT, Nearest

FOLDS = 10
LEAST_SPREAD = 1e-3  # Scores that vary less than this are rounding errors.

Scores = dict[str, Tensor]


def score(problem: Problem, labels: Labels, seed: int) -> tuple[Scores, Scores]:
    """The experts that look at the image, and those that read its other tags."""
    of_image, targets = {}, labels.given[labels.taught].float()
    tags, fitted = labels.uploaded.float(), torch.zeros(labels.given.shape, device=targets.device)
    standardised = partial(_standardised, taught=labels.taught)
    for view in problem.views:
        ridge = TagRidge(partial(problem.centred, view), problem, constants.RIDGE_PENALTY)
        fitted += (own := ridge.held_out(targets, problem.rows)) / len(problem.views)
        # The fit estimates probabilities, and the consensus adds up log odds.
        of_image[f"linear {view.name}"] = standardised(standardised(own).div_(constants.KNEE).asinh_())
        if view.classes is not None:
            logits = partial(view.text_logits, centre=problem.centres[view.name])
            table = filled(logits, problem.rows, view.images.shape[1])
            # Log probabilities among the tags and one more choice, which is none of them.
            of_image[f"text {view.name}"] = standardised(table - softplus(table.logsumexp(1, keepdim=True)))
    if (nearest := problem.searched().nearest) is not None:
        of_image["neighbours"] = standardised(_vote(problem, nearest, labels.given))
    of_image |= {name: standardised(table.logit(1e-6)) for name, table in problem.predictions.items()}

    teaching, centred = labels.taught & labels.tagged, tags - labels.shares
    others = partial(_from_the_others, taught=teaching, folds=deal(problem, FOLDS, seed))
    of_context = {
        "other tags": others(centred),
        # If the image only looks like a wolf, and is tagged as a dog, that explains the look.
        "surprises in other tags": others(centred - fitted),
        "number of other tags": (tags.sum(1, keepdim=True) - tags).log1p_(),
    }
    return of_image, {name: standardised(table) for name, table in of_context.items()}


def _standardised(scores: Tensor, taught: Tensor) -> Tensor:
    variance, mean = torch.var_mean(scores[taught], 0, correction=0)
    return (scores - mean).div_(variance.sqrt().clamp(min=LEAST_SPREAD))


def _vote(problem: Problem, nearest: Nearest, given: Tensor) -> Tensor:
    """The log odds of each tag among the most similar labelled images of other groups."""
    similarities, others = nearest.among(problem.labelled, problem.groups, KEPT, ENOUGH)
    shares = (similarities / constants.NEIGHBOUR_TEMPERATURE).softmax(1).nan_to_num_()  # There may be no other group.
    width = others.shape[1] * given.shape[1]
    votes = filled(lambda rows: (shares[rows, None] @ given[others[rows]].float())[:, 0], problem.rows, width)
    return ((votes + constants.LEAST_VOTE) / (1 - votes + constants.LEAST_VOTE)).log_()


def _from_the_others(values: Tensor, taught: Tensor, folds: Tensor) -> Tensor:
    """Each column of `values` [N, C] by its ridge regression on the other columns, fitted in the other `folds` [N].

    One inverse gives all C regressions: a column's coefficients are its column of the inverse, over the diagonal.
    """
    identity, fitted = torch.eye(values.shape[1], device=values.device), torch.empty_like(values)
    teachers = values * taught[:, None]
    gram = teachers.T @ teachers + constants.CONTEXT_PENALTY * identity
    for rows in folds.argsort(stable=True).split(folds.bincount().tolist()):
        inverse = torch.linalg.inv(gram - teachers[rows].T @ teachers[rows])
        fitted[rows] = values[rows] @ (identity - inverse / inverse.diagonal())
    return fitted
