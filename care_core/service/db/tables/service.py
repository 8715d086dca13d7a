"""The feature cache, and the service's own state."""

from datetime import datetime

from sqlalchemy import JSON
from sqlalchemy.orm import Mapped, mapped_column

from care_core.service.db.tables.base import Base, now


class Feature(Base):
    __tablename__ = "features"

    digest: Mapped[bytes] = mapped_column(primary_key=True)
    encoder: Mapped[bytes] = mapped_column(primary_key=True)
    vector: Mapped[bytes]


class Key(Base):
    __tablename__ = "keys"

    name: Mapped[str] = mapped_column(primary_key=True)
    owner: Mapped[str]
    digest: Mapped[bytes] = mapped_column(index=True)
    created_at: Mapped[datetime] = mapped_column(default=now)


class Worker(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str]
    gpu: Mapped[bool]
    seen_at: Mapped[datetime]


class Trash(Base):
    """What a deletion has yet to remove outside SQL. It outlasts a crash in between."""

    __tablename__ = "trash"

    id: Mapped[str] = mapped_column(primary_key=True)  # Of what was deleted.
    owner: Mapped[str]
    keys: Mapped[list[str]] = mapped_column(JSON)
    job_ids: Mapped[list[str]] = mapped_column(JSON)
    digests: Mapped[bytes]  # End to end.
    due: Mapped[datetime]
