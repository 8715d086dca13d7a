"""Connections, transactions and migrations, on SQLite or PostgreSQL."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, create_engine, event, func, insert, make_url, select
from sqlalchemy.exc import ArgumentError, OperationalError
from sqlalchemy.orm import Session

from care_core.errors import CareError, InputError
from care_core.service.models import Base

_ROWS_PER_INSERT = 5000
_MIGRATION_LOCK = 0xCA4E


class Database:
    def __init__(self, url: str) -> None:
        try:
            self._sqlite = make_url(url).get_backend_name() == "sqlite"
        except ArgumentError:
            raise InputError(
                "A database URL looks like postgresql://user:password@host/name or sqlite:///file."
            ) from None
        if self._sqlite:
            self.engine = create_engine(url, connect_args={"timeout": 60, "isolation_level": None}, max_overflow=-1)
            event.listen(self.engine, "connect", _prepare_sqlite)
            event.listen(self.engine, "begin", _begin_sqlite)
        else:
            self.engine = create_engine(url, pool_pre_ping=True)
        self._writer = self.engine.execution_options(writes=True)

    @contextmanager
    def read(self) -> Iterator[Session]:
        with Session(self.engine) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        with Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session

    def migrate(self) -> None:
        """Brings the schema up to date. Any number of processes may do so at once."""
        from alembic import command, util
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        try:
            with self._writer.connect() as connection:
                connection.detach()  # It is about to lose its foreign keys, so it must not return to the pool.
                if self._sqlite:
                    # Alembic alters a SQLite table by dropping it, which would cascade to its children's rows.
                    connection.connection.cursor().execute("PRAGMA foreign_keys=OFF")
                with connection.begin():
                    if not self._sqlite:
                        connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
                    config.attributes["connection"] = connection
                    command.upgrade(config, "head")
        except OperationalError as error:
            raise CareError(f"The database {self.engine.url} cannot be opened: {error.orig}") from None
        except util.CommandError as error:
            raise CareError(f"The database was written by a newer CARE ({error}). Upgrade CARE.") from None


def insert_all(session: Session, model: type[Base], rows: Iterable[Mapping[str, Any]], **shared: Any) -> None:
    """Inserts rows with `position` counting from 0, a page at a time."""
    numbered = ({**row, **shared, "position": position} for position, row in enumerate(rows))
    while page := list(islice(numbered, _ROWS_PER_INSERT)):
        session.connection().execute(insert(model), page)


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA foreign_keys=ON")


def _begin_sqlite(connection: Connection) -> None:
    # Under WAL, a transaction that reads and then writes fails at once on a race, whatever the busy timeout.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")
