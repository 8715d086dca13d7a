"""Reads a dataset into SQL. An archive's images go into one pack, in which any of them can be read by offset."""

from contextlib import ExitStack
from pathlib import Path

from care_core.datasets.ingest import ingest
from care_core.datasets.sources import archive_members, folder_members
from care_core.errors import InputError
from care_core.service import work
from care_core.service.database import insert_all
from care_core.service.models import Dataset, Image, Skip
from worker.progress import Reporter


def run(state: tuple[work.Lease[Dataset], Reporter]) -> None:
    lease, reporter = state
    store = lease.store
    with lease.write() as (_, dataset):
        local = Path(dataset.local_path) if dataset.local_path else None
    with ExitStack() as stack:
        if local and local.is_dir():
            members, pack = folder_members(local), None
        else:
            archive = stack.enter_context(local.open("rb") if local else store.blobs.open(dataset.upload_key))
            members, pack = archive_members(archive), stack.enter_context(store.blobs.create(dataset.pack_key))
        contents = ingest(members, store.settings, pack, reporter)

    with lease.write() as (session, dataset):
        insert_all(session, Image, (image._asdict() for image in contents.images), dataset_id=dataset.id)
        insert_all(session, Skip, (skip._asdict() for skip in contents.skipped), dataset_id=dataset.id)
        dataset.root, dataset.images = contents.root, len(contents.images)
        dataset.classes = [item.model_dump() for item in contents.classes]
        try:
            contents.check(store.settings)
            work.finish(dataset, "succeeded")
        except InputError as error:  # What was found is kept, since it often explains the failure.
            work.finish(dataset, "failed", str(error))
    store.blobs.remove(dataset.upload_key)
