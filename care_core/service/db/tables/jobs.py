"""Jobs, the work that follows from them, and their results."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, Index
from sqlalchemy.orm import Mapped, mapped_column

from care_core.schemas.resources import Action
from care_core.schemas.review import Novelty
from care_core.service.db.tables.base import Base, Work, parent


class Job(Work):
    __tablename__ = "jobs"
    kind = "job"

    dataset_id: Mapped[str] = parent("datasets", index=True)
    config: Mapped[dict[str, Any]] = mapped_column(JSON, deferred=True)
    tables: Mapped[dict[str, Any]] = mapped_column(JSON, default=dict, deferred=True)  # As in `JobTables`.
    number: Mapped[int] = mapped_column(default=1)  # Among its dataset's jobs.
    summary: Mapped[str] = mapped_column(default="")  # Of its options.
    class_ids: Mapped[list[int] | None] = mapped_column(JSON, deferred=True)  # Those in use when it ran.
    revision: Mapped[int | None]  # Of the decisions that it learnt from.
    webhook_due: Mapped[datetime | None] = mapped_column(index=True)  # The next call, once the job has ended.
    webhook_calls: Mapped[int] = mapped_column(default=0)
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

    job_id: Mapped[str] = parent("jobs", index=True)
    job_token: Mapped[str]
    compute: Mapped[str]  # Features from another device or precision would be of no use to the job.


class Prediction(Work):
    __tablename__ = "predictions"
    kind = "prediction"

    job_id: Mapped[str] = parent("jobs", index=True)
    dataset_id: Mapped[str] = parent("datasets", index=True)
    summary: Mapped[dict[str, Any] | None] = mapped_column(JSON)


class Conversion(Work):
    """A job's model as ONNX."""

    __tablename__ = "conversions"
    kind = "conversion"

    job_id: Mapped[str] = parent("jobs", index=True)


class Frequency(Base):
    __tablename__ = "frequencies"

    job_id: Mapped[str] = parent("jobs", primary_key=True)
    epoch: Mapped[int] = mapped_column(primary_key=True)
    counts: Mapped[list[int]] = mapped_column(JSON)


class Result(Base):
    """The method's own word on an item. A decision on it, even one that the job learnt from, is only laid over this."""

    __tablename__ = "results"
    # The grid is filtered in the index alone.
    __table_args__ = (
        Index("ix_results_rank", "job_id", "rank", "position", "given_id", "suggested_id", "action", "novelty"),
    )

    job_id: Mapped[str] = parent("jobs", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)  # The item's.
    given_id: Mapped[int | None]  # The commonest class among the item's annotations.
    label_id: Mapped[int | None]  # Here and below, a merged class has the id of its first member.
    suggested_id: Mapped[int | None]  # None where the job had no classes.
    confidence: Mapped[float]
    action: Mapped[Action]
    rank: Mapped[int]  # In the order of review.
    # Each expert's class, the neighbours' positions, and then pairs of a further likely class and its probability.
    why: Mapped[list[list[Any]]] = mapped_column(JSON)
    novelty: Mapped[Novelty | None]
    # In a dataset of tags, in place of the three classes above. They are written as `Item.tags` is.
    given_tags: Mapped[str | None]
    label_tags: Mapped[str | None]
    suggested_tags: Mapped[str | None]


class TagResult(Base):
    """A tag that an image was given, or is suggested. The grid finds a tag's images by it."""

    __tablename__ = "tag_results"

    job_id: Mapped[str] = parent("jobs", primary_key=True)
    class_id: Mapped[int] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    given: Mapped[bool]
    suggested: Mapped[bool]


class Finding(Base):
    __tablename__ = "findings"

    job_id: Mapped[str] = parent("jobs", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str] = mapped_column(primary_key=True)
    score: Mapped[float]
    related: Mapped[int | None]
