"""Cleaning with nothing running: the workers' pipeline, on a store that lasts for one command."""

import hashlib
import os
import tempfile
from pathlib import Path

from care_core.cli.display import print_dataset, progress_bar
from care_core.errors import JobFailedError
from care_core.files import write_whole
from care_core.schemas.config import JobConfig
from care_core.schemas.resources import ACTIVE, WorkInfo
from care_core.service import datasets, jobs, results, runner
from care_core.service.models import Dataset, Job, Work
from care_core.service.settings import Settings
from care_core.service.store import Store, find


def clean_locally(path: Path, out: Path, config: JobConfig) -> None:
    # Beside the results, since the temp folder may be too small for an archive's images.
    with tempfile.TemporaryDirectory(prefix=".care-", dir=out.resolve()) as scratch:
        store = _scratch_store(Path(scratch))
        dataset = datasets.create(store, Dataset(name=path.name, local_path=str(path.resolve())))
        _work_on(store, Dataset, dataset.id)
        print_dataset(datasets.describe(store, dataset.id))
        # The same command gets the same id, and so finds its checkpoints.
        job_id = hashlib.sha256(os.fsencode(path.resolve()) + config.model_dump_json().encode()).hexdigest()[:32]
        job = jobs.create(store, dataset.id, config, job_id)
        _work_on(store, Job, job.id)
        for name, export in results.FILES.items():
            write_whole(out / name, export(store, job.id))


def _scratch_store(folder: Path) -> Store:
    """Only features and checkpoints outlive it, so that an interrupted command goes on where it stopped."""
    scratch = {"database_url": f"sqlite:///{folder / 'care.sqlite'}", "blob_url": str(folder / "blobs")}
    store = Store(Settings.load().model_copy(update=scratch))
    store.prepare()
    return store


def _work_on(store: Store, model: type[Work], work_id: str) -> None:
    with progress_bar(model.kind.title()) as show:

        def look() -> WorkInfo:
            with store.db.read() as session:
                info = WorkInfo.model_validate(find(session, model, work_id))
            show(info)
            return info

        while (info := look()).status in ACTIVE:
            runner.attempt(store, model, work_id, lambda: bool(look()))
    if info.error:
        raise JobFailedError(info.error)
