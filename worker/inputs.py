"""Matches the classes and files that a job's options name against its dataset, and turns them into arrays."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from care_core.cleaning.building import Votes
from care_core.cleaning.crowd.votes import ANONYMOUS
from care_core.cleaning.problem import UNLABELLED
from care_core.datasets.contents import composed
from care_core.datasets.ingest import Entry
from care_core.errors import InputError, some
from care_core.schemas.config import JobConfig, JobTables
from care_core.service.db.tables import Decision
from care_core.service.jobs.class_map import ClassMap


@dataclass(frozen=True)
class Inputs:
    columns: dict[str, NDArray[Any]]
    predictions: dict[str, NDArray[Any]]
    class_vectors: NDArray[Any] | None
    truth: NDArray[Any] | None
    votes: Votes | None
    embeddings: NDArray[Any] | None = None


class Names:
    """Numbers the labels, and finds the items that a path names."""

    def __init__(self, images: Sequence[Entry], class_map: ClassMap) -> None:
        self.images, self.classes, self.class_map = images, class_map.classes, class_map
        self._exact: dict[str | None, int] = {name: number for number, name in enumerate(self.classes)}

    def number(self, label: str | None) -> int:
        """Of a label as the dataset has it."""
        return self._exact.get(label and self.class_map.renamed.get(label, label), UNLABELLED)

    def decided(self, decision: Decision) -> int:
        """A choice of a merged class gives no label to a job that keeps its members apart."""
        choices = self.class_map.choices(decision.class_ids)
        return self._exact.get(choices[0], UNLABELLED) if len(choices) == 1 else UNLABELLED

    def completed(self, table: NDArray[np.float32], option: str) -> NDArray[np.float32]:
        """Whatever probability [N, C] an item is not given is spread evenly over the classes."""
        totals = table.sum(1, keepdims=True)
        if totals.max() > 1.02:
            worst = self.images[int(totals.argmax())].name
            raise InputError(f"{option}: the probabilities of {worst!r} sum to more than 1.")
        whole: NDArray[np.float32] = table + (1 - totals).clip(min=0) / table.shape[1]
        return whole

    @cached_property
    def _below(self) -> dict[PurePosixPath, list[int]]:
        below = defaultdict(list)
        for position, image in enumerate(self.images):
            path = PurePosixPath(composed(image.file))
            for place in {PurePosixPath(composed(image.name)), path, *path.parents}:
                below[place].append(position)
        return below

    def numbers(self, names: Collection[str], option: str) -> list[int]:
        spelled = self.class_map.spelled(names, option)
        if unused := set(spelled) - self._exact.keys():
            raise InputError(f"{option}: no image has the class {some(map(str, unused))} any more.")
        return [self._exact[name] for name in spelled]

    def rows(self, paths: Collection[str], option: str) -> list[list[int]]:
        """The positions of the images at or below each path."""
        places = [PurePosixPath(composed(path).replace("\\", "/")) for path in paths]
        if unknown := [path for path, place in zip(paths, places, strict=True) if not path or place not in self._below]:
            example = self.images[0].name
            raise InputError(
                f"{option}: the dataset has no image or folder {some(unknown)}. Paths look like {example!r}."
            )
        return [self._below[place] for place in places]

    def all_rows(self, paths: Collection[str], option: str) -> list[int]:
        return sorted({row for rows in self.rows(paths, option) for row in rows})


def resolve(
    config: JobConfig,
    tables: JobTables,
    names: Names,
    decisions: Sequence[Decision] = (),
    answered: Collection[int] = (),
) -> Inputs:
    """Also respells the class names in `config` as the job has them. `answered` are the spot checks' positions."""
    (class_map := names.class_map).check()
    protected, described = (
        class_map.spelled(getattr(config, name), name) for name in ("protected_classes", "descriptions")
    )
    config.protected_classes = [name for name in protected if name in class_map.classes]
    config.descriptions = dict(zip(described, config.descriptions.values(), strict=True))
    return Inputs(
        _columns(tables, names, decisions, answered),
        _predictions(tables, names),
        _class_vectors(tables, names),
        _truth(tables, names),
        _votes(names),
    )


