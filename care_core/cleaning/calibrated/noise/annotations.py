"""Items and their annotations. An item is one picture, and each of its copies brings a label for it, or several votes.

I items, A annotations, C classes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import pad

from care_core.cleaning.crowd.team import Habits, Team
from care_core.cleaning.crowd.votes import ANONYMOUS
from care_core.cleaning.problem import UNLABELLED, Problem
from care_core.tensors.matrices import add_rows, ranks_within, tally, whole_chunks

MOST_VOTES = 12  # On one image. People err alike, so further ones add little but time.


@dataclass(frozen=True)
class Annotations:
    """Each [A], in the order of their items. An image's come together, and those for its given label first."""

    rows: Tensor  # The image that bears the label.
    items: Tensor  # From 0 to I - 1.
    labels: Tensor  # A class, or UNLABELLED.
    certain: Tensor  # The label is known to be right.
    by: Tensor  # The annotator, among the `team`. Its last stands for the anonymous.
    team: Team | None = None
    foreseen: Tensor | None = None  # The probability of the label by its own image's consensus.

    @classmethod
    def of(cls, problem: Problem, team: Team | None = None) -> Self:
        """A verified label takes the place of its image's votes."""
        rows, labels, by = problem.rows, problem.given, torch.full_like(problem.given, ANONYMOUS)
        if problem.crowd and problem.crowd.overlaps:
            votes = problem.crowd.thinned(MOST_VOTES)
            votes = votes.only(~problem.verified[votes.rows])
            alone = ~torch.isin(rows, votes.rows)
            pairs = (rows, votes.rows), (labels, votes.labels), (by, votes.by)
            rows, labels, by = (torch.cat([own[alone], voted]) for own, voted in pairs)
        images = problem.item_of[rows] * len(problem.rows) + rows
        order = (2 * images + (labels != problem.given[rows])).argsort(stable=True)
        items = problem.item_of[rows[order]].unique_consecutive(return_inverse=True)[1]
        return cls(rows[order], items, labels[order], problem.verified[rows[order]], by[order], team)

    def only(self, chosen: Tensor | slice) -> Self:
        """By a mask [A], or a range."""
        chosen = chosen if isinstance(chosen, slice) else chosen.nonzero()[:, 0]
        items = self.items[chosen].unique_consecutive(return_inverse=True)[1]
        foreseen = None if self.foreseen is None else self.foreseen[chosen]
        columns = self.rows[chosen], items, self.labels[chosen], self.certain[chosen], self.by[chosen]
        return type(self)(*columns, self.team, foreseen)

    def batches(self, width: int) -> Iterator[Self]:
        """Whole items, about as many as fit in a chunk of a table of that width."""
        parts = whole_chunks(self.items, width)
        return iter([self]) if len(parts) == 1 else map(self.only, parts)

    @cached_property
    def sizes(self) -> Tensor:
        """[I]: each item's annotations."""
        return self.items.bincount()

    @property
    def single(self) -> bool:
        """Whether every item has just one."""
        return len(self.sizes) == len(self.items)

    @property
    def shared(self) -> Tensor:
        """[A]: its item has others."""
        return self.each(self.sizes) > 1

    @cached_property
    def votes(self) -> Tensor:
        """[A]: the annotations on its own image."""
        _, images, counts = self.rows.unique_consecutive(return_inverse=True, return_counts=True)
        votes: Tensor = counts[images]
        return votes

    @property
    def copied(self) -> Tensor:
        """[A]: its item has other images."""
        return self.each(self.sizes) > self.votes

    @cached_property
    def has_copies(self) -> bool:
        return not self.single and bool(self.copied.any())

    @cached_property
    def certain_at(self) -> Tensor:
        """The positions of the `certain` ones."""
        return self.certain.nonzero()[:, 0]

    @property
    def firsts(self) -> Tensor:
        """[A]: it is the first on its image."""
        return self.rows != pad(self.rows, (1, 0), value=-1)[:-1]

    @property
    def habits(self) -> Habits | None:
        return self.team.habits(self.by, self.labels.clamp(min=0)) if self.team else None

    def each(self, table: Tensor) -> Tensor:
        """From a row for each item [I, ...] to one for each annotation [A, ...]."""
        return table if self.single else table[self.items]

    def total(self, table: Tensor) -> Tensor:
        """From a row for each annotation [A, ...] to each item's sum [I, ...]."""
        return table if self.single else add_rows(table.new_zeros(len(self.sizes), *table.shape[1:]), self.items, table)

    def pool(self, log_p: Tensor) -> tuple[Tensor, Self]:
        """From each image's consensus [A, C]: each item's [I, C], and these annotations with `foreseen`."""
        if self.single:
            return log_p, self
        foreseen = log_p.gather(1, self.labels.clamp(min=0)[:, None])[:, 0].exp()
        seen = replace(self, foreseen=foreseen)
        # Working these out again would wait for the device, and none depends on `foreseen`.
        vars(seen).update(
            {name: getattr(self, name) for name in ("sizes", "votes", "has_copies", "certain_at", "_verdicts")}
        )
        return (self.total(log_p) / self.sizes[:, None]).log_softmax(1), seen

    @cached_property
    def _verdicts(self) -> Tensor:
        """[A]: one number for the annotations that give one item the same label."""
        pairs = self.items * (int(pad(self.labels, (0, 1)).max()) + 2) + self.labels + 1
        numbers: Tensor = pairs.unique(return_inverse=True)[1]
        return numbers

    @property
    def agreeing(self) -> Tensor:
        """[A]: how many of its item's annotations give the same label, itself among them."""
        return tally(self._verdicts, len(self.items))[self._verdicts]

    def shares(self, copying: float) -> Tensor:
        """[A]: how much of an independent opinion each is."""
        return 1 / (1 + copying * (self.each(self.sizes) - 1))

    def log_likelihood(self, chances: Tensor, copying: float) -> Tensor:
        """[I, ...]: of each item's labels together, from each label's probability by itself [A, ...].

        The labels come from a Polya urn. With `copying` at 0 they are independent. Toward 1, each repeats an earlier
        one, so a label that was copied with its file counts once.
        """
        missing = self.labels == UNLABELLED
        if not self.single:
            column = -1, *[1] * (chances.ndim - 1)
            earlier = ranks_within(2 * self.items + missing).view(column)
            alike = ranks_within(self._verdicts).view(column)
            chances = ((1 - copying) * chances + copying * alike) / (1 - copying + copying * earlier)
        logarithms = chances.clamp(min=1e-20).log_()
        logarithms[missing] = 0
        return self.total(logarithms)
