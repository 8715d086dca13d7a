"""Images, items, classes and annotations apart. Results and decisions name classes by id, and a job's tables leave its
options.

The large tables are copied by SQL, through small ones that give each name its id.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

JOB_TABLES = ("verified", "groups", "predictions", "truth", "class_vectors")

DATASETS = sa.table("datasets", sa.column("id"), sa.column("parent_id"), sa.column("classes", sa.JSON))
JOBS = sa.table(
    "jobs",
    *map(sa.column, ("id", "dataset_id", "status")),
    *(sa.column(name, sa.JSON) for name in ("config", "class_map", "tables", "class_ids", "spot_check")),
)


def _required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def _parent(name: str, **options: Any) -> sa.Column[Any]:
    target = sa.ForeignKey(f"{name}s.id", ondelete="CASCADE")
    return sa.Column(f"{name}_id", sa.Text, target, nullable=False, primary_key=True, **options)


def _keys(*names: str) -> Iterator[sa.Column[Any]]:
    return (_required(name, sa.Integer, primary_key=True, autoincrement=False) for name in names)


def _insert(table: sa.Table, rows: list[dict[str, Any]]) -> None:
    if rows:
        op.get_bind().execute(table.insert(), rows)


def upgrade() -> None:
    rebuilt = ("images", "results", "decisions")
    for name in rebuilt:  # A copy has no index or constraint, whose name the new table could need.
        op.execute(f"CREATE TABLE old_{name} AS SELECT * FROM {name}")
        op.drop_table(name)
    op.add_column("steps", sa.Column("job_id", sa.Text))
    op.add_column("steps", sa.Column("undone_at", sa.DateTime(timezone=True)))
    op.create_index("ix_steps_number", "steps", ["dataset_id", "number"])
    op.add_column("steps", _required("spot_check", sa.Boolean, server_default=sa.false()))
    for column in (
        sa.Column("class_ids", sa.JSON),
        sa.Column("revision", sa.Integer),
        sa.Column("webhook_due", sa.DateTime(timezone=True), index=True),
        _required("tables", sa.JSON, server_default="{}"),
        _required("summary", sa.Text, server_default=""),
        *(_required(name, sa.Integer, server_default="0") for name in ("number", "webhook_calls")),
    ):
        op.add_column("jobs", column)
    for name, empty in (("documents", "[]"), ("change", "{}"), ("job_options", "{}")):
        op.add_column("datasets", _required(name, sa.JSON, server_default=empty))
    op.add_column("datasets", _required("keys_used", sa.Integer, server_default="0"))
    op.execute("UPDATE datasets SET keys_used = images")
    op.execute("""
        UPDATE jobs SET number = (
            SELECT count(*) FROM jobs AS other
            WHERE other.dataset_id = jobs.dataset_id AND other.created_at <= jobs.created_at
        )
    """)
    op.create_table(
        "claims",
        _parent("dataset"),
        _required("holder", sa.Text, primary_key=True),
        _required("positions", sa.JSON),
        _required("ends", sa.DateTime(timezone=True)),
    )
    _name_classes()
    _copy_items()
    _copy_results()
    _copy_decisions()
    _mark_answers()
    _split_options()
    for name in (*(f"old_{name}" for name in rebuilt), "job_classes", "decided_classes"):
        op.drop_table(name)
    for table, name in (("datasets", "classes"), ("jobs", "class_map"), ("jobs", "tuned")):
        op.drop_column(table, name)


def _members(names: list[str], class_map: Mapping[str, str]) -> dict[str, list[int]]:
    """The ids behind each of a job's classes. Composed and decomposed accents spell one name."""
    spellings = {unicodedata.normalize("NFC", name): name for name in (*class_map.values(), *names)}

    def spelled(name: str) -> str:
        return spellings.get(unicodedata.normalize("NFC", name), name)

    renamed, members = {spelled(old): spelled(new) for old, new in class_map.items()}, defaultdict(list)
    for number, name in enumerate(names):
        members[renamed.get(name, name)].append(number)
    return dict(members)


def _name_classes() -> None:
    """Fills `classes`, and two tables that last only for this migration."""
    classes = op.create_table(
        "classes", _parent("dataset"), *_keys("id"), _required("name", sa.Text), _required("splits", sa.JSON)
    )
    of_jobs, decided = (
        op.create_table(table, sa.Column("owner_id", sa.Text), sa.Column("name", sa.Text), sa.Column("ids", kind))
        for table, kind in (("job_classes", sa.Integer), ("decided_classes", sa.JSON))
    )
    connection, jobs, labels = op.get_bind(), defaultdict(list), defaultdict(list)
    for job in connection.execute(sa.select(JOBS.c.id, JOBS.c.dataset_id, JOBS.c.class_map)):
        jobs[job.dataset_id].append(job)
    used = "SELECT DISTINCT dataset_id, label FROM old_decisions WHERE label IS NOT NULL"
    for dataset_id, label in connection.execute(sa.text(used)):
        labels[dataset_id].append(label)
    parents = dict(connection.execute(sa.select(DATASETS.c.id, DATASETS.c.parent_id)).all())

    for dataset_id in parents:
        listed = connection.execute(sa.select(DATASETS.c.classes).where(DATASETS.c.id == dataset_id)).scalar_one()
        splits = {one["name"]: one["splits"] for one in listed}
        names = list(splits)
        op.execute(JOBS.update().where(JOBS.c.dataset_id == dataset_id).values(class_ids=list(range(len(names)))))
        for job in jobs[dataset_id]:
            members = _members(names, job.class_map).items()
            _insert(of_jobs, [{"owner_id": job.id, "name": name, "ids": ids[0]} for name, ids in members])

        # A decision for a merged class was stored under that name. If its job is gone, the name becomes a class.
        meanings, version = _members(names, {}), dataset_id
        while version in parents and labels[dataset_id]:
            for job in jobs[version]:
                meanings = _members(names, job.class_map) | meanings
            version = parents[version]
        for label in sorted(set(labels[dataset_id]) - meanings.keys()):
            meanings[label], splits[label] = [len(splits)], {}
        _insert(decided, [{"owner_id": dataset_id, "name": name, "ids": meanings[name]} for name in labels[dataset_id]])
        rows = enumerate(splits.items())
        _insert(
            classes, [{"dataset_id": dataset_id, "id": at, "name": name, "splits": own} for at, (name, own) in rows]
        )


