"""The benchmark sets: SET.zip holds the images, and SET.labels.csv the true label and each case's given label."""

import csv
import os
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.data.images import Images
from care_core.cleaning.problem import Problem
from care_core.datasets.sources import opened
from care_core.schemas.config import JobConfig
from care_core.schemas.reading import ReadOptions
from care_core.service.settings import Settings
from care_core.tensors.views import Features

Row = dict[str, str]


@cache
def _rows(folder: Path, dataset: str) -> list[Row]:
    with (folder / f"{dataset}.labels.csv").open(newline="", encoding="utf-8-sig") as table:
        return list(csv.DictReader(table))


@cache
def load_set(folder: Path, dataset: str) -> Images:
    """The whole set, with its true labels."""
    rows = _rows(folder, dataset)
    with zipfile.ZipFile(folder / f"{dataset}.zip") as archive:
        files = [archive.read(row["file"]) for row in rows]
    labels, train = [row["true_label"] for row in rows], [row["split"] == "train" for row in rows]
    return Images(labels, train, files.__getitem__, _stored(folder, dataset))


def _stored(folder: Path, dataset: str) -> dict[str, Features] | None:
    """SET.features.npz, for the sets that BENCHMARK_STORED names: a slow machine takes hours to embed them all."""
    if dataset not in os.environ.get("BENCHMARK_STORED", "").split():
        return None
    with np.load(folder / f"{dataset}.features.npz") as arrays:
        texts = arrays["clip_text"][arrays["classes"].argsort()]
        return {"clip": Features(arrays["clip"], texts), "dino": Features(arrays["dino"])}


@dataclass(frozen=True)
class Case:
    folder: Path
    dataset: str
    name: str

    def __str__(self) -> str:
        return f"{self.dataset}/{self.name}"

    @property
    def rows(self) -> list[Row]:
        return [row for row in _rows(self.folder, self.dataset) if row[self.name]]

    @property
    def classes(self) -> list[str]:
        return sorted({row["true_label"] for row in self.rows})

    def numbers(self, column: str) -> np.ndarray:
        positions = {name: number for number, name in enumerate(self.classes)}
        return np.array([positions[row[column]] for row in self.rows])

    @property
    def images(self) -> Images:
        return load_set(self.folder, self.dataset)

    @property
    def inside(self) -> np.ndarray:
        return np.flatnonzero([bool(row[self.name]) for row in _rows(self.folder, self.dataset)])

    def problem(self, config: JobConfig) -> Problem:
        return self.images.problem(config, self.inside, self.numbers(self.name))


def cases(folder: Path, patterns: list[str]) -> Iterator[Case]:
    """The cases whose SET/CASE matches a pattern."""
    for table in sorted(folder.glob("*.labels.csv")):
        dataset = table.name.removesuffix(".labels.csv")
        for name in list(_rows(folder, dataset)[0])[3:]:
            if any(Path(dataset, name).match(pattern) for pattern in patterns):
                yield Case(folder, dataset, name)


def read_clean(path: Path) -> Images:
    """The labelled images of any dataset that CARE can read, whose labels count as true."""
    with opened(path, None, limits := Settings.load(), ReadOptions()) as (contents, read):
        contents.check(limits)
        items = [item for item in contents.images if item.label]
        files = list(map(read, items))
    return Images([item.label for item in items], [item.split == "train" for item in items], files.__getitem__)
