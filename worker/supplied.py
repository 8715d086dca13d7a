"""A job's files of embeddings and predictions, as arrays with a row for each image."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from care_core.datasets.archives.members import Member
from care_core.datasets.contents import Entry
from care_core.datasets.limits import Limits
from care_core.datasets.vectors import read_vectors
from care_core.errors import InputError, some
from care_core.service.jobs.class_map import ClassMap

SUPPLIED = "supplied embeddings"  # In the place of an encoder's name.


def embeddings(file: Member, items: Sequence[Entry], limits: Limits) -> NDArray[np.float32]:
    positions, values, _ = read_vectors(file, items, limits)
    if missing := set(range(len(items))) - set(positions):
        raise InputError(f"embeddings_file: {file.path!r} has no row for {some(items[at].file for at in missing)}.")
    return values[np.argsort(positions)]


def predictions(file: Member, items: Sequence[Entry], limits: Limits, class_map: ClassMap) -> NDArray[np.float32]:
    """[N, C]"""
    positions, values, columns = read_vectors(file, items, limits, [*class_map.names, *class_map.classes])
    if len(columns) != values.shape[1]:
        raise InputError(
            f"predictions_file: {file.path!r} must name each column's class, in a heading or in 'classes'."
        )
    if values.min() < 0:
        raise InputError(f"predictions_file: {file.path!r} has numbers below 0. Give probabilities, not logits.")
    table = np.zeros((len(items), len(class_map.classes)), np.float32)
    numbers = {name: number for number, name in enumerate(class_map.classes)}
    for name, column in zip(class_map.spelled(columns, "predictions_file"), values.T, strict=True):
        if name in numbers:
            table[positions, numbers[name]] += column
    return completed(table, items, "predictions_file")


def completed(table: NDArray[np.float32], items: Sequence[Entry], option: str) -> NDArray[np.float32]:
    """Whatever probability an image is not given is spread evenly over the classes."""
    totals = table.sum(1, keepdims=True)
    if totals.max() > 1.02:
        raise InputError(f"{option}: the probabilities of {items[int(totals.argmax())].file!r} sum to more than 1.")
    whole: NDArray[np.float32] = table + (1 - totals).clip(min=0) / table.shape[1]
    return whole
