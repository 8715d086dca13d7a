"""The SQL tables. A change here needs a migration in `migrations/versions`."""

import uuid
from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import JSON, BigInteger, DateTime, Dialect, Double, ForeignKey, Index, MetaData, Text, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from care_core.schemas.resources import Action, Split, Status
from care_core.schemas.review import Verdict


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
        Verdict: Text,
    }


def _parent(table: str, **options: Any) -> Mapped[Any]:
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


class Dataset(Work):
    """One version of a dataset: its items and their annotations at one time."""

    __tablename__ = "datasets"
    kind = "dataset"

    name: Mapped[str]
    local_path: Mapped[str | None]  # Set by `care clean` alone, which reads in place.
    source: Mapped[str | None]  # A server folder or S3 prefix. With neither, there is an upload.
    options: Mapped[dict[str, Any]] = mapped_column(JSON, default=dict, deferred=True)
    request: Mapped[str | None]  # A hash of the form that made it, to tell a repeated request from another.
    batch: Mapped[bool] = mapped_column(default=False)  # The images of a prediction, which are never listed.
    parent_id: Mapped[str | None] = mapped_column(index=True)
    version: Mapped[int] = mapped_column(default=1)
    revision: Mapped[int] = mapped_column(default=0)  # Counts the changes to its decisions.
    layout: Mapped[str | None]
    root: Mapped[str] = mapped_column(default="")
    images: Mapped[int] = mapped_column(default=0)  # The number of its items.
    notes: Mapped[list[str]] = mapped_column(JSON, default=list, deferred=True)
    tables: Mapped[list[dict[str, Any]]] = mapped_column(JSON, default=list, deferred=True)


class Upload(Owned):
    """A file as it arrives, in parts. It goes once its dataset has been read."""

    __tablename__ = "uploads"
    kind = "upload"

    name: Mapped[str]
    length: Mapped[int | None] = mapped_column(BigInteger)  # Unknown for a form's file.
    received: Mapped[int] = mapped_column(BigInteger, default=0)
    parts: Mapped[list[str]] = mapped_column(JSON, default=list)
    touched_at: Mapped[datetime] = mapped_column(default=now)
    dataset_id: Mapped[str | None] = _parent("datasets", index=True)
    is_table: Mapped[bool] = mapped_column(default=False)


