import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import Service, free_port, until


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def redis_url(program):
    port = free_port()
    with running([program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]):
        ping = [program("redis-cli"), "-p", str(port), "ping"]
        until(lambda: subprocess.run(ping, capture_output=True).returncode == 0)
        yield f"redis://127.0.0.1:{port}/0"


@pytest.fixture(scope="session")
def postgres_url(program):
    programs = Path(program("initdb", Path("/usr/lib/postgresql").glob("*/bin"))).resolve().parent
    port = str(free_port())
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            options["user"] = "postgres"
            shutil.chown(folder, "postgres")
        create = [programs / "initdb", "-D", "db", "-U", "care", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(create, check=True, capture_output=True, **options)
        with running([programs / "postgres", "-D", "db", "-h", "127.0.0.1", "-p", port, "-k", folder], **options):
            ping = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", port]
            until(lambda: subprocess.run(ping).returncode == 0)
            yield f"postgresql://care@127.0.0.1:{port}/postgres"


@pytest.fixture(scope="module", params=["embedded", "postgresql-redis"])
def service(request, tmp_path_factory, model_dir):
    settings = {"model_dir": model_dir, "lease_seconds": 4}
    if request.param != "embedded":
        settings["database_url"] = request.getfixturevalue("postgres_url")
        settings["broker_url"] = request.getfixturevalue("redis_url")
    service = Service(tmp_path_factory.mktemp("service"), **settings)
    yield service
    service.stop()
