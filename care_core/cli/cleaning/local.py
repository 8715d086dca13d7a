"""Cleaning with nothing running: the workers' pipeline, on a store that lasts for one command."""

from contextlib import closing
from pathlib import Path

from care_core.cli.cleaning.order import Order
from care_core.cli.cleaning.scratch import scratch_folder
from care_core.cli.display import print_dataset, progress_bar
from care_core.errors import JobFailedError
from care_core.schemas.resources import ACTIVE, WorkInfo
from care_core.service import results, scratch
from care_core.service.datasets import datasets
from care_core.service.db.tables import Dataset, Job, Work
from care_core.service.jobs import webhooks
from care_core.service.queue import runner
from care_core.service.queue.launcher import Launcher
from care_core.service.storage.downloads import Download
from care_core.service.storage.store import Store, find


def clean_locally(order: Order) -> list[Path]:
    with scratch_folder(order.out.resolve()) as folder, closing(scratch.store_in(folder)) as store:
        launcher = Launcher(store.settings)
        launcher.warm_up()  # While the dataset is read.
        dataset_id = scratch.add_dataset(store, order.paths, order.table, order.options)
        _work_on(store, launcher, Dataset, dataset_id)
        print_dataset(dataset := datasets.describe(store, dataset_id))
        order.check_exports(dataset)
        job_id = scratch.add_job(store, dataset_id, order.paths, order.config, order.supplied)
        try:
            _work_on(store, launcher, Job, job_id)
        finally:
            webhooks.call_due(store)
        written = [
            _save(order, make(store, job_id), order.out)
            for make in results.FILES.values()
            if dataset.classes or make is not results.adapter
        ]
        for export in order.exports:
            file = results.export(store, job_id, export, order.changed_only)
            written.append(_save(order, file, order.exports_folder))
        return written


def _save(order: Order, file: Download, folder: Path) -> Path:
    return order.output.write(folder / Path(file.name).name, file.chunks())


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
