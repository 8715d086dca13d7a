"""What one owner may store and queue. Whoever comes over loopback with no key has no quota."""

import json

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from care_core.errors import ConflictError, LimitError, TooManyError
from care_core.schemas.resources import ACTIVE
from care_core.service.db.tables import Conversion, Dataset, Job, Key, Pack, Prediction, Trash, Upload, Work
from care_core.service.settings import Settings

COUNTED = (Job, Prediction, Conversion)
STORING = (Dataset, *COUNTED)


def size_of(*values: object) -> int:
    """The bytes that these take in JSON columns."""
    return sum(len(json.dumps(value)) for value in values if value)


def stored_bytes(session: Session) -> int:
    owner = session.info["owner"] or ""
    packs = select(Pack.key, Pack.size).join(Dataset).where(Dataset.owner == owner).distinct().subquery()
    sums = [
        select(func.sum(packs.c.size)),
        select(func.sum(func.coalesce(Upload.length, Upload.received))).where(Upload.owner == owner),
        *(select(func.sum(model.stored_bytes)).where(model.owner == owner) for model in STORING),
    ]
    return sum(int(session.scalar(total) or 0) for total in sums)


def free_bytes(session: Session, settings: Settings) -> int | None:
    return max(0, settings.max_stored_bytes - stored_bytes(session)) if session.info["owner"] else None


def past_storage(settings: Settings) -> LimitError:
    return LimitError(
        f"This would pass your quota, CARE_MAX_STORED_BYTES ({settings.max_stored_bytes}). Delete a dataset or job."
    )


def check_storage(session: Session, settings: Settings, more: int) -> None:
    _take_turn(session)
    if session.info["owner"] and stored_bytes(session) + more > settings.max_stored_bytes:
        raise past_storage(settings)


def admit(session: Session, settings: Settings, row: Work) -> None:
    """Adds new work, if its owner has room for it."""
    if session.scalar(select(Trash.id).where(Trash.id == row.id)):
        raise ConflictError("What this Idempotency-Key made is being deleted. Use another key.")
    if row.stored_bytes or isinstance(row, COUNTED):
        check_storage(session, settings, row.stored_bytes or 1)
    if (owner := session.info["owner"]) and isinstance(row, COUNTED):
        waiting = [select(func.count()).where(model.owner == owner, model.status.in_(ACTIVE)) for model in COUNTED]
        if sum(session.scalar(count) or 0 for count in waiting) >= settings.max_queued_jobs:
            raise TooManyError(
                f"You have CARE_MAX_QUEUED_JOBS ({settings.max_queued_jobs}) jobs queued or running. "
                "Wait for one, or cancel one."
            )
    session.add(row)
    session.flush()


def _take_turn(session: Session) -> None:
    """Keeps an owner's parallel requests from each taking the last of the quota."""
    session.execute(select(Key.name).where(Key.owner == session.info["owner"]).order_by(Key.name).with_for_update())
