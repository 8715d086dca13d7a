"""The two places where a job can run, behind one interface."""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Protocol

from care_core.client import Client
from care_core.errors import CareError, InputError, JobFailedError
from care_core.outputs import Output
from care_core.schemas.config import JobOptions
from care_core.schemas.formats import ExportName
from care_core.schemas.reading import ReadOptions
from care_core.schemas.resources import DatasetInfo, WorkInfo
from care_core.schemas.review import GridQuery, ReviewItem
from care_core.service import results, scratch
from care_core.service.datasets import datasets, images
from care_core.service.db.tables import Dataset, Job, Work
from care_core.service.jobs import webhooks
from care_core.service.queue import work
from care_core.service.review import grid
from care_core.service.storage.downloads import Download
from care_core.service.storage.store import find

Show = Callable[[WorkInfo], None]
POLL_SECONDS = 0.25


class Runner(Protocol):
    dataset: DatasetInfo
    job_id: str

    def run(
        self,
        paths: Sequence[Path],
        table: Path | None,
        reading: ReadOptions,
        config: JobOptions,
        files: Mapping[str, Path],
        show: Show,
    ) -> None:
        """Reads the dataset and runs a job. `files` are by option."""

    def save(self, name: str, target: Path, overwrite: bool = False) -> Path:
        """One of the job's files, to a path or into a folder."""

    def export(self, name: ExportName, target: Path, changed_only: bool = False, overwrite: bool = False) -> Path: ...

    def doubtful(self, count: int, side: int) -> list[tuple[ReviewItem, bytes]]:
        """The first images of the review, each with a JPEG."""


class OnServer:
    def __init__(self, server: str | Client) -> None:
        self._client = Client(server) if isinstance(server, str) else server

    def run(
        self,
        paths: Sequence[Path],
        table: Path | None,
        reading: ReadOptions,
        config: JobOptions,
        files: Mapping[str, Path],
        show: Show,
    ) -> None:
        client = self._client
        try:
            self.dataset = client.wait_for_dataset(client.upload(paths, table, **reading.model_dump()).id, show)
        except JobFailedError as error:
            raise InputError(str(error)) from None
        self.job_id = client.create_job(self.dataset.id, **config.model_dump(exclude_unset=True) | dict(files)).id
        try:
            client.wait(self.job_id, show)
        except KeyboardInterrupt:
            with suppress(CareError):
                client.cancel(self.job_id)
            raise

    def save(self, name: str, target: Path, overwrite: bool = False) -> Path:
        return self._client.save(self.job_id, name, target, overwrite)

    def export(self, name: ExportName, target: Path, changed_only: bool = False, overwrite: bool = False) -> Path:
        return self._client.export(self.job_id, name, target, changed_only, overwrite)

    def doubtful(self, count: int, side: int) -> list[tuple[ReviewItem, bytes]]:
        items = self._client.review(self.job_id, limit=count).items
        return [(item, self._client.image(self.dataset.id, item.position, side)) for item in items]


class Here:
    """The workers' pipeline in this very process, on a store that lasts as long as the result.

    A child process would run a user's script again, unless that has a guard.
    """

    def __init__(self) -> None:
        folder = Path(tempfile.mkdtemp(prefix="care-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self._store = scratch.store_in(folder)

    def run(
        self,
        paths: Sequence[Path],
        table: Path | None,
        reading: ReadOptions,
        config: JobOptions,
        files: Mapping[str, Path],
        show: Show,
    ) -> None:
        dataset_id = scratch.add_dataset(self._store, paths, table, reading)
        if error := self._work_on(Dataset, dataset_id, show):
            raise InputError(error)
        self.dataset = datasets.describe(self._store, dataset_id)
        self.job_id = scratch.add_job(self._store, dataset_id, paths, config, files)
        error = self._work_on(Job, self.job_id, show)
        webhooks.call_due(self._store)
        if error:
            raise JobFailedError(error)

    def _work_on(self, model: type[Work], work_id: str, show: Show) -> str | None:
        def look() -> WorkInfo:
            with self._store.db.read() as session:
                show(info := WorkInfo.model_validate(find(session, model, work_id)))
            return info

        def watch() -> None:
            while not ended.wait(POLL_SECONDS):
                look()

        ended, watcher = threading.Event(), threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            resolve_name("worker.pipeline:run")(lease := work.claim(self._store, model, work_id))
        finally:
            ended.set()
            watcher.join()
        assert lease is not None
        lease.tidy()
        return look().error

    def save(self, name: str, target: Path, overwrite: bool = False) -> Path:
        return _write(results.FILES[name](self._store, self.job_id), target, overwrite)

    def export(self, name: ExportName, target: Path, changed_only: bool = False, overwrite: bool = False) -> Path:
        return _write(results.export(self._store, self.job_id, name, changed_only), target, overwrite)

    def doubtful(self, count: int, side: int) -> list[tuple[ReviewItem, bytes]]:
        items = grid.page(self._store, self.job_id, GridQuery.checked(limit=count)).items
        pictures = images.thumbnails(self._store, self.dataset.id, [item.position for item in items], side)
        return list(zip(items, pictures, strict=True))


def _write(file: Download, target: Path, overwrite: bool) -> Path:
    return Output(overwrite).write(target / Path(file.name).name if target.is_dir() else target, file.chunks())
