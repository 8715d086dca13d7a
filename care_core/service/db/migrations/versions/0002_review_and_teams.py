"""Label tables, versions, audits, decisions, predictions, uploads in parts, keys and workers."""

import uuid
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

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


def _work_for_job() -> list[sa.Column[Any]]:
    return [
        *_owned(),
        _required("status", sa.Text, index=True),
        _required("progress", sa.Double),
        _required("attempts", sa.Integer),
        _required("stored_bytes", sa.BigInteger),
        sa.Column("eta_seconds", sa.Double),
        *(sa.Column(name, sa.Text) for name in ("stage", "error", "token")),
        *(sa.Column(name, TIME) for name in ("finished_at", "sent_at", "lease_ends")),
        _parent("job", index=True),
    ]


def _add(table: str, kind: Any, default: Any, *names: str, index: bool = False) -> None:
    for name in names:
        op.add_column(table, sa.Column(name, kind, nullable=default is None, server_default=default, index=index))


def upgrade() -> None:
    _add_columns()
    _add_tables()
    _fill()


def _add_columns() -> None:
    for table in ("datasets", "jobs"):
        _add(table, sa.Text, "", "owner", index=True)
        _add(table, sa.BigInteger, "0", "stored_bytes")
    _add("datasets", sa.Text, None, "source", "request", "layout")
    _add("datasets", sa.Text, None, "parent_id", index=True)
    _add("datasets", sa.JSON, "{}", "options")
    _add("datasets", sa.JSON, "[]", "notes", "tables")
    _add("datasets", sa.Boolean, sa.false(), "batch")
    _add("datasets", sa.Integer, "1", "version")
    _add("datasets", sa.Integer, "0", "revision")
    _add("images", sa.Boolean, sa.false(), "verified")
    _add("images", sa.Text, None, "group")
    _add("jobs", sa.JSON, "{}", "class_map")
    _add("jobs", sa.JSON, "[]", "experts", "spot_check")
    _add("jobs", sa.Boolean, sa.false(), "tuned")
    _add("jobs", sa.Integer, "0", "shared_out")
    _add("results", sa.Text, None, "given")
    _add("results", sa.Integer, "0", "rank")
    _add("results", sa.JSON, None, "why")


def _add_tables() -> None:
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


def _fill() -> None:
    op.execute("UPDATE datasets SET layout = 'folders' WHERE images > 0")
    jobs = sa.table("jobs", sa.column("tuned", sa.Boolean), sa.column("config", sa.JSON))
    op.execute(jobs.update().where(jobs.c.config["tuning"].as_string() == "adaptformer").values(tuned=True))
    op.execute("""
        INSERT INTO packs (dataset_id, position, key, size)
        SELECT id, 0, 'datasets/' || id || '/' || token || '/images.pack',
               (SELECT max("offset" + size) FROM images WHERE dataset_id = datasets.id)
        FROM datasets WHERE status = 'succeeded'
    """)
    # These jobs stored no order of review, so the least confident rows come first.
    op.execute("""
        UPDATE results SET given = known.label, rank = known.place
        FROM (
            SELECT r.job_id, r.position, i.label,
                   row_number() OVER (PARTITION BY r.job_id ORDER BY r.confidence, r.position) - 1 AS place
            FROM results r JOIN jobs j ON j.id = r.job_id
            JOIN images i ON i.dataset_id = j.dataset_id AND i.position = r.position
        ) AS known
        WHERE results.job_id = known.job_id AND results.position = known.position
    """)
    covered = ["position", "given", "suggested_label", "action"] if op.get_bind().dialect.name == "sqlite" else []
    op.create_index("ix_results_rank", "results", ["job_id", "rank", *covered])

    unread = "SELECT id FROM datasets WHERE status IN ('queued', 'running') AND local_path IS NULL"
    adopt = sa.text("""
        INSERT INTO uploads (id, owner, created_at, name, received, parts, touched_at, dataset_id, is_table)
        SELECT :upload, '', created_at, name, 0, :parts, created_at, id, false FROM datasets WHERE id = :dataset
    """).bindparams(sa.bindparam("parts", type_=sa.JSON))
    connection = op.get_bind()
    for dataset in connection.scalars(sa.text(unread)).all():
        values = {"upload": uuid.uuid4().hex, "parts": [f"datasets/{dataset}/upload"], "dataset": dataset}
        connection.execute(adopt, values)
