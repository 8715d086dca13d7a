"""From a problem and its tags to each tag's probability, and the changes to make. N images, C tags."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from care_core.cleaning.folds import deal
from care_core.cleaning.problem import Problem
from care_core.cleaning.tags.changes import safe
from care_core.cleaning.tags.context import score_context
from care_core.cleaning.tags.experts import score_images, standardised
from care_core.cleaning.tags.fitting import fit, sample
from care_core.cleaning.tags.labels import Labels
from care_core.errors import LimitError
from care_core.tensors.matrices import chunks

MOST_CELLS, MOST_TAGS = 20_000_000, 2000
FOLDS = 10


@dataclass(frozen=True)
class TagEstimate:
    """For an image that a person has decided on, it is what the method says of the uploaded tags."""

    probabilities: Tensor  # [N, C], of each tag being true
    suggested: Tensor  # [N, C], the tags that are likelier true than not
    chosen: Tensor  # [N, C], the uploaded tags with the changes that are safe. An untagged image has the suggested.
    missing_rates: Tensor  # [C], of the images that show the tag, the share that lack it
    false_rates: Tensor  # [C], of the images that do not show it, the share that have it
    noise_rate: float  # The share of the labelled images whose uploaded set has a mistake.
    noise_range: tuple[float, float]
    expert_weights: dict[str, float]
    advice: list[str]


def check_size(images: int, tags: int) -> None:
    if tags > MOST_TAGS or images * tags > MOST_CELLS:
        raise LimitError(
            f"{images:,} images with {tags:,} tags are past the limit of {MOST_TAGS:,} tags, and of {MOST_CELLS:,} for "
            "the images times the tags. Split the dataset, or leave out the rarest tags."
        )


@torch.no_grad()
def clean_tags(
    problem: Problem, given: Tensor, seed: int, on_round: Callable[[Tensor], None], uploaded: Tensor | None = None
) -> TagEstimate:
    """`given` [N, C] has the tags as they stand, and `uploaded` as they were before people decided on any.

    `on_round` is told each tag's count among the labelled images [C] after each round.
    """
    check_size(*given.shape)
    labels = Labels.of(problem, given, given if uploaded is None else uploaded)
    fold_of = deal(problem, FOLDS, seed)
    folds = [problem.rows[fold_of == fold] for fold in fold_of.unique()]
    tables = {name: standardised(table, labels.taught) for name, table in score_images(problem, labels, folds)}
    alone = len(tables)
    tables |= {name: standardised(table, labels.taught) for name, table in score_context(labels, folds)}
    scores = torch.stack([table.T for table in tables.values()], 2)
    log_odds, errors = torch.empty(2, *given.shape, device=given.device)
    for used, where in ((scores[..., :alone], ~labels.tagged), (scores, labels.tagged)):
        consensus = fit(sample(used, labels, seed), labels)
        for rows in chunks(problem.rows[where], used[:, 0].numel()):
            found = consensus.posterior(used[:, rows], labels.uploaded[rows].T, labels.tagged[rows])
            log_odds[rows], errors[rows] = found[0].T, found[1].T
    probabilities = (log_odds / (1 + math.pi / 8 * errors.square()).sqrt()).sigmoid()
    suggested, against = log_odds > 0, torch.where(labels.uploaded, -log_odds, log_odds)
    least, most = ((against + sign * 2 * errors).sigmoid() for sign in (-1, 1))
    proposed = (suggested != labels.uploaded) & labels.tagged[:, None]
    changed = safe(proposed & labels.uploaded, least) | safe(proposed & ~labels.uploaded, least)
    chosen = torch.where(labels.tagged[:, None], labels.uploaded ^ changed, suggested)
    on_round(labels.tally(torch.where(problem.verified[:, None], given, chosen)))
    low, rate, high = (float(1 - (1 - one[labels.taught]).prod(1).mean()) for one in (least, against.sigmoid(), most))
    weights = dict(zip(tables, consensus.means.mean(0).tolist(), strict=False))
    missing, false = consensus.rates()
    return TagEstimate(probabilities, suggested, chosen, missing, false, rate, (low, high), weights, [])
