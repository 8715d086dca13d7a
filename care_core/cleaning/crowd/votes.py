"""The labels as people gave them, where an image has several or it is known who gave them. V votes."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from care_core.tensors.matrices import ranks_within

ANONYMOUS = -1


@dataclass(frozen=True)
class Crowd:
    """Each [V], in the order of the images. An image's `given` label is the commonest of its votes."""

    rows: Tensor
    labels: Tensor
    by: Tensor  # A position in `names`, or ANONYMOUS.
    names: list[str]

    @property
    def overlaps(self) -> bool:
        """Whether any image has several votes."""
        return bool((self.rows.diff() == 0).any())

    def only(self, chosen: Tensor) -> Self:
        return replace(self, rows=self.rows[chosen], labels=self.labels[chosen], by=self.by[chosen])

    def thinned(self, most: int) -> Self:
        """With at most so many votes on an image, and each label's share of them kept."""
        sizes = self.rows.bincount()[self.rows]
        order = (self.rows * (int(self.labels.max()) + 1) + self.labels).argsort(stable=True)
        ranks = torch.empty_like(order).index_put_((order,), ranks_within(self.rows[order]))
        # A vote stays where its part of the image's votes holds the middle of one of `most` equal parts.
        start, stop = ((2 * most * rank + sizes - 1) // (2 * sizes) for rank in (ranks, ranks + 1))
        return self.only((sizes <= most) | (stop > start))