def _columns(
    tables: JobTables, names: Names, decisions: Sequence[Decision], answered: Collection[int]
) -> dict[str, NDArray[Any]]:
    images = names.images
    original = np.array([names.number(image.label) for image in images])
    train, test = (np.array([image.split == split for image in images]) for split in ("train", "test"))
    verified = np.array([image.verified for image in images])
    verified[names.all_rows(tables.verified, "verified")] = True
    checked, dropped = np.where(verified, original, UNLABELLED), np.zeros(len(images), dtype=bool)
    for decision in decisions:
        checked[decision.position], dropped[decision.position] = (
            names.decided(decision),
            decision.verdict == "drop",
        )
    reviewed = np.isin(np.arange(len(images)), [decision.position for decision in decisions])
    known = checked != UNLABELLED
    given = np.where(known & train, checked, original)
    original_train, train, test = train, train & ~dropped, test & ~dropped
    if names.classes and len(set(given[train].tolist()) - {UNLABELLED}) < 2:
        raise InputError("Cleaning needs two classes with training images, and class_map or the decisions leave fewer.")
    return {
        "given": given,
        "original": original,
        "original_train": original_train,
        "original_verified": verified & (original != UNLABELLED),
        "checked": np.where(train, UNLABELLED, checked),
        "verified": known & (given == checked),
        "train": train,
        "test": test,
        "dropped": dropped,
        "reviewed": reviewed,
        "answered": np.isin(np.arange(len(images)), list(answered)) & known & train & (original != UNLABELLED),
        "groups": _groups(tables, names),
    }


def _groups(tables: JobTables, names: Names) -> NDArray[Any]:
    """[N]: the position of the first image in each image's group. The option goes before a table's column.

    Without either, an item's group is its file, which holds several where they are boxes.
    """
    images = names.images
    keys: list[object] = [image.file.encode() if image.group is None else image.group for image in images]
    for number, paths in enumerate(tables.groups.values()):
        members = names.all_rows(paths, "groups")
        if twice := [images[position].file for position in members if isinstance(keys[position], tuple)]:
            raise InputError(f"groups: an image can be in one group only, unlike {some(twice)}.")
        for position in members:
            keys[position] = (number,)
    first: dict[object, int] = {}
    return np.array([first.setdefault(key, position) for position, key in enumerate(keys)])


def _predictions(tables: JobTables, names: Names) -> dict[str, NDArray[Any]]:
    if not tables.predictions:
        return {}
    table = np.zeros((len(names.images), len(names.classes)), dtype=np.float32)
    for rows, chances in zip(names.rows(tables.predictions, "predictions"), tables.predictions.values(), strict=True):
        merged = np.bincount(names.numbers(chances, "predictions"), list(chances.values()), len(names.classes))
        table[rows] = merged
    return {"predictions": names.completed(table, "predictions")}


def _class_vectors(tables: JobTables, names: Names) -> NDArray[Any] | None:
    if not tables.class_vectors:
        return None
    vectors = dict(
        zip(names.class_map.spelled(tables.class_vectors, "class_vectors"), tables.class_vectors.values(), strict=True)
    )
    if missing := set(names.classes) - vectors.keys():
        raise InputError(f"class_vectors: there is no vector for {some(missing)}.")
    return np.array([vectors[name] for name in names.classes])


def _truth(tables: JobTables, names: Names) -> NDArray[Any] | None:
    if not tables.truth:
        return None
    truth = np.full(len(names.images), UNLABELLED)
    for rows, number in zip(
        names.rows(tables.truth, "truth"), names.numbers(tables.truth.values(), "truth"), strict=True
    ):
        truth[rows] = number
    return truth


def _votes(names: Names) -> Votes | None:
    if not any(image.votes for image in names.images):
        return None
    annotators: dict[str, int] = {}
    cast = (
        (
            row,
            names.number(label),
            ANONYMOUS if annotator is None else annotators.setdefault(annotator, len(annotators)),
        )
        for row, image in enumerate(names.images)
        if image.label
        for label, annotator in image.votes or [(image.label, None)]
    )
    rows, labels, by = np.fromiter(cast, np.dtype((np.int64, 3))).T
    return Votes(rows, labels, by, list(annotators))
