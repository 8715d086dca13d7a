"""Files that a dataset keeps for its jobs: a user's own embeddings and predictions."""

from functools import partial

from sqlalchemy.orm import Session

from care_core.datasets.archives.members import Member
from care_core.errors import NotFoundError
from care_core.schemas.resources import FileInfo
from care_core.service.datasets import datasets, removal
from care_core.service.db.tables import Upload
from care_core.service.storage.store import Store, find
from care_core.service.storage.trash import sweep


def attach(store: Store, dataset_id: str, upload_id: str) -> FileInfo:
    """Only once the dataset has been read, so that the file is not taken for a part of it."""
    with store.db.write() as session:
        dataset = datasets.readable(session, dataset_id, lock=True)
        if (upload := find(session, Upload, upload_id)).dataset_id != dataset.id:  # Or the request is a repeat.
            datasets.take(session, dataset, upload_id, is_table=False)
    return FileInfo(id=upload.id, name=upload.name, size=upload.received)


def attached(session: Session, dataset_id: str, file_id: str) -> Upload:
    datasets.readable(session, dataset_id)
    upload = session.get(Upload, file_id) if file_id.isalnum() else None
    if not upload or upload.dataset_id != dataset_id:
        raise NotFoundError(f"The dataset has no file with the id {file_id!r}. Add it with POST /v1/datasets/ID/files.")
    return upload


def member(store: Store, dataset_id: str, file_id: str) -> Member:
    with store.db.read() as session:
        upload = attached(session, dataset_id, file_id)
    return Member(upload.name, upload.received, 0, partial(store.blobs.open, *upload.parts))


def detach(store: Store, dataset_id: str, file_id: str) -> None:
    with store.db.write() as session:
        trash, _ = removal.discard(session, store, attached(session, dataset_id, file_id))
    sweep(store, trash, last=True)