def _copy_items() -> None:
    op.create_table(
        "images",
        _required("digest", sa.LargeBinary, primary_key=True),
        _parent("dataset", index=True),
        *(_required(name, sa.BigInteger) for name in ("offset", "size")),
    )
    op.create_table(
        "items",
        _parent("dataset"),
        *_keys("position"),
        *(_required(name, sa.Text) for name in ("file", "split")),
        _required("digest", sa.LargeBinary),
        _required("verified", sa.Boolean),
        _required("key", sa.Integer),
        sa.Index("ix_items_key", "dataset_id", "key"),
        sa.Column("group", sa.Text),
    )
    op.create_table(
        "annotations",
        _parent("dataset"),
        *_keys("position", "number"),
        _required("class_id", sa.Integer),
        sa.Column("annotator", sa.Text),
    )
    op.execute("""
        INSERT INTO images (digest, dataset_id, "offset", size)
        SELECT digest, dataset_id, max("offset"), max(size) FROM old_images GROUP BY digest, dataset_id
    """)
    columns = 'dataset_id, position, file, split, digest, verified, "group"'
    op.execute(f"INSERT INTO items ({columns}, key) SELECT {columns}, position FROM old_images")
    op.execute("""
        INSERT INTO annotations (dataset_id, position, number, class_id)
        SELECT i.dataset_id, i.position, 0, c.id
        FROM old_images i LEFT JOIN classes c ON c.dataset_id = i.dataset_id AND c.name = i.label
        WHERE i.label IS NOT NULL
    """)


def _copy_results() -> None:
    op.create_table(
        "results",
        _parent("job"),
        *_keys("position"),
        *(sa.Column(name, sa.Integer) for name in ("given_id", "label_id")),
        *(_required(name, sa.Integer) for name in ("suggested_id", "rank")),
        _required("confidence", sa.Double),
        _required("action", sa.Text),
        _required("why", sa.JSON),
        sa.Column("novelty", sa.Text),
    )
    op.execute("""
        INSERT INTO results (job_id, position, given_id, label_id, suggested_id, rank, confidence, action, why)
        SELECT r.job_id, r.position, a.class_id, l.ids, s.ids, r.rank, r.confidence, r.action,
               coalesce(r.why, '[[], []]')
        FROM old_results r JOIN jobs j ON j.id = r.job_id
        LEFT JOIN annotations a ON a.dataset_id = j.dataset_id AND a.position = r.position
        LEFT JOIN job_classes l ON l.owner_id = r.job_id AND l.name = r.label
        LEFT JOIN job_classes s ON s.owner_id = r.job_id AND s.name = r.suggested_label
    """)
    filtered = "given_id", "suggested_id", "action", "novelty"
    op.create_index("ix_results_rank", "results", ["job_id", "rank", "position", *filtered])


def _copy_decisions() -> None:
    op.create_table(
        "decisions",
        _parent("dataset"),
        *_keys("position", "number"),
        _required("live", sa.Boolean),
        *(_required(name, sa.Text) for name in ("verdict", "by")),
        _required("class_ids", sa.JSON),
        sa.Column("seen", sa.Text),
        _required("at", sa.DateTime(timezone=True)),
        sa.Index("ix_decisions_step", "dataset_id", "number"),
    )
    op.execute("""
        INSERT INTO decisions (dataset_id, position, number, live, verdict, "by", at, class_ids)
        SELECT d.dataset_id, d.position, d.number, d.live, d.verdict, d."by", d.at, coalesce(c.ids, '[]')
        FROM old_decisions d LEFT JOIN decided_classes c ON c.owner_id = d.dataset_id AND c.name = d.label
    """)


def _mark_answers() -> None:
    """Schema 2 did not say which steps answer a spot check. Those that decide on one image of a sample are taken to."""
    connection = op.get_bind()
    mark = sa.text("""
        UPDATE steps SET spot_check = true WHERE count = 1 AND id IN (
            SELECT s.id FROM steps s JOIN decisions d ON d.dataset_id = s.dataset_id AND d.number = s.number
            WHERE s.dataset_id = :dataset AND d.position IN :sample
        )
    """).bindparams(sa.bindparam("sample", expanding=True))
    for dataset_id, sample in connection.execute(sa.select(JOBS.c.dataset_id, JOBS.c.spot_check)).all():
        if sample:
            connection.execute(mark, {"dataset": dataset_id, "sample": sample})


def _split_options() -> None:
    connection = op.get_bind()
    for job_id in connection.scalars(sa.select(JOBS.c.id)).all():  # One at a time, since each can be large.
        config = connection.execute(sa.select(JOBS.c.config).where(JOBS.c.id == job_id)).scalar_one()
        tables = {name: config.pop(name) for name in JOB_TABLES if name in config}
        connection.execute(JOBS.update().where(JOBS.c.id == job_id).values(config=config, tables=tables))
