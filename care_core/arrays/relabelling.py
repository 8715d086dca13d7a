"""`care_core.relabel`: cleaning for users who bring their own features or predictions."""

import hashlib
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from care_core.audit.base import Finding
from care_core.cleaning.methods import Features, clean, pose
from care_core.cleaning.problem import UNLABELLED
from care_core.encoders.devices import choose
from care_core.errors import InputError, some
from care_core.models.training.setup import Session
from care_core.schemas.config import JobConfig
from care_core.schemas.report import Report
from care_core.schemas.resources import SPLITS
from care_core.tensors.matrices import Probabilities, filled

Tables = ArrayLike | Mapping[str, ArrayLike] | None

IMAGE_OPTIONS = {"preset", "encoders", "descriptions", "templates", "truth"}


@dataclass(frozen=True)
class Relabelled:
    """The columns of `labels.csv` as arrays [N], in the caller's own labels."""

    labels: NDArray[Any]
    suggested_labels: NDArray[Any]
    confidence: NDArray[np.float64]
    actions: NDArray[np.str_]
    classes: list[Any]
    frequencies: list[list[int]]
    report: Report
    findings: list[Finding]
    priority: NDArray[np.float32]  # Higher where a person's look is worth more.
    _chances: Probabilities = field(repr=False)

    @cached_property
    def probabilities(self) -> NDArray[np.float32]:
        """[N, C], made on first use."""
        chances = self._chances
        rows = torch.arange(len(self.labels), device=chances.values.device)
        return filled(lambda part: chances.dense(part).cpu(), rows, len(self.classes)).numpy()


def relabel(
    labels: ArrayLike,
    features: Tables = None,
    *,
    predictions: Tables = None,
    text_features: Tables = None,
    class_vectors: ArrayLike | None = None,
    classes: Sequence[Hashable] | None = None,
    splits: ArrayLike | None = None,
    verified: ArrayLike | None = None,
    answers: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    protected_classes: Collection[Hashable] = (),
    **options: Any,
) -> Relabelled:
    """Cleans the labels of N items in C classes.

    Args:
        labels: [N] names or numbers. None, NaN, "" and -1 mean no label, unless `classes` holds them.
        features: [N, D], or a dict of such tables, one for each encoder.
        predictions: [N, C] out-of-sample probabilities, or a dict of such tables, one for each model.
        text_features: [C, D] class vectors in the space of `features`, or a dict with some of the same keys.
        class_vectors: [C, W] word vectors in a space of their own, for the `care` method.
        classes: the order of the C classes. By default, the sorted labels.
        splits: [N] of "train", "validation" or "test". By default, all are "train".
        verified: [N] booleans, true where the label is known to be right.
        answers: [N] true labels of a random sample of the training items, and no label elsewhere. They measure the
            noise, so the sample must not be chosen by how the items look.
        groups: [N] ids. Items with the same id do not vouch for each other; None is no group.
        protected_classes: classes whose items keep their labels.
        options: job options, such as `method`, `seed`, `min_confidence` and `suggest_only`.
    """
    values = _column("labels", labels)
    names = _classes(values, classes)
    numbers = {name: number for number, name in enumerate(names)}
    if unknown := {str(value) for value in values if value not in numbers and not _missing(value)}:
        raise InputError(f"`classes` lacks the labels {some(unknown)}.")
    if unknown := {str(name) for name in protected_classes if name not in numbers}:
        raise InputError(f"protected_classes: there is no class {some(unknown)}.")
    if unused := IMAGE_OPTIONS & options.keys():
        raise InputError(f"{some(unused)} applies to images, not to arrays.")
    config = JobConfig.checked(protected_classes=[str(names[numbers[name]]) for name in protected_classes], **options)

    given = np.array([numbers.get(value, UNLABELLED) for value in values])
    columns = _rules(given, splits, verified, groups)
    if answers is not None:
        columns |= _answered(columns, given, _column("answers", answers, len(given)), numbers)
    views = _views(features, text_features, len(values), len(names))
    problem = pose(
        [str(name) for name in names],
        views,
        _probabilities(predictions, len(values), len(names)),
        choose(),
        _tables("class_vectors", class_vectors, len(names)).get("class_vectors"),
        _digests(views) if views else None,
        **{"given": given} | columns,
    )
    if not problem.views and not problem.predictions:
        raise InputError("Pass `features`, `predictions` or both.")
    if int(problem.count(problem.given).count_nonzero()) < 2:
        raise InputError("Cleaning needs at least two classes with training items.")
    frequencies: list[list[int]] = []
    session = Session(config, lambda labels: frequencies.append(labels.bincount(minlength=len(names)).tolist()))
    cleaned = clean(problem, session, adapter=False)
    returned = [value if new == UNLABELLED else names[new] for value, new in zip(values, cleaned.labels, strict=True)]
    return Relabelled(
        np.array(returned, dtype=object if UNLABELLED in cleaned.labels else None),
        np.array(names)[cleaned.suggested],
        cleaned.confidence,
        np.array(cleaned.actions),
        names,
        frequencies,
        cleaned.report,
        cleaned.findings,
        cleaned.priority,
        cleaned.probabilities,
    )


