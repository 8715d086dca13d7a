"""What all tables share."""

import uuid
from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import BigInteger, DateTime, Dialect, Double, ForeignKey, MetaData, Text, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from care_core.schemas.resources import Action, Split, Status, Task
from care_core.schemas.review import Novelty, Verdict


def new_id() -> str:
    return uuid.uuid4().hex


def now() -> datetime:
    return datetime.now(UTC)


class UtcTime(TypeDecorator[datetime]):
    """SQLite forgets time zones."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: Text,
        float: Double,
        datetime: UtcTime,
        Status: Text,
        Split: Text,
        Task: Text,
        Action: Text,
        Verdict: Text,
        Novelty: Text,
    }


def parent(table: str, **options: Any) -> Mapped[Any]:
    return mapped_column(ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


class Owned(Base):
    """What only its owner's keys can see. The owner "" is whoever comes over loopback with no key."""

    __abstract__ = True
    kind: ClassVar[str]

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    owner: Mapped[str] = mapped_column(default="", index=True)
    created_at: Mapped[datetime] = mapped_column(default=now)

    @classmethod
    def blob_key(cls, row_id: str, *below: str | None) -> str:
        return "/".join([cls.__tablename__, row_id, *map(str, below)])


class Work(Owned):
    """What a worker does under a lease. `work.py` holds every change of state."""

    __abstract__ = True

    status: Mapped[Status] = mapped_column(default="queued", index=True)
    stage: Mapped[str | None]
    progress: Mapped[float] = mapped_column(default=0)
    eta_seconds: Mapped[float | None]
    error: Mapped[str | None]
    finished_at: Mapped[datetime | None]
    sent_at: Mapped[datetime | None]
    attempts: Mapped[int] = mapped_column(default=0)
    token: Mapped[str | None]  # Of the latest claim. It also names the folder of that attempt's blobs.
    lease_ends: Mapped[datetime | None]
    stored_bytes: Mapped[int] = mapped_column(BigInteger, default=0)  # Of its options and results, for the quota.