class Pack(Base):
    """A blob of images, end to end. Offsets count through a dataset's packs, which its versions share."""

    __tablename__ = "packs"

    dataset_id: Mapped[str] = _parent("datasets", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(index=True)
    size: Mapped[int] = mapped_column(BigInteger)


class Image(Base):
    """Stored bytes, found by their content. Several items may show one image."""

    __tablename__ = "images"

    digest: Mapped[bytes] = mapped_column(primary_key=True)
    dataset_id: Mapped[str] = _parent("datasets", primary_key=True, index=True)
    offset: Mapped[int] = mapped_column(BigInteger)  # In the packs, or -1 for a file that is read in place.
    size: Mapped[int] = mapped_column(BigInteger)


class Item(Base):
    """What gets a label."""

    __tablename__ = "items"

    dataset_id: Mapped[str] = _parent("datasets", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    file: Mapped[str]
    split: Mapped[Split]
    digest: Mapped[bytes]  # Its image's.
    verified: Mapped[bool] = mapped_column(default=False)
    group: Mapped[str | None]


class DatasetClass(Base):
    """Every other table names a class by its id. A job's merges and renames are a view: see `ClassMap`."""

    __tablename__ = "classes"

    dataset_id: Mapped[str] = _parent("datasets", primary_key=True)
    id: Mapped[int] = mapped_column(primary_key=True)  # From 0, with no gaps.
    name: Mapped[str]
    splits: Mapped[dict[Split, int]] = mapped_column(JSON)  # The items in each that were given this class.


class Annotation(Base):
    """A label that came with the dataset. An item has none, one or many."""

    __tablename__ = "annotations"

    dataset_id: Mapped[str] = _parent("datasets", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)  # The item's.
    number: Mapped[int] = mapped_column(primary_key=True, default=0)  # Among the item's.
    class_id: Mapped[int]
    annotator: Mapped[str | None]


class Skip(Base):
    __tablename__ = "skips"

    dataset_id: Mapped[str] = _parent("datasets", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    file: Mapped[str]
    reason: Mapped[str]


class Mismatch(Base):
    __tablename__ = "mismatches"

    dataset_id: Mapped[str] = _parent("datasets", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    file: Mapped[str]
    reason: Mapped[str]
    table: Mapped[str | None]
    row: Mapped[int | None]


class Prompt(Base):
    """Ties a cached text feature to a dataset, so that it goes with the dataset."""

    __tablename__ = "prompts"

    dataset_id: Mapped[str] = _parent("datasets", primary_key=True)
    digest: Mapped[bytes] = mapped_column(primary_key=True, index=True)


class Step(Base):
    """One request's decisions. Undoing it marks it, and deletes nothing."""

    __tablename__ = "steps"
    __table_args__ = (Index("ix_steps_number", "dataset_id", "number"),)

    dataset_id: Mapped[str] = _parent("datasets", primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int]
    request: Mapped[str]
    verdict: Mapped[Verdict]
    count: Mapped[int]
    by: Mapped[str]
    at: Mapped[datetime]
    job_id: Mapped[str | None]  # Whose suggestions its sender saw. Schema 2 did not record it.
    undone_at: Mapped[datetime | None]


class Decision(Base):
    """A person's verdict on an item."""

    __tablename__ = "decisions"
    __table_args__ = (Index("ix_decisions_step", "dataset_id", "number"),)

    dataset_id: Mapped[str] = _parent("datasets", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)  # Its step's.
    live: Mapped[bool]  # False once it is undone, and while a later decision on the item stands.
    verdict: Mapped[Verdict]
    class_ids: Mapped[list[int]] = mapped_column(JSON)  # Several where a merged class was chosen; none for no label.
    seen: Mapped[str | None]  # The step whose decision its sender saw on the item, if any.
    by: Mapped[str]
    at: Mapped[datetime]


class Job(Work):
    __tablename__ = "jobs"
    kind = "job"

    dataset_id: Mapped[str] = _parent("datasets", index=True)
    config: Mapped[dict[str, Any]] = mapped_column(JSON, deferred=True)
    tables: Mapped[dict[str, Any]] = mapped_column(JSON, default=dict, deferred=True)  # As in `JobTables`.
    known_classes: Mapped[int | None]  # How many the dataset had when the job ran.
    shared_out: Mapped[int] = mapped_column(default=0)  # Images that some worker has taken on to embed.
    report: Mapped[dict[str, Any] | None] = mapped_column(JSON, deferred=True)
    experts: Mapped[list[str]] = mapped_column(JSON, default=list, deferred=True)
    spot_check: Mapped[list[int]] = mapped_column(JSON, default=list, deferred=True)

    @property
    def adapter_key(self) -> str:
        return self.blob_key(self.id, self.token, "adapter.safetensors")

    @property
    def probabilities_key(self) -> str:
        """[N, C] little-endian float32."""
        return self.blob_key(self.id, self.token, "probabilities")


class Assist(Work):
    """Another worker's part in embedding a job's images."""

    __tablename__ = "assists"
    kind = "assist"

    job_id: Mapped[str] = _parent("jobs", index=True)
    job_token: Mapped[str]
    compute: Mapped[str]  # Features from another device or precision would be of no use to the job.


class Prediction(Work):
    __tablename__ = "predictions"
    kind = "prediction"

    job_id: Mapped[str] = _parent("jobs", index=True)
    dataset_id: Mapped[str] = _parent("datasets", index=True)
    summary: Mapped[dict[str, Any] | None] = mapped_column(JSON)


class Conversion(Work):
    """A job's model as ONNX."""

    __tablename__ = "conversions"
    kind = "conversion"

    job_id: Mapped[str] = _parent("jobs", index=True)


class Frequency(Base):
    __tablename__ = "frequencies"

    job_id: Mapped[str] = _parent("jobs", primary_key=True)
    epoch: Mapped[int] = mapped_column(primary_key=True)
    counts: Mapped[list[int]] = mapped_column(JSON)


class Result(Base):
    __tablename__ = "results"
    # The grid is filtered in the index alone.
    __table_args__ = (Index("ix_results_rank", "job_id", "rank", "position", "given_id", "suggested_id", "action"),)

    job_id: Mapped[str] = _parent("jobs", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)  # The item's.
    given_id: Mapped[int | None]  # The commonest class among the item's annotations.
    label_id: Mapped[int | None]  # Here and below, a merged class has the id of its first member.
    suggested_id: Mapped[int]
    confidence: Mapped[float]
    action: Mapped[Action]
    rank: Mapped[int]  # In the order of review.
    why: Mapped[list[list[int]]] = mapped_column(JSON)  # Each expert's class, then the neighbours' positions.


class Finding(Base):
    __tablename__ = "findings"

    job_id: Mapped[str] = _parent("jobs", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str] = mapped_column(primary_key=True)
    score: Mapped[float]
    related: Mapped[int | None]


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


KINDS: dict[str, type[Work]] = {model.kind: model for model in (Dataset, Job, Assist, Prediction, Conversion)}