def _array(values: object, dtype: type) -> NDArray[Any]:
    if isinstance(values, torch.Tensor):
        values = (values.float() if values.is_floating_point() else values).detach().cpu()
    return np.asarray(values, dtype=dtype)


def _missing(value: object) -> bool:
    return value is None or str(value) in ("", "<NA>") or value == -1 or value != value


def _column(name: str, values: ArrayLike, length: int | None = None) -> list[Any]:
    column = _array(values, object)
    if column.ndim != 1 or length not in (None, len(column)):
        raise InputError(f"`{name}` must hold one value for each item, but has the shape {column.shape}.")
    return list(column)


def _classes(values: list[Any], classes: Sequence[Hashable] | None) -> list[Any]:
    try:
        names = sorted({value for value in values if not _missing(value)}) if classes is None else list(classes)
    except TypeError:
        raise InputError("The labels must be all names or all numbers.") from None
    if len(set(map(str, names))) < len(names):
        raise InputError("`classes` names a class twice.")
    return names


def _tables(name: str, tables: Tables, rows: int) -> dict[str, NDArray[np.float32]]:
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


def _views(features: Tables, text_features: Tables, items: int, classes: int) -> dict[str, Features]:
    images, texts = _tables("features", features, items), _tables("text_features", text_features, classes)
    for name, table in texts.items():
        if name not in images or images[name].shape[1] != table.shape[1]:
            raise InputError("`text_features` must have the width, and in a dict the key, of a table of `features`.")
    return {name: Features(table, texts.get(name)) for name, table in images.items()}


def _digests(views: dict[str, Features]) -> list[bytes]:
    """Without files, items are identical where their features are."""
    rows = zip(*(view.images for view in views.values()), strict=True)
    return [hashlib.sha256(b"".join(part.tobytes() for part in row)).digest() for row in rows]


def _probabilities(predictions: Tables, items: int, classes: int) -> dict[str, NDArray[np.float32]]:
    tables = _tables("predictions", predictions, items)
    for table in tables.values():
        if table.shape[1] != classes:
            raise InputError(f"`predictions` has {table.shape[1]} columns for {classes} classes. Pass `classes`.")
        if table.min() < 0 or not np.allclose(table.sum(1), 1, atol=0.02):
            raise InputError("`predictions` must be probabilities whose rows sum to 1. Apply a softmax to logits.")
    return tables


def _answered(
    columns: dict[str, Any], given: NDArray[Any], answers: list[Any], numbers: dict[Any, int]
) -> dict[str, Any]:
    if unknown := {str(answer) for answer in answers if answer not in numbers and not _missing(answer)}:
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


def _rules(
    given: NDArray[Any], splits: ArrayLike | None, verified: ArrayLike | None, groups: ArrayLike | None
) -> dict[str, Any]:
    count = len(given)
    parts = ["train"] * count if splits is None else _column("splits", splits, count)
    if unknown := set(map(str, parts)) - set(SPLITS):
        raise InputError(f"`splits` may hold {some(SPLITS)}, not {some(unknown)}.")
    flags = [False] * count if verified is None else _column("verified", verified, count)
    if not set(flags) <= {False, True}:
        raise InputError("`verified` must hold a boolean for each item.")
    ids = [None] * count if groups is None else _column("groups", groups, count)
    first: dict[object, int] = {}
    return {
        "train": np.array(parts) == "train",
        "test": np.array(parts) == "test",
        "verified": np.array(flags, dtype=bool) & (given != UNLABELLED),
        "groups": np.array([row if _missing(id_) else first.setdefault(id_, row) for row, id_ in enumerate(ids)]),
    }
