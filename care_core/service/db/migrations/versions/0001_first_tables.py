"""Datasets, jobs, their results and the feature cache."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def _parent(name: str, table: str, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, sa.Text, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False, **options)


def _work() -> list[sa.Column[Any]]:
    time = sa.DateTime(timezone=True)
    return [
        _required("id", sa.Text, primary_key=True),
        _required("status", sa.Text, index=True),
        sa.Column("stage", sa.Text),
        _required("progress", sa.Double),
        sa.Column("eta_seconds", sa.Double),
        sa.Column("error", sa.Text),
        _required("created_at", time),
        sa.Column("finished_at", time),
        sa.Column("sent_at", time),
        _required("attempts", sa.Integer),
        sa.Column("token", sa.Text),
        sa.Column("lease_ends", time),
    ]


def upgrade() -> None:
    op.create_table(
        "datasets",
        *_work(),
        _required("name", sa.Text),
        sa.Column("local_path", sa.Text),
        _required("root", sa.Text),
        _required("images", sa.Integer),
        _required("classes", sa.JSON),
    )
    op.create_table(
        "images",
        _parent("dataset_id", "datasets", primary_key=True),
        _required("position", sa.Integer, primary_key=True),
        _required("file", sa.Text),
        _required("split", sa.Text),
        sa.Column("label", sa.Text),
        _required("digest", sa.LargeBinary, index=True),
        _required("offset", sa.BigInteger),
        _required("size", sa.BigInteger),
    )
    op.create_table(
        "skips",
        _parent("dataset_id", "datasets", primary_key=True),
        _required("position", sa.Integer, primary_key=True),
        _required("file", sa.Text),
        _required("reason", sa.Text),
    )
    op.create_table(
        "jobs",
        *_work(),
        _parent("dataset_id", "datasets", index=True),
        _required("config", sa.JSON),
        sa.Column("report", sa.JSON),
    )
    op.create_table(
        "frequencies",
        _parent("job_id", "jobs", primary_key=True),
        _required("epoch", sa.Integer, primary_key=True),
        _required("counts", sa.JSON),
    )
    op.create_table(
        "results",
        _parent("job_id", "jobs", primary_key=True),
        _required("position", sa.Integer, primary_key=True),
        sa.Column("label", sa.Text),
        _required("suggested_label", sa.Text),
        _required("confidence", sa.Double),
        _required("action", sa.Text),
    )
    op.create_table(
        "features",
        _required("digest", sa.LargeBinary, primary_key=True),
        _required("encoder", sa.LargeBinary, primary_key=True),
        _required("vector", sa.LargeBinary),
    )
