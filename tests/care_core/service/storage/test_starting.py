"""The first start on a new folder or after an upgrade, and the queue's own file."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from care_core.errors import CareError
from care_core.service.queue import routing
from care_core.service.queue.broker import TASK, Queue
from care_core.service.settings import Settings
from care_core.service.storage.store import Store
from worker.runtime.tasks import Tasks

# Prepares each folder that it is told, as `care serve` does.
STARTER = """
import sys
from care_core.cli.service.worker import prepare
from care_core.service.settings import Settings
for line in sys.stdin:
    prepare(Settings(data_dir=line.strip()))
    print("ready", flush=True)
"""


def column(path, query):
    with closing(sqlite3.connect(path)) as connection:
        return [value for (value,) in connection.execute(query)]


def test_processes_that_start_together_on_a_new_folder(tmp_path):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", STARTER]
    with subprocess.Popen(command, **options) as one, subprocess.Popen(command, **options) as other:
        for number in range(15):
            for process in (one, other):
                print(tmp_path / str(number), file=process.stdin, flush=True)
            assert [process.stdout.readline() for process in (one, other)] == ["ready\n"] * 2
    assert sorted(column(tmp_path / "14/queue.sqlite", "SELECT name FROM kombu_queue")) == sorted(routing.QUEUES)


def test_consumed_messages_are_removed_and_waiting_ones_stay(store, data_dir):
    queue = Queue(store)
    for work_id in ("taken", "waiting"):
        queue.celery.send_task(TASK, ["job", work_id], queue=routing.SMALL)
    with queue.celery.connection_for_read() as connection:
        connection.default_channel.basic_get(routing.SMALL).ack()
    Tasks(store, queue, "small", False)._sweep()
    assert ["waiting" in text for text in column(data_dir / "queue.sqlite", "SELECT payload FROM kombu_message")] == [
        True
    ]


@pytest.fixture
def old_store(data_dir):
    """Its one row lies in the write-ahead log alone."""
    data_dir.mkdir()
    (store := Store(Settings())).db.migrate("0002")
    with store.db.write() as session:
        session.connection().exec_driver_sql("INSERT INTO features VALUES (x'01', x'02', x'03')")
    return store


def test_sqlite_is_copied_once_before_it_is_migrated(old_store, data_dir):
    (data_dir / "care.sqlite").chmod(0o600)
    for _ in range(2):
        old_store.prepare()
        old_store.db.check()
    (copy,) = data_dir.glob("*backup*")
    assert (copy.name, copy.stat().st_mode & 0o777) == ("care.sqlite.0002.backup", 0o600)
    assert column(copy, "SELECT version_num FROM alembic_version") == ["0002"]
    assert column(copy, "SELECT vector FROM features") == [b"\3"]


def test_without_a_copy_nothing_is_migrated(old_store, data_dir):
    (data_dir / "care.sqlite.0002.backup").mkdir()
    with pytest.raises(CareError, match="was not upgraded"):
        old_store.prepare()
    assert column(data_dir / "care.sqlite", "SELECT version_num FROM alembic_version") == ["0002"]
