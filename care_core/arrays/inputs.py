"""Checks what `relabel` is given, and turns it into arrays."""

import hashlib
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from care_core.cleaning.problem import UNLABELLED
from care_core.errors import InputError, some
from care_core.schemas.resources import SPLITS
from care_core.tensors.views import Features

type Matrices = ArrayLike | Mapping[str, ArrayLike] | None


def _array(values: object, dtype: type) -> NDArray[Any]:
    if isinstance(values, torch.Tensor):
        values = (values.float() if values.is_floating_point() else values).detach().cpu()
    return np.asarray(values, dtype=dtype)


def is_missing(value: object) -> bool:
    return value is None or str(value) in ("", "<NA>") or value == -1 or value != value


def as_column(name: str, values: ArrayLike, length: int | None = None) -> list[Any]:
    column = _array(values, object)
    if column.ndim != 1 or length not in (None, len(column)):
        raise InputError(f"`{name}` must hold one value for each item, but has the shape {column.shape}.")
    return list(column)


def class_names(values: list[Any], classes: Sequence[Hashable] | None) -> list[Any]:
    try:
        names = sorted({value for value in values if not is_missing(value)}) if classes is None else list(classes)
    except TypeError:
        raise InputError("The labels must be all names or all numbers.") from None
    if len(set(map(str, names))) < len(names):
        raise InputError("`classes` names a class twice.")
    return names


def as_matrices(name: str, tables: Matrices, rows: int) -> dict[str, NDArray[np.float32]]:
    named = tables if isinstance(tables, Mapping) else {} if tables is None else {name.removeprefix("text_"): tables}
    try:
        found = {str(key): _array(table, np.float32) for key, table in named.items()}
    except (TypeError, ValueError) as error:
        raise InputError(f"`{name}` must be tables of numbers: {error}") from None
    for table in found.values():
        if table.ndim != 2 or len(table) != rows or not table.size:
            raise InputError(f"`{name}` must be a table with {rows} rows, but has the shape {table.shape}.")
        if not np.isfinite([table.min(), table.max()]).all():
            raise InputError(f"`{name}` holds NaN or infinite values.")
    return found


def as_views(features: Matrices, text_features: Matrices, items: int, classes: int) -> dict[str, Features]:
    images, texts = as_matrices("features", features, items), as_matrices("text_features", text_features, classes)
    for name, table in texts.items():
        if name not in images or images[name].shape[1] != table.shape[1]:
            raise InputError("`text_features` must have the width, and in a dict the key, of a table of `features`.")
    return {name: Features(table, texts.get(name)) for name, table in images.items()}


def digests_of(views: dict[str, Features]) -> list[bytes]:
    """Without files, items are identical where their features are."""
    rows = zip(*(view.images for view in views.values()), strict=True)
    return [hashlib.sha256(b"".join(part.tobytes() for part in row)).digest() for row in rows]


def as_predictions(predictions: Matrices, items: int, classes: int) -> dict[str, NDArray[np.float32]]:
    tables = as_matrices("predictions", predictions, items)
    for table in tables.values():
        if table.shape[1] != classes:
            raise InputError(f"`predictions` has {table.shape[1]} columns for {classes} classes. Pass `classes`.")
        if table.min() < 0 or not np.allclose(table.sum(1), 1, atol=0.02):
            raise InputError("`predictions` must be probabilities whose rows sum to 1. Apply a softmax to logits.")
    return tables


def answer_columns(
    columns: dict[str, Any], given: NDArray[Any], answers: list[Any], numbers: dict[Any, int]
) -> dict[str, Any]:
    if unknown := {str(answer) for answer in answers if answer not in numbers and not is_missing(answer)}:
        raise InputError(f"`answers` names {some(unknown)}, which no label does. Pass `classes`.")
    true = np.array([numbers.get(answer, UNLABELLED) for answer in answers])
    if (true[~columns["train"]] != UNLABELLED).any():
        raise InputError("`answers` are for training items only.")
    known = true != UNLABELLED
    return {
        "given": np.where(known, true, given),
        "original": given,
        "verified": columns["verified"] | known,
        "reviewed": known,
        "answered": known & (given != UNLABELLED),
    }


def rule_columns(
    given: NDArray[Any], splits: ArrayLike | None, verified: ArrayLike | None, groups: ArrayLike | None
) -> dict[str, Any]:
    count = len(given)
    parts = ["train"] * count if splits is None else as_column("splits", splits, count)
    if unknown := set(map(str, parts)) - set(SPLITS):
        raise InputError(f"`splits` may hold {some(SPLITS)}, not {some(unknown)}.")
    flags = [False] * count if verified is None else as_column("verified", verified, count)
    if not set(flags) <= {False, True}:
        raise InputError("`verified` must hold a boolean for each item.")
    ids = [None] * count if groups is None else as_column("groups", groups, count)
    first: dict[object, int] = {}
    return {
        "train": np.array(parts) == "train",
        "test": np.array(parts) == "test",
        "verified": np.array(flags, dtype=bool) & (given != UNLABELLED),
        "groups": np.array([row if is_missing(id_) else first.setdefault(id_, row) for row, id_ in enumerate(ids)]),
    }
