"""The workers that are alive, which routing, sharing out and the health checks ask about."""

import socket
from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from care_core.service.db.tables import Worker, now
from care_core.service.settings import Settings
from care_core.service.storage.store import Store


def announce(store: Store, worker_id: str, gpu: bool) -> None:
    with store.db.write() as session:
        session.merge(Worker(id=worker_id, host=socket.gethostname(), gpu=gpu, seen_at=now()))


def leave(store: Store, worker_id: str) -> None:
    """Also forgets the workers that died."""
    with store.db.write() as session:
        session.execute(delete(Worker).where((Worker.id == worker_id) | (Worker.seen_at < _since(store.settings))))


def alive(session: Session, settings: Settings) -> Sequence[Worker]:
    return session.scalars(select(Worker).where(Worker.seen_at >= _since(settings))).all()


def _since(settings: Settings) -> datetime:
    return now() - timedelta(seconds=settings.lease_seconds)
