"""People's decisions."""

from datetime import datetime

from sqlalchemy import JSON, Index
from sqlalchemy.orm import Mapped, mapped_column

from care_core.schemas.review import Verdict
from care_core.service.db.tables.base import Base, parent


class Step(Base):
    """One request's decisions. Undoing it marks it, and deletes nothing."""

    __tablename__ = "steps"
    __table_args__ = (Index("ix_steps_number", "dataset_id", "number"),)

    dataset_id: Mapped[str] = parent("datasets", primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int]
    request: Mapped[str]
    verdict: Mapped[Verdict]
    count: Mapped[int]
    by: Mapped[str]
    at: Mapped[datetime]
    job_id: Mapped[str | None]  # Whose suggestions its sender saw. Schema 2 did not record it.
    undone_at: Mapped[datetime | None]
    spot_check: Mapped[bool] = mapped_column(default=False)  # It answers a spot check.


class Decision(Base):
    """A person's verdict on an item."""

    __tablename__ = "decisions"
    __table_args__ = (Index("ix_decisions_step", "dataset_id", "number"),)

    dataset_id: Mapped[str] = parent("datasets", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)  # Its step's.
    live: Mapped[bool]  # False once it is undone, and while a later decision on the item stands.
    verdict: Mapped[Verdict]
    # Several where a merged class was chosen, and none for no label. With tags, all of them, and null for no label.
    class_ids: Mapped[list[int] | None] = mapped_column(JSON, nullable=False)
    seen: Mapped[str | None]  # The step whose decision its sender saw on the item, if any.
    by: Mapped[str]
    at: Mapped[datetime]


class Claim(Base):
    """The items that one reviewer has in view, and that others are not handed."""

    __tablename__ = "claims"

    dataset_id: Mapped[str] = parent("datasets", primary_key=True)
    holder: Mapped[str] = mapped_column(primary_key=True)
    positions: Mapped[list[int]] = mapped_column(JSON)
    ends: Mapped[datetime]
