"""Reads a dataset into SQL. Its images go into one pack, in which any of them can be read by offset."""

from sqlalchemy import select

from care_core.datasets.contents import Earlier
from care_core.errors import InputError
from care_core.schemas.reading import ReadOptions
from care_core.service.accounts import quotas
from care_core.service.datasets import contents, removal, sources, versions
from care_core.service.db.tables import Dataset, Upload
from care_core.service.queue import work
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
    earlier, documents = versions.earlier(store, dataset.id) if dataset.version > 1 else (Earlier(), [])
    source, table = sources.of_dataset(store, dataset, uploads, documents)
    with store.blobs.create(pack_key, large=True) as pack:

        def progress(fraction: float) -> None:
            if room is not None and pack.tell() > room:
                raise quotas.past_storage(store.settings)
            reporter(fraction)

        found = source.read(store.settings, pack, options, table, progress, earlier)
    if not (dataset.batch or earlier.classes):
        found = found.without_lone_class()
    size = store.blobs.size(pack_key)

    with lease.write() as (session, dataset):
        if dataset.version > 1:
            if not found.images:
                found.check(store.settings)  # Raises, with the cause.
            versions.save(session, dataset, found, earlier).check(store.settings)
        else:
            contents.save(session, dataset, found)
            try:
                if not (dataset.batch and found.images):  # Those may have one class, or none.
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
