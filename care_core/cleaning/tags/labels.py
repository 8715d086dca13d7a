"""What is known of each image's tags. N images, C tags."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from care_core.cleaning.problem import UNLABELLED, Problem


class Labels(NamedTuple):
    given: Tensor  # [N, C], as they stand
    uploaded: Tensor  # [N, C], before people decided on any
    tagged: Tensor  # [N], in the upload
    taught: Tensor  # [N], the images that may be learnt from
    certain: Tensor  # [N], those of them whose given tags the fit takes for true
    answered: Tensor  # [N], those of the certain that a spot check drew, which show the rates of noise directly

    @classmethod
    def of(cls, problem: Problem, given: Tensor, uploaded: Tensor) -> Self:
        """The noise is measured on the uploaded tags, since the images that people review are no fair sample."""
        tagged = problem.uploaded != UNLABELLED
        nobody, verified = torch.zeros_like(tagged), problem.labelled & problem.verified
        reviewed = (given != uploaded).any(1) | (nobody if problem.reviewed is None else problem.reviewed)
        answered = verified & tagged & (nobody if problem.answered is None else problem.answered)
        certain = answered | (verified & ~reviewed) | (problem.labelled & ~tagged)
        return cls(given, uploaded & tagged[:, None], tagged, problem.labelled, certain, answered)

    @property
    def observed(self) -> Tensor:
        """[N, C]: the tags whose likelihood is fitted."""
        return torch.where(self.certain[:, None], self.given, self.uploaded)

    def tally(self, tags: Tensor) -> Tensor:
        """[C]: of `tags` [N, C], among the images that teach."""
        return (tags * self.taught[:, None]).sum(0)

    @property
    def shares(self) -> Tensor:
        """[C]: of the images that have each tag. Never 0 or 1."""
        return (self.tally(self.given) + 0.5) / (self.taught.sum() + 1)
