"""From NumPy arrays to a `Problem` on a device."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import normalize

from care_core.cleaning.crowd.votes import ANONYMOUS, Crowd
from care_core.cleaning.problem import Problem
from care_core.encoders.devices import Compute
from care_core.encoders.devices.memory import must_fit
from care_core.tensors.views import Features, View

MOST_ANNOTATORS = 5000


class Votes(NamedTuple):
    """The fields of a `Crowd`."""

    rows: NDArray[Any]
    labels: NDArray[Any]
    by: NDArray[Any]
    names: list[str]

    def of_the_busiest(self) -> Votes:
        """Past `MOST_ANNOTATORS`, those with the fewest labels count as anonymous."""
        counts = np.bincount(self.by[self.by >= 0], minlength=len(self.names))
        kept = np.sort(np.argsort(-counts, kind="stable")[: min(MOST_ANNOTATORS, np.count_nonzero(counts))])
        numbers = np.full(len(self.names) + 1, ANONYMOUS)
        numbers[kept] = np.arange(len(kept))
        return self._replace(by=numbers[self.by], names=[self.names[at] for at in kept])


@must_fit("This dataset")
def build_problem(
    classes: Sequence[str],
    features: Mapping[str, Features],
    predictions: Mapping[str, NDArray[Any]],
    compute: Compute,
    class_vectors: NDArray[Any] | None = None,
    digests: Sequence[bytes] | None = None,
    votes: Votes | None = None,
    **columns: NDArray[Any],
) -> Problem:
    """`columns` are the problem's `given`, `train`, `verified` and `groups`, and any of its other fields with a
    value for each image. `digests` are equal where the files are.
    """
    if digests is not None:
        first: dict[bytes, int] = {}
        columns["contents"] = np.array([first.setdefault(digest, row) for row, digest in enumerate(digests)])

    def floats(array: NDArray[Any]) -> torch.Tensor:
        return torch.tensor(array, dtype=torch.float32, device=compute.device)

    def whole(array: NDArray[Any]) -> torch.Tensor:
        return torch.tensor(array, dtype=torch.long, device=compute.device)

    def unit(array: NDArray[Any]) -> torch.Tensor:
        table = floats(array)
        return normalize(table, out=table)

    votes = votes and votes.of_the_busiest()
    views = [
        View(
            name,
            unit(one.images),
            None if one.classes is None else unit(one.classes),
            one.scale,
        )
        for name, one in features.items()
    ]
    tensors: dict[str, Any] = {name: torch.tensor(column, device=compute.device) for name, column in columns.items()}
    return Problem(
        list(classes),
        views,
        predictions={f"supplied {name}": floats(table) for name, table in predictions.items()},
        class_vectors=None if class_vectors is None else floats(class_vectors),
        crowd=votes and Crowd(whole(votes.rows), whole(votes.labels), whole(votes.by), votes.names),
        **tensors,
    )
