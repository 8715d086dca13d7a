"""What every check takes and gives. N images, C classes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray
from torch import Tensor

from care_core.cleaning.base import Estimate
from care_core.cleaning.copies import thumbnails
from care_core.cleaning.copies.sets import IMAGES_AT_ONCE, Copies
from care_core.cleaning.problem import Problem
from care_core.tensors.matrices import chunks

LEAST_CLASS = 3  # Undisputed images that it takes to show what is usual in a class.


@dataclass(frozen=True)
class Finding:
    """The F images that one check found."""

    kind: str
    rows: NDArray[Any]  # [F]
    scores: NDArray[Any]  # [F], from 0 to 1, higher where the finding is surer or worse
    related: NDArray[Any]  # [F], the row of the other image of a pair, or -1


@dataclass(frozen=True)
class Evidence:
    problem: Problem
    copies: Copies
    estimate: Estimate

    @property
    def undisputed(self) -> Tensor:
        """[N]: the images whose given label stands. Dropping a copy must not hold back the correction of its label."""
        return self.estimate.suggested == self.problem.given

    def proven(self, twins: Tensor) -> Tensor:
        """[N]: where files or pixels show that `twins` [N] are one picture. Features alone are no reason to drop one.

        Nor is a shot that is brighter or darker: a fixed camera takes those of things that are only alike.
        """
        proven = (twins >= 0) & (self.copies.exact[twins] == self.copies.exact)
        if (pixel_statistics := self.problem.pixel_statistics) is not None and (edited := (twins >= 0) & ~proven).any():
            for rows in self.problem.rows[edited].split(IMAGES_AT_ONCE):
                shifts = thumbnails.compare(pixel_statistics[rows], pixel_statistics[twins[rows], None]).brightening[
                    :, 0
                ]
                proven[rows] = shifts.abs() < 1  # Less than a step of an 8-bit image.
        return proven

    def spare(self, twins: Tensor) -> Tensor:
        """[N]: the images that add nothing to their `twins` [N], which are better copies with the same label, or -1."""
        given, merit = self.problem.given, self.copies.merit
        return self.proven(twins) & self.undisputed & (given[twins] == given) & (merit[twins] > merit)

    def beliefs(self) -> Iterator[tuple[Tensor, Tensor]]:
        """Some rows at a time, with the experts' probability of each class [R, C]."""
        for part in chunks(self.problem.rows, len(self.problem.classes)):
            yield part, self.estimate.consensus.dense(part)

    def usual(self, values: Tensor) -> Tensor:
        """[N]: the median of `values` [N] in the dataset, or in the image's given or suggested class if lower."""
        given, overall, rows = (
            self.problem.given,
            values.median(),
            self.problem.rows[self.undisputed & (self.problem.given >= 0)],
        )
        rows = rows[values[rows].argsort(stable=True)]
        rows = rows[given[rows].argsort(stable=True)]
        sizes = given[rows].bincount(minlength=len(self.problem.classes) + 1)  # The last stands for no label.
        medians, large = overall.repeat(len(sizes)), sizes >= LEAST_CLASS
        medians[large] = values[rows[(sizes.cumsum(0) - 1 - sizes // 2)[large]]].minimum(overall)
        return medians[given].minimum(medians[self.estimate.suggested])


class Marks(NamedTuple):
    """A check's result. Each has a value for every image [N], or for a check of classes, every class [C]."""

    found: Tensor
    scores: Tensor
    related: Tensor | None = None
    review: Tensor | None = None  # A person should see these.
    spare: Tensor | None = None  # These are best dropped, though they would teach nothing wrong.
    unfit: Tensor | None = None  # These are best dropped, and no model is trained on them.

    @staticmethod
    def below(values: Tensor, bar: Tensor) -> Marks:
        """Marks for review the images whose values fall short of the bar. They score from 0.5 there to 1 at 0."""
        return Marks(values < bar, 1 - values / (2 * bar.clamp(min=1e-9)), review=values < bar)


class Check(NamedTuple):
    title: str
    advice: str
    run: Callable[[Evidence], Marks | None]  # None where the evidence that it needs is missing.
    of_classes: bool = False
