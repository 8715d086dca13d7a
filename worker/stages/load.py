"""Reads a job's images from SQL, and checks its options against them before any time is spent."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import delete, select

from care_core.datasets.ingest import Entry
from care_core.errors import InputError, some
from care_core.method.cleaning import Cleaned, Features
from care_core.method.devices import Compute, choose
from care_core.method.problem import UNLABELLED
from care_core.schemas.config import JobConfig
from care_core.service.models import Dataset, Frequency, Image, Job
from care_core.service.store import find
from care_core.service.work import Lease
from worker.progress import Reporter


@dataclass
class JobState:
    """What the stages hand on to each other."""

    lease: Lease[Job]
    reporter: Reporter
    config: JobConfig = field(init=False)
    compute: Compute = field(init=False)
    dataset: Dataset = field(init=False)
    classes: list[str] = field(init=False)
    images: list[Entry] = field(init=False)
    columns: dict[str, NDArray[Any]] = field(init=False)
    features: dict[str, Features] = field(default_factory=dict)
    cleaned: Cleaned = field(init=False)


def run(state: JobState) -> None:
    store = state.lease.store
    with state.lease.write() as (session, job):
        session.execute(delete(Frequency).where(Frequency.job_id == job.id))  # An earlier attempt's.
        config = JobConfig.checked(**job.config)
    with store.db.read() as session:
        state.dataset = find(session, Dataset, job.dataset_id)
        if state.dataset.error:
            raise InputError(state.dataset.error)
        state.classes = [item["name"] for item in state.dataset.classes]
        rows = select(*(getattr(Image, name) for name in Entry._fields)).where(Image.dataset_id == job.dataset_id)
        state.images = [Entry(*row) for row in session.execute(rows.order_by(Image.position))]

    config.protected_classes = _as_spelled(config.protected_classes, state.classes, "protected_classes")
    described = _as_spelled(list(config.descriptions), state.classes, "descriptions")
    config.descriptions = dict(zip(described, config.descriptions.values(), strict=True))
    state.config = config
    state.columns = _columns(state.images, state.classes, config)
    state.compute = choose(store.settings.device, store.settings.precision)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _as_spelled(names: Sequence[str], classes: Sequence[str], option: str) -> list[str]:
    spellings = {_composed(name): name for name in classes}
    if unknown := {name for name in names if _composed(name) not in spellings}:
        raise InputError(f"{option}: the dataset has no class {some(unknown)}. Its classes are {some(classes, 20)}.")
    return [spellings[_composed(name)] for name in names]


def _columns(images: Sequence[Entry], classes: Sequence[str], config: JobConfig) -> dict[str, NDArray[Any]]:
    numbers: dict[str | None, int] = {None: UNLABELLED} | {name: number for number, name in enumerate(classes)}
    given = np.array([numbers[image.label] for image in images])
    below: dict[PurePosixPath, list[int]] = defaultdict(list)
    for position, image in enumerate(images if config.verified or config.groups else ()):
        path = PurePosixPath(_composed(image.file))
        for place in (path, *path.parents):
            below[place].append(position)

    def named(paths: Iterable[str], option: str) -> list[int]:
        places = {path: PurePosixPath(_composed(path).replace("\\", "/")) for path in paths}
        if unknown := [path for path, place in places.items() if not path or place not in below]:
            raise InputError(
                f"{option}: the dataset has no image or folder {some(unknown)}. Paths look like {images[0].file!r}."
            )
        return sorted({position for place in places.values() for position in below[place]})

    verified = np.zeros(len(images), dtype=bool)
    verified[named(config.verified, "verified")] = True
    groups, grouped = np.arange(len(images)), np.zeros(len(images), dtype=bool)
    for paths in config.groups.values():
        members = named(paths, "groups")
        if twice := [images[position].file for position in members if grouped[position]]:
            raise InputError(f"groups: an image can be in one group only, unlike {some(twice)}.")
        groups[members], grouped[members] = members[:1], True
    train = np.array([image.split == "train" for image in images])
    return {"given": given, "train": train, "verified": verified & (given != UNLABELLED), "groups": groups}
