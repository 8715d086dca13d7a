"""The states of a dataset or job. SQL owns them: a queue message is only a hint that there may be work to claim.

queued -> running -> succeeded | failed | cancelled
  ^----------'  (the worker stopped or died)
"""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from care_core.errors import LeaseLostError
from care_core.schemas.resources import ACTIVE, Status
from care_core.service.db.tables import KINDS, Dataset, Job, Prediction, Work, new_id, now
from care_core.service.queue import routing, workers
from care_core.service.settings import Settings
from care_core.service.storage.store import Store

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lease[AnyWork: Work]:
    """One attempt's right to write. It ends when the work is cancelled, deleted, finished or reaped."""

    store: Store
    model: type[AnyWork]
    id: str
    token: str

    @property
    def folder(self) -> str:
        """The key below which the attempt's blobs lie."""
        return self.model.blob_key(self.id, self.token)

    def tidy(self) -> AnyWork | None:
        """Removes the attempt's blobs unless they are the result, and returns the work as it is now."""
        with self.store.db.read() as session:
            row = session.get(self.model, self.id)
        if row and (row.status, row.token) != ("succeeded", self.token):
            self.store.blobs.remove(self.folder)
        if row is None or row.status not in ACTIVE:
            self.store.checkpoints.remove(self.id)
        return row

    @contextmanager
    def write(self) -> Iterator[tuple[Session, AnyWork]]:
        """A transaction that happens only while the lease is held, and renews it."""
        with self.store.db.write() as session:
            row = session.get(self.model, self.id, with_for_update=True)
            if row is None or (row.status, row.token) != ("running", self.token):
                raise LeaseLostError(f"This attempt at {self.model.kind} {self.id} is no longer wanted.")
            yield session, row
            if row.status == "succeeded" and self.model is not Dataset:  # Its packs are counted instead.
                row.stored_bytes += self.store.blobs.size_below(self.folder)
            row.lease_ends = _lease_end(self.store)

    def renew(self) -> None:
        """Once the attempt has recorded its own end, it has the rest of its last lease in which to clear up."""
        try:
            with self.write():
                pass
        except LeaseLostError:
            model = self.model
            ended = model.id == self.id, model.token == self.token, model.status.in_(("succeeded", "failed"))
            with self.store.db.read() as session:
                if not session.scalar(select(model.id).where(*ended, model.lease_ends > now())):
                    raise

    def fail(self, error: str) -> None:
        with self.write() as (_, row):
            finish(row, "failed", error)

    def retry(self, cause: str) -> None:
        with self.write() as (_, row):
            _retry(self.store, row, cause)

    def release(self) -> None:
        """Hands the work back at an orderly stop, which does not count as an attempt."""
        with self.write() as (_, row):
            row.attempts -= 1
            requeue(row)


def finish(row: Work, status: Status, error: str | None = None) -> None:
    row.status, row.finished_at, row.eta_seconds = status, now(), None
    row.error = error and error.encode(errors="backslashreplace").decode().replace("\0", "")  # SQL takes neither.
    if status == "succeeded":
        row.stage, row.progress, row.eta_seconds = "done", 1, 0


def _ready(model: type[Work]) -> ColumnElement[bool]:
    """Queued, and no longer waiting for its dataset."""
    queued = model.status == "queued"
    if issubclass(model, (Job, Prediction)):
        return queued & select(Dataset.id).where(Dataset.id == model.dataset_id, Dataset.status.not_in(ACTIVE)).exists()
    return queued


def claim[AnyWork: Work](store: Store, model: type[AnyWork], work_id: str) -> Lease[AnyWork] | None:
    token = new_id()
    with store.db.write() as session:
        claimed = session.scalar(
            update(model)
            .where(model.id == work_id, _ready(model))
            .values(status="running", token=token, lease_ends=_lease_end(store), attempts=model.attempts + 1)
            .returning(model.id)
        )
    return Lease(store, model, work_id, token) if claimed else None


def reap(store: Store, may: Callable[[], bool] = lambda: True) -> None:
    """Takes work back from workers that stopped renewing their leases. `may` is asked once the database answers."""
    with store.db.write() as session:
        rows = [
            row
            for model in KINDS.values()
            for row in session.scalars(
                select(model)
                .where(model.status == "running", model.lease_ends < now())
                .with_for_update(skip_locked=True)
            )
        ]
        if not may():
            return
        for row in rows:
            _retry(store, row, "its worker stopped answering")
    for row in rows:
        log.warning("The %s's worker stopped answering", row.kind, extra={f"{row.kind}_id": row.id})
        Lease(store, type(row), row.id, str(row.token)).tidy()


def take_unsent(
    store: Store, resend: Collection[str] = (), older_than: datetime | None = None
) -> list[tuple[str, str, str]]:
    """Marks ready work as sent, and returns each queue, kind and id, oldest first.

    Work that was sent long ago is taken too, if it belongs in one of the queues in `resend` and is old enough.
    """
    taken = []
    with store.db.write() as session:
        gpu = any(worker.gpu for worker in workers.alive(session, store.settings))
        for model in KINDS.values():
            due: ColumnElement[bool] = model.sent_at.is_(None)
            if resend:
                overdue = model.sent_at < now() - timedelta(seconds=store.settings.lease_seconds)
                due |= overdue & (model.created_at < (older_than or now()))
            for row in session.scalars(select(model).where(_ready(model), due).with_for_update(skip_locked=True)).all():
                queue = routing.queue_for(session, row, store.settings, gpu)
                if row.sent_at is None or queue in resend:
                    row.sent_at = now()
                    taken.append((row.created_at, (queue, model.kind, row.id)))
    return [message for _, message in sorted(taken)]


def beat_seconds(settings: Settings) -> float:
    """How often a lease is renewed, which is also how soon a worker learns of a cancellation."""
    return min(1, settings.lease_seconds / 4)


def _lease_end(store: Store) -> datetime:
    return now() + timedelta(seconds=store.settings.lease_seconds)


def _retry(store: Store, row: Work, cause: str) -> None:
    if row.attempts < store.settings.max_attempts:
        requeue(row)
    else:
        finish(row, "failed", f"The {row.kind} was tried {row.attempts} times. The last time, {cause}.")


def requeue(row: Work) -> None:
    row.status, row.sent_at, row.stage, row.progress, row.eta_seconds = "queued", None, None, 0, None
    row.error = row.finished_at = None
