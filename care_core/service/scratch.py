"""A store for one dataset on this machine, with no service around it."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from care_core.errors import InputError
from care_core.schemas.config import JobOptions
from care_core.schemas.reading import ReadOptions
from care_core.service.datasets import attachments, datasets, uploads
from care_core.service.datasets.sources import PATHS_APART
from care_core.service.db.tables import Dataset
from care_core.service.jobs import jobs
from care_core.service.settings import Settings
from care_core.service.storage.store import Store

DATABASE = "care.sqlite"


def store_in(folder: Path) -> Store:
    """Only features and checkpoints outlive it, so that interrupted work goes on where it stopped."""
    scratch = {"database_url": f"sqlite:///{folder / DATABASE}", "blob_url": str(folder / "blobs")}
    store = Store(Settings.load().model_copy(update=scratch))
    store.prepare()
    return store


def add_dataset(store: Store, paths: Sequence[Path], table: Path | None, options: ReadOptions) -> str:
    name = os.fsencode(paths[0].resolve().name).decode(errors="replace")
    wanted = Dataset(name=name, local_path=_joined(paths), options=options.model_dump())
    return datasets.create(store, wanted, table=_uploaded(store, table) if table else None).id


def add_job(store: Store, dataset_id: str, paths: Sequence[Path], config: JobOptions, files: Mapping[str, Path]) -> str:
    """`files` are by option. The same paths and options get the same id, and so find their checkpoints."""
    job_id = hashlib.sha256(os.fsencode(_joined(paths)) + config.model_dump_json().encode()).hexdigest()[:32]
    ids = {name: attachments.attach(store, dataset_id, _uploaded(store, path)).id for name, path in files.items()}
    return jobs.create(store, dataset_id, JobOptions.checked(**config.model_dump(exclude_unset=True) | ids), job_id).id


def _joined(paths: Sequence[Path]) -> str:
    return PATHS_APART.join(str(path.resolve()) for path in paths)


def _uploaded(store: Store, path: Path) -> str:
    if not path.is_file():
        raise InputError(f"There is no file at {str(path)!r}.")
    with path.open("rb") as stream:
        return uploads.put(store, path.name, stream)
