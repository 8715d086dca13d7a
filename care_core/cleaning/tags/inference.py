"""From a problem and its tags to each tag's probability, and the changes to make. N images, C tags."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from care_core.cleaning.problem import Problem
from care_core.cleaning.tags import constants
from care_core.cleaning.tags.advice import advise
from care_core.cleaning.tags.changes import beyond_model_error, safe_changes, unjudged
from care_core.cleaning.tags.consensus import Consensus
from care_core.cleaning.tags.experts import Scores, score
from care_core.cleaning.tags.fitting import fit_weights, fit_with_noise
from care_core.cleaning.tags.labels import Labels
from care_core.errors import LimitError
from care_core.tensors.matrices import filled

MOST_CELLS, MOST_TAGS = 20_000_000, 2000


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
    if not (given.numel() and labels.taught.any()):
        return _without_evidence(labels)
    of_image, of_context = score(problem, labels, seed)
    names, alone = [*of_image, *of_context], 1 + len(of_image)
    scores = _stacked(of_image | of_context)
    del of_image, of_context

    # The images alone set the rates. Tags that usually go together would pass for missing where they do not.
    by_image = fit_with_noise(scores[..., :alone], labels, seed)
    in_context = fit_weights(scores, labels, by_image.noise, seed)
    seen, its_variances = _log_odds(by_image, scores[..., :alone])
    log_odds, variances = (
        torch.where(labels.tagged[:, None], experts + label, without)
        for experts, label, without in zip(
            _log_odds(in_context, scores), by_image.evidence(labels.uploaded), (seen, its_variances), strict=True
        )
    )
    del scores, its_variances
    seen = seen.sigmoid()
    thin = unjudged(problem, labels, seen)

    against, errors = log_odds.where(~labels.uploaded, -log_odds), variances.sqrt()  # That the label is wrong.
    modest = against + beyond_model_error(seen, labels, by_image.rates).log_()
    least = (modest - constants.STANDARD_ERRORS * errors).sigmoid_()
    doubted = (against > 0) & labels.tagged[:, None]
    proposed = doubted & ~thin
    changed = safe_changes(proposed, least, labels)
    suggested = torch.where(labels.tagged[:, None], labels.uploaded ^ doubted, log_odds > 0)
    chosen = torch.where(labels.tagged[:, None], labels.uploaded ^ changed, suggested)
    on_round(labels.tally(torch.where(problem.verified[:, None], given, chosen)))
    wrong = partial(_share_with_a_mistake, rows=labels.taught & labels.tagged)
    return TagEstimate(
        probabilities=(log_odds / (1 + math.pi / 8 * variances).sqrt()).sigmoid_(),  # Their mean over the posterior.
        suggested=suggested,
        chosen=chosen,
        missing_rates=by_image.rates[:, 0],
        false_rates=by_image.rates[:, 1],
        noise_rate=wrong(against),
        noise_range=(wrong(modest - 2 * errors, luck=-2), wrong(against + 2 * errors, luck=2)),
        expert_weights=dict(zip(names, in_context.weights.means[:, 1:].mean(0).tolist(), strict=True)),
        advice=list(advise(problem, labels, seen, thin, proposed & ~changed)),
    )


def _stacked(tables: Scores) -> Tensor:
    """[C, N, 1 + E], as the consensus takes them."""
    columns = [table.T for table in tables.values()]
    return torch.stack([torch.ones_like(columns[0]), *columns], 2)


def _log_odds(consensus: Consensus, scores: Tensor) -> tuple[Tensor, Tensor]:
    """Each [N, C]: by the experts alone, and their variance."""
    rows = torch.arange(scores.shape[1], device=scores.device)
    both = filled(lambda part: torch.stack(consensus.log_odds(scores[:, part])).permute(2, 0, 1), rows, len(scores) * 8)
    return both[:, 0], both[:, 1]


def _share_with_a_mistake(log_odds: Tensor, rows: Tensor, luck: float = 0) -> float:
    """Of some images [N], from the log odds of each label being wrong [N, C], and so many standard deviations more."""
    chances = 1 - (-log_odds[rows]).sigmoid_().prod(1)
    count = chances.sum() + luck * (chances * (1 - chances)).sum().sqrt()
    return float((count / max(1, len(chances))).clamp(0, 1))


def _without_evidence(labels: Labels) -> TagEstimate:
    tags, none = labels.uploaded, torch.zeros_like(labels.shares)
    probabilities = torch.where(labels.tagged[:, None], tags.float(), 0.5)
    advice = ["No training image has a tag to learn from, so nothing was judged. Tag some training images."]
    return TagEstimate(probabilities, tags, tags, none, none, 0, (0, 1), {}, advice)
