"""The tables of release 0.2.0, which is the first that can be upgraded."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = None

TIME = sa.DateTime(timezone=True)


def _required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def _key(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return _required(name, kind, primary_key=True, **options)


def _parent(name: str, nullable: bool = False, **options: Any) -> sa.Column[Any]:
    target = sa.ForeignKey(f"{name}s.id", ondelete="CASCADE")
    return sa.Column(f"{name}_id", sa.Text, target, nullable=nullable, **options)


def _row_of(name: str) -> list[sa.Column[Any]]:
    return [_parent(name, primary_key=True), _key("position", sa.Integer)]


def _owned() -> list[sa.Column[Any]]:
    return [_key("id", sa.Text), _required("owner", sa.Text, index=True), _required("created_at", TIME)]


def _work() -> list[sa.Column[Any]]:
    return [
        *_owned(),
        _required("status", sa.Text, index=True),
        _required("progress", sa.Double),
        _required("attempts", sa.Integer),
        _required("stored_bytes", sa.BigInteger),
        sa.Column("eta_seconds", sa.Double),
        *(sa.Column(name, sa.Text) for name in ("stage", "error", "token")),
        *(sa.Column(name, TIME) for name in ("finished_at", "sent_at", "lease_ends")),
    ]


def _work_for_job() -> list[sa.Column[Any]]:
    return [*_work(), _parent("job", index=True)]


def upgrade() -> None:
    _datasets_and_jobs()
    _other_tables()


def _datasets_and_jobs() -> None:
    op.create_table(
        "datasets",
        *_work(),
        *(_required(name, sa.Text) for name in ("name", "root")),
        *(sa.Column(name, sa.Text) for name in ("local_path", "source", "request", "layout")),
        sa.Column("parent_id", sa.Text, index=True),
        *(_required(name, sa.Integer) for name in ("images", "version", "revision")),
        *(_required(name, sa.JSON) for name in ("classes", "options", "notes", "tables")),
        _required("batch", sa.Boolean),
    )
    op.create_table(
        "images",
        *_row_of("dataset"),
        *(_required(name, sa.Text) for name in ("file", "split")),
        *(sa.Column(name, sa.Text) for name in ("label", "group")),
        _required("digest", sa.LargeBinary, index=True),
        *(_required(name, sa.BigInteger) for name in ("offset", "size")),
        _required("verified", sa.Boolean),
    )
    op.create_table("skips", *_row_of("dataset"), _required("file", sa.Text), _required("reason", sa.Text))
    op.create_table(
        "jobs",
        *_work(),
        _parent("dataset", index=True),
        *(_required(name, sa.JSON) for name in ("config", "class_map", "experts", "spot_check")),
        sa.Column("report", sa.JSON),
        _required("tuned", sa.Boolean),
        _required("shared_out", sa.Integer),
    )
    op.create_table(
        "frequencies", _parent("job", primary_key=True), _key("epoch", sa.Integer), _required("counts", sa.JSON)
    )
    covered = ["position", "given", "suggested_label", "action"] if op.get_bind().dialect.name == "sqlite" else []
    op.create_table(
        "results",
        *_row_of("job"),
        *(sa.Column(name, sa.Text) for name in ("given", "label")),
        *(_required(name, sa.Text) for name in ("suggested_label", "action")),
        _required("confidence", sa.Double),
        _required("rank", sa.Integer),
        sa.Column("why", sa.JSON),
        sa.Index("ix_results_rank", "job_id", "rank", *covered),
    )
    op.create_table(
        "features", _key("digest", sa.LargeBinary), _key("encoder", sa.LargeBinary), _required("vector", sa.LargeBinary)
    )


def _other_tables() -> None:
    def decided() -> list[sa.Column[Any]]:
        return [_required("verdict", sa.Text), _required("by", sa.Text), _required("at", TIME)]

    op.create_table(
        "uploads",
        *_owned(),
        _required("name", sa.Text),
        sa.Column("length", sa.BigInteger),
        _required("received", sa.BigInteger),
        _required("parts", sa.JSON),
        _required("touched_at", TIME),
        _parent("dataset", nullable=True, index=True),
        _required("is_table", sa.Boolean),
    )
    op.create_table(
        "packs", *_row_of("dataset"), _required("key", sa.Text, index=True), _required("size", sa.BigInteger)
    )
    op.create_table(
        "mismatches",
        *_row_of("dataset"),
        _required("file", sa.Text),
        _required("reason", sa.Text),
        sa.Column("table", sa.Text),
        sa.Column("row", sa.Integer),
    )
    op.create_table("prompts", _parent("dataset", primary_key=True), _key("digest", sa.LargeBinary, index=True))
    op.create_table(
        "steps",
        _parent("dataset", primary_key=True),
        _key("id", sa.Text),
        _required("number", sa.Integer),
        _required("request", sa.Text),
        _required("count", sa.Integer),
        *decided(),
    )
    op.create_table(
        "decisions",
        *_row_of("dataset"),
        _key("number", sa.Integer),
        _required("live", sa.Boolean),
        sa.Column("label", sa.Text),
        *decided(),
        sa.Index("ix_decisions_step", "dataset_id", "number"),
    )
    op.create_table("assists", *_work_for_job(), _required("job_token", sa.Text), _required("compute", sa.Text))
    op.create_table("predictions", *_work_for_job(), _parent("dataset", index=True), sa.Column("summary", sa.JSON))
    op.create_table("conversions", *_work_for_job())
    op.create_table(
        "findings",
        *_row_of("job"),
        _key("kind", sa.Text),
        _required("score", sa.Double),
        sa.Column("related", sa.Integer),
    )
    op.create_table(
        "keys",
        _key("name", sa.Text),
        _required("owner", sa.Text),
        _required("digest", sa.LargeBinary, index=True),
        _required("created_at", TIME),
    )
    op.create_table(
        "workers",
        _key("id", sa.Text),
        _required("host", sa.Text),
        _required("gpu", sa.Boolean),
        _required("seen_at", TIME),
    )
    op.create_table(
        "trash",
        _key("id", sa.Text),
        _required("owner", sa.Text),
        _required("keys", sa.JSON),
        _required("job_ids", sa.JSON),
        _required("digests", sa.LargeBinary),
        _required("due", TIME),
    )
