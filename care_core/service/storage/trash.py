"""Removes what a deletion leaves outside SQL: blobs, checkpoints and cached features."""

from sqlalchemy import delete, select

from care_core.service.db.database import in_parts
from care_core.service.db.tables import (
    Dataset,
    Image,
    ItemBox,
    Prompt,
    Trash,
    now,
)
from care_core.service.storage import features
from care_core.service.storage.store import Store

DIGEST_BYTES = 32
HOLDERS = (Image, ItemBox, Prompt)


def empty_trash(store: Store, early: bool = False) -> None:
    """Finishes the deletions that a crash cut short, or that a worker was still writing under."""
    with store.db.read() as session:
        entries = session.scalars(select(Trash) if early else select(Trash).where(Trash.due < now())).all()
    for trash in entries:
        sweep(store, trash, last=trash.due < now())


def sweep(store: Store, trash: Trash, last: bool) -> None:
    for key in trash.keys:
        store.blobs.remove(key)
    for job_id in trash.job_ids:
        store.checkpoints.remove(job_id)
    digests = [trash.digests[start : start + DIGEST_BYTES] for start in range(0, len(trash.digests), DIGEST_BYTES)]
    for part in in_parts(digests):
        unused = set(part)
        with store.db.read() as session:
            for model in HOLDERS:
                held = select(model.digest, Dataset.owner).join(Dataset).where(model.digest.in_(part))
                unused -= {digest for digest, owner in session.execute(held) if owner == trash.owner}
        features.forget(store.feature_db.owned_by(trash.owner), list(unused))
    if last:
        with store.db.write() as session:
            session.execute(delete(Trash).where(Trash.id == trash.id))
