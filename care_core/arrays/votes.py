"""A table of labels with a column for each annotator, as `relabel` takes it."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from care_core.cleaning.problem import UNLABELLED
from care_core.errors import InputError
from care_core.tensors.matrices import CHUNK_CELLS


class Cast(NamedTuple):
    """The V cells that hold a label."""

    rows: NDArray[Any]  # [V]
    by: NDArray[Any]  # [V]
    labels: list[Any]
    names: list[str]


def cast_in(table: Any, annotators: Sequence[Hashable] | None, classes: Sequence[Hashable] | None) -> Cast:
    """From [N, A]. A DataFrame's headings name the annotators."""
    import pandas as pd

    count, width = np.shape(table)
    names = [str(name) for name in (getattr(table, "columns", range(width)) if annotators is None else annotators)]
    if len(set(names)) != width or len(names) != width:
        raise InputError(f"`annotators` must hold {width} different names, one for each column of `labels`.")
    blanks = [value for value in (-1, "") if classes is None or value not in classes]
    parts, step = [], max(1, CHUNK_CELLS // max(1, width))
    for start in range(0, max(1, count), step):  # Most cells are empty, so no copy of the whole is made.
        part = table.iloc[start : start + step] if hasattr(table, "iloc") else table[start : start + step]
        cells = np.asarray(part.cpu() if hasattr(part, "cpu") else part, object if isinstance(part, list) else None)
        rows, by = np.nonzero(
            ~pd.isna(cells)
            if cells.dtype.kind not in "iuf"
            else (cells == cells) & ((cells != -1) | (-1 not in blanks))
        )
        parts.append((rows + start, by, cells[rows, by]))
    rows, by, found = map(np.concatenate, zip(*parts, strict=True))
    # Whole numbers become floats beside a NaN.
    labels = [int(label) if isinstance(label, float) and label.is_integer() else label for label in found.tolist()]
    kept = np.array([label not in blanks for label in labels], bool)
    return Cast(rows[kept], by[kept], [label for label in labels if label not in blanks], names)


def majority(rows: NDArray[Any], labels: NDArray[Any], count: int) -> NDArray[Any]:
    """[count]: each item's commonest label among the votes [V], or the earliest of those."""
    _, numbers, sizes = np.unique(rows * (labels.max(initial=0) + 1) + labels, return_inverse=True, return_counts=True)
    order = np.lexsort((-sizes[numbers], rows))
    firsts = order[np.unique(rows[order], return_index=True)[1]]
    given = np.full(count, UNLABELLED)
    given[rows[firsts]] = labels[firsts]
    return given
