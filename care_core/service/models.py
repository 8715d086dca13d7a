"""The SQL tables. A change here needs a migration in `migrations/versions`."""

import uuid
from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import JSON, BigInteger, DateTime, Dialect, Double, ForeignKey, MetaData, Text, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from care_core.schemas.resources import Action, Split, Status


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
        Action: Text,
    }


class Work(Base):
    """What a worker does under a lease. `work.py` holds every change of state."""

    __abstract__ = True
    kind: ClassVar[str]

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    status: Mapped[Status] = mapped_column(default="queued", index=True)
    stage: Mapped[str | None]
    progress: Mapped[float] = mapped_column(default=0)
    eta_seconds: Mapped[float | None]
    error: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    finished_at: Mapped[datetime | None]
    sent_at: Mapped[datetime | None]
    attempts: Mapped[int] = mapped_column(default=0)
    token: Mapped[str | None]  # Of the latest claim. It also names the folder of that attempt's blobs.
    lease_ends: Mapped[datetime | None]

    @classmethod
    def blob_key(cls, work_id: str, *below: str | None) -> str:
        return "/".join([cls.__tablename__, work_id, *map(str, below)])


class Dataset(Work):
    __tablename__ = "datasets"
    kind = "dataset"

    name: Mapped[str]
    local_path: Mapped[str | None]  # Set by `care clean` alone, which reads in place. Otherwise there is an upload.
    root: Mapped[str] = mapped_column(default="")
    images: Mapped[int] = mapped_column(default=0)
    classes: Mapped[list[dict[str, Any]]] = mapped_column(JSON, default=list, deferred=True)

    @property
    def upload_key(self) -> str:
        return self.blob_key(self.id, "upload")

    @property
    def pack_key(self) -> str:
        return self.blob_key(self.id, self.token, "images.pack")


class Image(Base):
    __tablename__ = "images"

    dataset_id: Mapped[str] = mapped_column(ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    file: Mapped[str]
    split: Mapped[Split]
    label: Mapped[str | None]
    digest: Mapped[bytes] = mapped_column(index=True)
    offset: Mapped[int] = mapped_column(BigInteger)
    size: Mapped[int] = mapped_column(BigInteger)


class Skip(Base):
    __tablename__ = "skips"

    dataset_id: Mapped[str] = mapped_column(ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    file: Mapped[str]
    reason: Mapped[str]


class Job(Work):
    __tablename__ = "jobs"
    kind = "job"

    dataset_id: Mapped[str] = mapped_column(ForeignKey("datasets.id", ondelete="CASCADE"), index=True)
    config: Mapped[dict[str, Any]] = mapped_column(JSON, deferred=True)
    report: Mapped[dict[str, Any] | None] = mapped_column(JSON, deferred=True)

    @property
    def adapter_key(self) -> str:
        return self.blob_key(self.id, self.token, "adapter.safetensors")


class Frequency(Base):
    __tablename__ = "frequencies"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    epoch: Mapped[int] = mapped_column(primary_key=True)
    counts: Mapped[list[int]] = mapped_column(JSON)


class Result(Base):
    __tablename__ = "results"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)  # The image's.
    label: Mapped[str | None]
    suggested_label: Mapped[str]
    confidence: Mapped[float]
    action: Mapped[Action]


class Feature(Base):
    __tablename__ = "features"

    digest: Mapped[bytes] = mapped_column(primary_key=True)
    encoder: Mapped[bytes] = mapped_column(primary_key=True)
    vector: Mapped[bytes]


KINDS: dict[str, type[Work]] = {model.kind: model for model in (Dataset, Job)}
