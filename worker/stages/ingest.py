"""Reads a dataset into SQL. Its images go into one pack, in which any of them can be read by offset."""

from collections.abc import Iterable

from sqlalchemy import select

from care_core.datasets.ingest import Contents
from care_core.errors import InputError
from care_core.schemas.reading import ReadOptions
from care_core.service.accounts import quotas
from care_core.service.datasets import contents, removal, sources
from care_core.service.db.tables import Dataset, Upload
from care_core.service.queue import work
from care_core.service.storage.store import Store
from care_core.service.storage.trash import sweep
from worker.runtime.progress import Reporter


def run(lease: work.Lease[Dataset], reporter: Reporter) -> None:
    store = lease.store
    with lease.write() as (session, dataset):
        if dataset.version == 1:  # A later version that fails saves nothing of its own.
            contents.clear(session, dataset)  # What an earlier reading found.
        options = ReadOptions.checked(**dataset.options)
        uploads = session.scalars(select(Upload).where(Upload.dataset_id == dataset.id)).all()
        free = quotas.free_bytes(session, store.settings)
    room = None if free is None else free + sum(upload.received for upload in uploads)
    pack_key = Dataset.blob_key(dataset.id, lease.token, "images.pack")
    found = _read(store, dataset, uploads, options, pack_key, room, reporter)
    size = store.blobs.size(pack_key)

    with lease.write() as (session, dataset):
        if dataset.version > 1 and not dataset.images:
            parent = session.get(Dataset, dataset.parent_id or "", with_for_update=True)
            if not parent or parent.version != dataset.version - 1:
                raise InputError("The dataset that these images were to be added to has been deleted.")
            contents.inherit(session, dataset, parent)
        contents.save(session, dataset, found)
        try:
            if dataset.version == 1 and not (dataset.batch and found.images):  # Those may have one class, or none.
                found.check(store.settings)
        except InputError as error:  # What was found is kept, since it often explains the failure.
            work.finish(dataset, "failed", str(error))
            return
        contents.add_pack(session, dataset, pack_key, size)
        spent = [removal.discard(session, store, upload)[0] for upload in uploads]
        quotas.check_storage(session, store.settings, 0)
        work.finish(dataset, "succeeded")
    for trash in spent:
        sweep(store, trash, last=True)


def _read(
    store: Store,
    dataset: Dataset,
    uploads: Iterable[Upload],
    options: ReadOptions,
    pack_key: str,
    room: int | None,
    reporter: Reporter,
) -> Contents:
    source, table = sources.of_dataset(store, dataset, uploads)
    with store.blobs.create(pack_key, large=True) as pack:

        def progress(fraction: float) -> None:
            if room is not None and pack.tell() > room:
                raise quotas.past_storage(store.settings)
            reporter(fraction)

        return source.read(store.settings, pack, options, table, progress)
