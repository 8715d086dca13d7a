"""From NumPy arrays to a `Problem` on a device."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import normalize

from care_core.cleaning.problem import Problem
from care_core.encoders.devices import Compute
from care_core.tensors.views import Features, View


def build_problem(
    classes: Sequence[str],
    features: Mapping[str, Features],
    predictions: Mapping[str, NDArray[Any]],
    compute: Compute,
    class_vectors: NDArray[Any] | None = None,
    digests: Sequence[bytes] | None = None,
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

    def unit(array: NDArray[Any]) -> torch.Tensor:
        table = floats(array)
        return normalize(table, out=table)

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
        **tensors,
    )
