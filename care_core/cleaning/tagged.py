"""The way in to the method for tags. N images, C tags, S distinct sets of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from care_core.cleaning.copies.sets import Copies, with_copies
from care_core.cleaning.problem import Problem
from care_core.cleaning.tags import TagEstimate, clean_tags, fit_tagger
from care_core.encoders.devices.memory import must_fit
from care_core.models.tagger import Tagger
from care_core.schemas.config import JobConfig


@dataclass(frozen=True)
class CleanedTags:
    problem: Problem  # Its labels say only which images are tagged.
    copies: Copies
    estimate: TagEstimate
    numbers: Tensor  # [N], each image's set, or UNLABELLED
    given: Tensor  # [N, C], with people's decisions
    uploaded: Tensor  # [N, C], without


@torch.no_grad()
@must_fit("Cleaning this dataset")
def clean_tagged(problem: Problem, members: NDArray[Any], seed: int, on_round: Callable[[Tensor], None]) -> CleanedTags:
    """The problem's labels number sets, whose tags are in `members` [S + 1, C]. The last row is for UNLABELLED.

    `on_round` is told each tag's count [C], as given and then after each round.
    """
    sets, numbers = torch.tensor(members, device=problem.given.device), problem.given
    given, uploaded = sets[numbers], sets[problem.uploaded]
    on_round(given[problem.labelled].sum(0))
    problem, copies = with_copies(replace(problem, given=numbers.clamp(max=0), original=problem.uploaded.clamp(max=0)))
    return CleanedTags(problem, copies, clean_tags(problem, given, seed, on_round, uploaded), numbers, given, uploaded)


@torch.no_grad()
def train_tagger(cleaned: CleanedTags, taught: Tensor, encoders: int, config: JobConfig) -> Tagger:
    """On the first `encoders` views of the `taught` images [N]. A person's tags, and protected ones, are certain."""
    problem, given = replace(cleaned.problem, views=cleaned.problem.views[:encoders]), cleaned.given
    certain = problem.verified[:, None] | given & problem.named(config.protected_classes)
    targets = torch.where(certain, given.float(), cleaned.estimate.probabilities)
    dims = {view.name: view.images.shape[1] for view in problem.views}
    centre = torch.cat([problem.centres[name] for name in dims])
    return Tagger(dims, centre, *fit_tagger(problem, problem.rows[taught], targets[taught]))
