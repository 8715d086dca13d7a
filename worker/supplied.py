"""A job's files of embeddings and predictions, as arrays with a row for each image."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from care_core.datasets.archives.members import Member
from care_core.datasets.contents import Entry
from care_core.datasets.limits import Limits
from care_core.datasets.vectors import read_vectors
from care_core.errors import InputError, some
from worker.inputs import Names

SUPPLIED = "supplied embeddings"  # In the place of an encoder's name.


def embeddings(file: Member, items: Sequence[Entry], limits: Limits) -> NDArray[np.float32]:
    positions, values, _ = read_vectors(file, items, limits)
    if missing := set(range(len(items))) - set(positions):
        raise InputError(f"embeddings_file: {file.path!r} has no row for {some(items[at].name for at in missing)}.")
    return values[np.argsort(positions)]


def predictions(file: Member, names: Names, limits: Limits) -> NDArray[np.float32]:
    """[N, C]"""
    items, class_map = names.images, names.class_map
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
    return names.completed(table, "predictions_file")
