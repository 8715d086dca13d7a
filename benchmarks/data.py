"""The benchmark sets: SET.zip holds the images, and SET.labels.csv the true label and each case's given label."""

import csv
import hashlib
import runpy
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from care_core.method.cleaning import Features, pose
from care_core.method.devices import Compute, choose
from care_core.method.encoders import load_encoder
from care_core.method.problem import Problem
from care_core.schemas.config import JobConfig
from care_core.service.settings import Settings
from care_core.service.store import Store
from worker.embedding import embed_classes, embed_images

Row = dict[str, str]


@cache
def _machine() -> tuple[Store, Compute]:
    store = Store(Settings.load())
    store.prepare()
    return store, choose(store.settings.device, store.settings.precision)


@cache
def _rows(folder: Path, dataset: str) -> list[Row]:
    with (folder / f"{dataset}.labels.csv").open(newline="", encoding="utf-8-sig") as table:
        return list(csv.DictReader(table))


@cache
def _features(folder: Path, dataset: str, name: str, prompts: tuple[tuple[str, ...], ...]) -> Features:
    """From the images, by the worker's own code and through its cache."""
    store, compute = _machine()
    encoder = load_encoder(name, compute)
    with zipfile.ZipFile(folder / f"{dataset}.zip") as archive:
        files = [archive.read(row["file"]) for row in _rows(folder, dataset)]
    digests = [hashlib.sha256(data).digest() for data in files]
    images = embed_images(store.feature_db, encoder, digests, files.__getitem__, lambda *_: None)
    if not encoder.text:
        return Features(images)
    return Features(images, embed_classes(store.feature_db, encoder, prompts), encoder.text.scale)


@dataclass(frozen=True)
class Case:
    folder: Path
    dataset: str
    name: str

    @property
    def rows(self) -> list[Row]:
        return [row for row in _rows(self.folder, self.dataset) if row[self.name]]

    @property
    def classes(self) -> list[str]:
        return sorted({row["true_label"] for row in self.rows})

    def numbers(self, column: str) -> np.ndarray:
        positions = {name: number for number, name in enumerate(self.classes)}
        return np.array([positions[row[column]] for row in self.rows])

    def problem(self, config: JobConfig) -> Problem:
        """What a job would see. It holds no true label."""
        inside = np.array([bool(row[self.name]) for row in _rows(self.folder, self.dataset)])
        prompts = tuple(tuple(config.prompts(name)) for name in self.classes)
        whole = {name: _features(self.folder, self.dataset, name, prompts) for name in config.encoder_names}
        return pose(
            self.classes,
            {name: Features(one.images[inside], one.classes, one.scale) for name, one in whole.items()},
            {},
            _machine()[1],
            given=self.numbers(self.name),
            train=np.array([row["split"] == "train" for row in self.rows]),
            verified=np.zeros(inside.sum(), dtype=bool),
            groups=np.arange(inside.sum()),
        )

    def score(self, labels: Sequence[int], **columns: Sequence[object]) -> dict[str, float]:
        """The figures of the data folder's own `cases.py`, in percent. `columns` are further ones of labels.csv."""
        names, rows = self.classes, self.rows
        answers = [
            {"file": row["file"], "label": names[label], "suggested_label": "", "confidence": 0, "action": ""}
            | {name: values[position] for name, values in columns.items()}
            for position, (row, label) in enumerate(zip(rows, labels, strict=True))
        ]
        return runpy.run_path(str(self.folder / "cases.py"))["score"](rows, self.name, answers)


def cases(folder: Path, patterns: list[str]) -> Iterator[Case]:
    """The cases whose SET/CASE matches a pattern."""
    for table in sorted(folder.glob("*.labels.csv")):
        dataset = table.name.removesuffix(".labels.csv")
        for name in list(_rows(folder, dataset)[0])[3:]:
            if any(Path(dataset, name).match(pattern) for pattern in patterns):
                yield Case(folder, dataset, name)
