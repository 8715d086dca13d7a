"""Deleting something with all that was derived from it."""

from datetime import timedelta
from typing import Any

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from care_core.errors import ConflictError
from care_core.service.datasets import contents
from care_core.service.db.tables import (
    Assist,
    Conversion,
    Dataset,
    Job,
    Owned,
    Pack,
    Prediction,
    Trash,
    Upload,
    Work,
    now,
)
from care_core.service.storage.store import Store, find
from care_core.service.storage.trash import HOLDERS, sweep


def remove(store: Store, model: type[Owned], row_id: str) -> None:
    with store.db.write() as session:
        row = find(session, model, row_id, lock=True)
        if isinstance(row, Upload) and row.dataset_id:
            raise ConflictError("A dataset has taken this upload. Delete the dataset instead.")
        trash, in_use = discard(session, store, row)
    sweep(store, trash, last=not in_use)


def discard(session: Session, store: Store, row: Owned) -> tuple[Trash, bool]:
    """Deletes the rows, and notes what is left to remove. Also returns whether a worker may still add to that."""
    doomed = [row]
    for each in doomed:
        doomed += [other for other in _dependants(session, each) if other not in doomed]
    dataset_ids = [each.id for each in doomed if isinstance(each, Dataset)]
    if isinstance(row, Dataset):
        unread = select(Dataset).where(Dataset.parent_id == row.id, Dataset.images == 0)
        for version in session.scalars(unread.order_by(Dataset.id).with_for_update()).all():
            if version.version == row.version + 1:
                contents.inherit(session, version, row)
    packs = set(session.scalars(select(Pack.key).where(Pack.dataset_id.in_(dataset_ids))))
    # Otherwise two versions that are deleted at once could each leave their shared pack to the other.
    sharers = select(Pack.key).where(Pack.key.in_(packs))
    session.execute(sharers.order_by(Pack.dataset_id, Pack.position).with_for_update())
    held = [select(model.digest).where(model.dataset_id.in_(dataset_ids)) for model in HOLDERS]
    digests = b"".join(digest for query in held for digest in session.scalars(query))
    for each in doomed:
        if isinstance(each, Dataset):  # Later versions stay, since they hold images of their own.
            session.execute(update(Dataset).where(Dataset.parent_id == each.id).values(parent_id=each.parent_id))
        session.execute(delete(type(each)).where(type(each).id == each.id))

    def folder(key: str) -> str:
        return key.rsplit("/", 2)[0]

    kept = session.scalars(sharers)
    folders = {*map(folder, packs), *(each.blob_key(each.id) for each in doomed)} - set(map(folder, kept))
    trash = Trash(
        id=row.id,
        owner=row.owner,
        keys=sorted(folders),
        job_ids=[each.id for each in doomed if isinstance(each, Job)],
        digests=digests,
        due=now() + timedelta(seconds=store.settings.lease_seconds),
    )
    # The worker of something that was deleted a moment ago may still be caching features of these same images.
    unsettled = select(Trash.id).where(Trash.owner == row.owner, Trash.id != row.id).limit(1)
    in_use = any(map(_in_use, doomed)) or bool(digests and session.scalar(unsettled))
    return session.merge(trash), in_use


def _dependants(session: Session, row: Owned) -> list[Owned]:
    links: dict[type[Owned], list[Any]] = {
        Dataset: [Job.dataset_id, Prediction.dataset_id, Upload.dataset_id],
        Job: [Assist.job_id, Prediction.job_id, Conversion.job_id],
    }
    found: list[Owned] = [session.get_one(Dataset, row.dataset_id)] if isinstance(row, Prediction) else []
    for link in links.get(type(row), []):
        found += session.scalars(select(link.class_).where(link == row.id).with_for_update())
    return found


def _in_use(row: Owned) -> bool:
    if not isinstance(row, Work) or row.status in ("succeeded", "failed"):
        return False
    return row.lease_ends is not None and row.lease_ends > now()
