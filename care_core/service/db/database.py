"""Connections, transactions and migrations, on SQLite or PostgreSQL."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from functools import cache, partial
from itertools import batched
from pathlib import Path
from typing import Any, Self

from sqlalchemy import Connection, Engine, create_engine, event, func, insert, inspect, literal, make_url, select, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, OperationalError
from sqlalchemy.orm import Session

from care_core.errors import CareError, InputError
from care_core.service.db import backup
from care_core.service.db.tables import Base, Owned

MIGRATIONS = Path(__file__).with_name("migrations")

_ROWS_PER_INSERT = 5000
_VALUES_PER_QUERY = 900
_MIGRATION_LOCK = 0xCA4E
_KEEPALIVES = {"idle": 15, "interval": 5, "count": 3}


class Database:
    def __init__(self, url: str) -> None:
        self.owner: str | None = None  # With none, it sees every owner's rows.
        backend = None
        with suppress(ArgumentError, ValueError):
            backend = make_url(url).get_backend_name()
        if backend not in ("sqlite", "postgresql"):
            raise InputError("A database URL looks like postgresql://user:password@host/name or sqlite:///file.")
        self._sqlite = backend == "sqlite"
        create = partial(create_engine, url, hide_parameters=True)  # Errors are logged, and users' data is not.
        if self._sqlite:
            self.engine = create(connect_args={"timeout": 60, "isolation_level": None}, pool_size=20, max_overflow=-1)
            event.listen(self.engine, "connect", _prepare_sqlite)
            event.listen(self.engine, "begin", _begin_sqlite)
        else:
            patience = {"connect_timeout": 10} | {f"keepalives_{name}": value for name, value in _KEEPALIVES.items()}
            pool = {"pool_pre_ping": True, "pool_use_lifo": True, "pool_size": 10}
            # Each read sees the latest commit with or without a transaction, which would cost two round trips.
            self.engine = create(connect_args=patience, isolation_level="AUTOCOMMIT", **pool)
            event.listen(self.engine, "connect", _prepare_postgresql)
        writing: dict[str, Any] = {"writes": True} if self._sqlite else {"isolation_level": "READ COMMITTED"}
        self._writer = self.engine.execution_options(**writing)

    def owned_by(self, owner: str) -> Self:
        scoped = copy(self)
        scoped.owner = owner
        return scoped

    @contextmanager
    def read(self) -> Iterator[Session]:
        with Session(self.engine, info={"owner": self.owner}) as session:
            yield session

    @contextmanager
    def snapshot(self) -> Iterator[Session]:
        """Like `read`, but every query sees the same moment. On SQLite, any transaction does."""
        engine = self.engine if self._sqlite else self.engine.execution_options(isolation_level="REPEATABLE READ")
        with Session(engine, info={"owner": self.owner}) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        with Session(self._writer, expire_on_commit=False, info={"owner": self.owner}) as session, session.begin():
            yield session

    def migrate(self, revision: str = "head") -> None:
        """Brings the schema up to date, after copying a SQLite file. Any number of processes may do so at once."""
        from alembic import command, util
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        try:
            with self._opened(self._writer) as connection:
                connection.detach()  # It is about to lose its foreign keys, so it must not return to the pool.
                if self._sqlite:
                    # Alembic alters a SQLite table by dropping it, which would cascade to its children's rows.
                    connection.connection.cursor().execute("PRAGMA foreign_keys=OFF")
                with connection.begin():
                    if not self._sqlite:
                        connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
                    elif (found := _revision(connection)) and found < _latest_revision():
                        backup.copy_database(Path(str(self.engine.url.database)), found)
                    config.attributes["connection"] = connection
                    command.upgrade(config, revision)
        except util.CommandError as error:
            raise CareError(f"The database was written by a newer CARE ({error}). Upgrade CARE.") from None

    def compact(self) -> None:
        """Gives the space of deleted rows back to the disk. PostgreSQL's own vacuuming sees to that there."""
        if self._sqlite:
            with self._opened(self.engine) as connection:
                for statement in ("VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"):  # Outside any transaction.
                    connection.connection.cursor().execute(statement)

    def check(self) -> None:
        """Raises unless the database answers, and its tables are this release's."""
        with self._opened(self.engine) as connection:
            found = _revision(connection)
        if found != (wanted := _latest_revision()):
            fix = "Upgrade CARE." if (found or "") > wanted else "Run `care migrate`."
            raise CareError(f"The tables are at revision {found or 'none'}, and this release needs {wanted}. {fix}")

    @contextmanager
    def _opened(self, engine: Engine) -> Iterator[Connection]:
        try:
            with engine.connect() as connection:
                yield connection
        except OperationalError as error:
            fix = "Check its folder and disk" if self._sqlite else "Start its server"
            cause = str(error.orig).partition("\n")[0]
            raise CareError(f"{engine.url} cannot be opened: {cause}. {fix}, or mend CARE_DATABASE_URL.") from None


def _revision(connection: Connection) -> str | None:
    made = inspect(connection).has_table("alembic_version")
    return connection.scalar(text("SELECT version_num FROM alembic_version")) if made else None


@cache
def _latest_revision() -> str:
    from alembic.script import ScriptDirectory

    return str(ScriptDirectory(MIGRATIONS).get_current_head())


@event.listens_for(Session, "transient_to_pending")
def _set_owner(session: Session, row: object) -> None:
    if isinstance(row, Owned) and session.info.get("owner"):
        row.owner = session.info["owner"]


def in_parts[Value](values: Sequence[Value]) -> Iterator[Sequence[Value]]:
    """Parts that each fit in an IN clause."""
    return batched(values, _VALUES_PER_QUERY, strict=False)


def insert_new(session: Session, model: type[Base], rows: Iterable[Mapping[str, Any]]) -> None:
    """Inserts the rows whose keys are not there yet."""
    dialect = sqlite if session.get_bind().dialect.name == "sqlite" else postgresql
    for page in batched(rows, _ROWS_PER_INSERT, strict=False):
        session.connection().execute(dialect.insert(model).on_conflict_do_nothing(), page)


def copy_rows(session: Session, model: type[Base], source_id: str, target_id: str) -> None:
    """Gives one dataset a copy of another's rows."""
    table = Base.metadata.tables[model.__tablename__]
    columns = [literal(target_id) if column is table.c.dataset_id else column for column in table.c]
    session.execute(insert(table).from_select(list(table.c), select(*columns).where(table.c.dataset_id == source_id)))


def insert_all(session: Session, model: type[Base], rows: Iterable[Mapping[str, Any]], **shared: Any) -> None:
    """Inserts a page at a time. Rows without a `position` are numbered from 0."""
    numbered = ({"position": position, **row, **shared} for position, row in enumerate(rows))
    for page in batched(numbered, _ROWS_PER_INSERT, strict=False):
        session.connection().execute(insert(model), page)


def _prepare_postgresql(connection: Any, _record: object) -> None:
    """A machine that loses power would otherwise keep its row locks, and so its job, for two hours."""
    connection.execute("; ".join(f"SET tcp_keepalives_{name} = {value}" for name, value in _KEEPALIVES.items()))
    connection.commit()


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA foreign_keys=ON")


def _begin_sqlite(connection: Connection) -> None:
    # Under WAL, a transaction that reads and then writes fails at once on a race, whatever the busy timeout.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")
