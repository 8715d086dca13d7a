"""Tables with a row for each image. Large ones are never held whole, but made a chunk of rows at a time."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import torch
from torch import Tensor

LazyMatrix = Callable[[Tensor], Tensor]  # From rows [R] to their values [R, width].

CHUNK_CELLS = 2**21
WHOLE_CELLS = 2**26  # A table up to this size may be kept.
LEAST_KEPT_CLASSES, KEPT_CELLS = 16, 2**23


def chunks(rows: Tensor, width: int) -> tuple[Tensor, ...]:
    return torch.split(rows, max(256, CHUNK_CELLS // width))


def whole_chunks(groups: Tensor, width: int) -> list[slice]:
    """Ranges of the sorted `groups`, about as long as `chunks`, that split no group."""
    firsts = torch.stack([part[0] for part in chunks(groups, width)]).unique()
    starts = torch.searchsorted(groups, firsts).tolist()
    return [slice(start, stop) for start, stop in zip(starts, [*starts[1:], None], strict=True)]


def evenly(rows: Tensor, width: int, cells: int = CHUNK_CELLS) -> Tensor:
    """As many of the rows as fit in so many cells, and all of them if they do."""
    count = max(256, cells // width)
    return rows if len(rows) <= count else rows[torch.arange(count, device=rows.device) * len(rows) // count]


def filled(table: LazyMatrix, rows: Tensor, width: int) -> Tensor:
    """A new tensor of what `table` gives for the rows. `width` is that of the widest thing that it makes on the way."""
    whole, start = None, 0
    for values in map(table, chunks(rows, width)):
        whole = values.new_empty(len(rows), *values.shape[1:]) if whole is None else whole
        whole[start : start + len(values)] = values
        start += len(values)
    assert whole is not None  # Even no rows make one chunk.
    return whole


def kept(table: LazyMatrix, rows: Tensor, width: int) -> LazyMatrix:
    """The same table, made once if it is small enough. `rows` are all its rows, in order."""
    if len(rows) * width > WHOLE_CELLS:
        return table
    return partial(take, filled(table, rows, width))


def take(whole: Tensor, rows: Tensor) -> Tensor:
    """These rows of a table. A run of rows is not copied, so the result must not be changed."""
    if whole.is_cpu and len(rows) and (rows.diff() == 1).all():
        return whole[int(rows[0]) : int(rows[-1]) + 1]
    return whole.index_select(0, rows)


def add_rows(target: Tensor, positions: Tensor, values: Tensor) -> Tensor:
    """Adds `values` [R, ...] to the rows `positions` [R] of `target`, in one order at every run, on any device."""
    if target.is_cpu:
        return target.index_add_(0, positions, values)
    return target.index_put_((positions,), values, accumulate=True)


def tally(numbers: Tensor, count: int) -> Tensor:
    """[count]: `bincount` of numbers that are known to lie below `count`, for which it need not wait for a GPU."""
    ones = torch.ones_like(numbers, dtype=torch.int32)  # Which every device can scatter.
    return ones.new_zeros(count).scatter_add_(0, numbers, ones).long()


def reduce_whole(start: Tensor, positions: Tensor, values: Tensor, how: str) -> Tensor:
    """`scatter_reduce` of whole numbers, on the CPU: MPS has none before macOS 15."""
    return start.cpu().scatter_reduce(0, positions.cpu(), values.cpu(), how).to(start.device)


def ranks_within(keys: Tensor) -> Tensor:
    """[N]: how many earlier entries of `keys` [N] are equal to each."""
    ordered, order = keys.sort(stable=True)
    ranks = torch.arange(len(keys), device=keys.device) - torch.searchsorted(ordered, ordered)
    return torch.empty_like(ranks).index_put_((order,), ranks)


class Sparse(NamedTuple):
    """A table [N, C] that is 0 but for K entries in each row."""

    classes: Tensor  # [N, K]
    values: Tensor  # [N, K]

    @classmethod
    def one_hot(cls, labels: Tensor) -> Sparse:
        return cls(labels[:, None], torch.ones(len(labels), 1, device=labels.device))

    @classmethod
    def greatest(cls, table: Tensor, count: int) -> Sparse:
        """The entries of `table` [N, C] that are furthest from 0."""
        classes = table.abs().topk(min(count, table.shape[1]), sorted=False).indices
        return cls(classes, table.gather(1, classes))

    def for_rows(self, rows: Tensor) -> Sparse:
        return Sparse(self.classes[rows], self.values[rows])


@dataclass(frozen=True)
class Probabilities:
    """Each image's probability of each class. A large table keeps only the likeliest; the rest share what is left."""

    values: Tensor  # [N, K], the greatest first
    classes: Tensor  # [N, K]
    class_count: int

    @classmethod
    def empty(cls, like: Tensor, class_count: int) -> Self:
        """For as many images as `like` [N] has, on its device."""
        shape = len(like), min(class_count, max(LEAST_KEPT_CLASSES, KEPT_CELLS // len(like)))
        return cls(like.new_empty(shape, dtype=torch.float32), like.new_empty(shape, dtype=torch.int32), class_count)

    def set(self, rows: Tensor, probabilities: Tensor) -> None:
        best = probabilities.topk(self.values.shape[1])
        self.values[rows], self.classes[rows] = best.values, best.indices.int()

    @property
    def best(self) -> Tensor:
        """[N]"""
        return self.classes[:, 0].long()

    def of(self, labels: Tensor) -> Tensor:
        """[N]: the probability of each image's class in `labels` [N]."""
        listed = self.classes == labels[:, None]
        return torch.where(listed.any(1), (self.values * listed).sum(1), self._rest(self.values)[:, 0])

    def dense(self, rows: Tensor) -> Tensor:
        """[R, C]"""
        values = self.values[rows]
        return self._rest(values).repeat(1, self.class_count).scatter_(1, self.classes[rows].long(), values)

    def logarithms(self, rows: Tensor) -> Tensor:
        """[R, C]"""
        return self.dense(rows).clamp_(min=1e-12).log_()

    def where(self, chosen: Tensor, other: Self) -> Self:
        """These for the `chosen` [N] images, and the `other` table's for the rest."""
        own = chosen[:, None]
        return type(self)(
            self.values.where(own, other.values), self.classes.where(own, other.classes), self.class_count
        )

    def cpu(self) -> Self:
        return type(self)(self.values.cpu(), self.classes.cpu(), self.class_count)

    def pages(self) -> Iterable[Tensor]:
        """The whole table, in chunks [R, C]."""
        return map(self.dense, chunks(torch.arange(len(self.values), device=self.values.device), self.class_count))

    def _rest(self, values: Tensor) -> Tensor:
        left = (1 - values.sum(1, keepdim=True)).clamp(min=0) / max(1, self.class_count - values.shape[1])
        return left.minimum(values[:, -1:])
