"""Cleaning with nothing running: the workers' pipeline, on a store that lasts for one command."""

import hashlib
import os
from pathlib import Path

from care_core.cli.cleaning.order import Order
from care_core.cli.cleaning.scratch import DATABASE, scratch_folder
from care_core.cli.display import print_dataset, progress_bar
from care_core.errors import JobFailedError
from care_core.schemas.resources import ACTIVE, WorkInfo
from care_core.service import results
from care_core.service.datasets import datasets, uploads
from care_core.service.db.tables import Dataset, Job, Work
from care_core.service.jobs import jobs, webhooks
from care_core.service.queue import runner
from care_core.service.queue.launcher import Launcher
from care_core.service.settings import Settings
from care_core.service.storage.downloads import Download
from care_core.service.storage.store import Store, find


def clean_locally(order: Order) -> list[Path]:
    path = order.path.resolve()
    with scratch_folder(order.out.resolve()) as scratch:
        store, table = _scratch_store(scratch), None
        launcher = Launcher(store.settings)
        launcher.warm_up()  # While the dataset is read.
        if order.table:
            with order.table.open("rb") as stream:
                table = uploads.put(store, order.table.name, stream)
        name = os.fsencode(path.name).decode(errors="replace")
        wanted = Dataset(name=name, local_path=str(path), options=order.options.model_dump())
        dataset = datasets.create(store, wanted, table=table)
        _work_on(store, launcher, Dataset, dataset.id)
        print_dataset(dataset := datasets.describe(store, dataset.id))
        order.check_exports(dataset)
        # The same command gets the same id, and so finds its checkpoints.
        job_id = hashlib.sha256(os.fsencode(path) + order.config.model_dump_json().encode()).hexdigest()[:32]
        jobs.create(store, dataset.id, order.config, job_id)
        try:
            _work_on(store, launcher, Job, job_id)
        finally:
            webhooks.call_due(store)
        written = [_save(order, make(store, job_id), order.out) for make in results.FILES]
        for export in order.exports:
            file = results.export(store, job_id, export, order.changed_only)
            written.append(_save(order, file, order.exports_folder))
        return written


def _save(order: Order, file: Download, folder: Path) -> Path:
    return order.output.write(folder / Path(file.name).name, file.chunks())


def _scratch_store(folder: Path) -> Store:
    """Only features and checkpoints outlive it, so that an interrupted command goes on where it stopped."""
    scratch = {"database_url": f"sqlite:///{folder / DATABASE}", "blob_url": str(folder / "blobs")}
    store = Store(Settings.load().model_copy(update=scratch))
    store.prepare()
    return store


def _work_on(store: Store, launcher: Launcher, model: type[Work], work_id: str) -> None:
    with progress_bar(model.kind.title()) as show:

        def look() -> WorkInfo:
            with store.db.read() as session:
                info = WorkInfo.model_validate(find(session, model, work_id))
            show(info)
            return info

        while (info := look()).status in ACTIVE:
            runner.attempt(store, launcher, model, work_id, lambda: bool(look()))
    if info.error:
        raise JobFailedError(info.error)
