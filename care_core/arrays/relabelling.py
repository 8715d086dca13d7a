"""`care_core.relabel`: cleaning for users who bring their own features or predictions."""

import os
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from care_core.arrays.inputs import (
    Matrices,
    answer_columns,
    as_column,
    as_matrices,
    as_predictions,
    as_views,
    class_names,
    digests_of,
    is_missing,
    rule_columns,
)
from care_core.arrays.pipeline import run_stages
from care_core.arrays.votes import cast_in, majority
from care_core.audit.base import Finding
from care_core.cleaning.building import Votes, build_problem
from care_core.cleaning.problem import UNLABELLED
from care_core.encoders.devices import choose, turn
from care_core.encoders.devices.memory import must_fit
from care_core.errors import InputError, some
from care_core.models.training.setup import Setup
from care_core.schemas.config import JobConfig
from care_core.schemas.report import Report
from care_core.tensors.matrices import Probabilities, filled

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
    _probabilities: Probabilities = field(repr=False)

    @cached_property
    def probabilities(self) -> NDArray[np.float32]:
        """[N, C], made on first use."""
        return filled(self._probabilities.dense, torch.arange(len(self.labels)), len(self.classes)).numpy()


def relabel(
    labels: ArrayLike,
    features: Matrices = None,
    *,
    predictions: Matrices = None,
    text_features: Matrices = None,
    class_vectors: ArrayLike | None = None,
    classes: Sequence[Hashable] | None = None,
    annotators: Sequence[Hashable] | None = None,
    splits: ArrayLike | None = None,
    verified: ArrayLike | None = None,
    answers: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    protected_classes: Collection[Hashable] = (),
    device: str | None = None,
    **options: Any,
) -> Relabelled:
    """Cleans the labels of N items in C classes.

    Args:
        labels: [N] names or numbers. None, NaN, "" and -1 mean no label, unless `classes` holds them. Or
            [N, A], with a column for each annotator.
        features: [N, D], or a dict of such tables, one for each encoder.
        predictions: [N, C] out-of-sample probabilities, or a dict of such tables, one for each model.
        text_features: [C, D] class vectors in the space of `features`, or a dict with some of the same keys.
        class_vectors: [C, W] word vectors in a space of their own, for the `care` method.
        classes: the order of the C classes. By default, the sorted labels.
        annotators: [A] names for the columns of `labels`. By default, their headings or numbers.
        splits: [N] of "train", "validation" or "test". By default, all are "train".
        verified: [N] booleans, true where the label is known to be right.
        answers: [N] true labels of a random sample of the training items, and no label elsewhere. They measure the
            noise, so the sample must not be chosen by how the items look.
        groups: [N] ids. Items with the same id do not vouch for each other; None is no group.
        protected_classes: classes whose items keep their labels.
        device: "auto", "cpu", "cuda", "cuda:N" or "mps". By default, CARE_DEVICE, or else "auto".
        options: job options, such as `method`, `seed`, `min_confidence` and `suggest_only`.
    """
    cast = cast_in(labels, annotators, classes) if _is_table(labels) else None
    if annotators is not None and not cast:
        raise InputError("`annotators` names the columns of `labels`, which must then be a table [N, A].")
    values = cast.labels if cast else as_column("labels", labels)
    names = class_names(values, classes)
    numbers = {name: number for number, name in enumerate(names)}
    if unknown := {str(value) for value in values if value not in numbers and not is_missing(value)}:
        raise InputError(f"`classes` lacks the labels {some(unknown)}.")
    if unknown := {str(name) for name in protected_classes if name not in numbers}:
        raise InputError(f"protected_classes: there is no class {some(unknown)}.")
    if unused := IMAGE_OPTIONS & options.keys():
        raise InputError(f"{some(unused)} applies to images, not to arrays.")
    config = JobConfig.checked(protected_classes=[str(names[numbers[name]]) for name in protected_classes], **options)

    given = np.array([numbers.get(value, UNLABELLED) for value in values], int)
    votes = cast and Votes(cast.rows, given, cast.by, cast.names)
    if cast:
        given = majority(cast.rows, given, np.shape(labels)[0])
        values = [None if number == UNLABELLED else names[number] for number in given.tolist()]
    columns = rule_columns(given, splits, verified, groups)
    if answers is not None:
        columns |= answer_columns(columns, given, as_column("answers", answers, len(given)), numbers)
    views = as_views(features, text_features, len(values), len(names))
    compute = choose(device or os.environ.get("CARE_DEVICE") or "auto")
    with turn(compute.device), must_fit("Cleaning this dataset"):
        problem = build_problem(
            [str(name) for name in names],
            views,
            as_predictions(predictions, len(values), len(names)),
            compute,
            as_matrices("class_vectors", class_vectors, len(names)).get("class_vectors"),
            digests_of(views) if views else None,
            votes,
            **{"given": given} | columns,
        )
        if not problem.views and not problem.predictions:
            raise InputError("Pass `features`, `predictions` or both.")
        if int(problem.count(problem.given).count_nonzero()) < 2:
            raise InputError("Cleaning needs at least two classes with training items.")
        cleaned = run_stages(problem, Setup(config), adapter=False)
        chances = cleaned.probabilities.cpu()  # So that a result holds none of the device's memory.
    returned = [value if new == UNLABELLED else names[new] for value, new in zip(values, cleaned.labels, strict=True)]
    return Relabelled(
        np.array(returned, dtype=object if UNLABELLED in cleaned.labels else None),
        np.array(names)[cleaned.suggested],
        cleaned.confidence,
        cleaned.actions,
        names,
        cleaned.frequencies,
        cleaned.report,
        cleaned.findings,
        cleaned.priority,
        chances,
    )


def _is_table(labels: Any) -> bool:
    return len(labels.shape if hasattr(labels, "shape") else np.asarray(labels, object).shape) == 2
