"""`care doctor`, the readiness route and the compose file."""

import io
import json
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from s3fs import S3FileSystem

from app.main import create_app
from benchmarks.harness.servers import FOLDERS, HOST
from care_core.cli.main import build_parser, main
from care_core.cli.service import serve
from care_core.service.accounts import keys
from care_core.service.datasets import uploads
from care_core.service.queue import workers
from care_core.service.settings import Settings
from care_core.service.storage.store import Store

ROOT = Path(__file__).parents[2]


@pytest.fixture
def closed():
    """An address at which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind((HOST, 0))
        yield f"{HOST}:{reserved.getsockname()[1]}"


@pytest.fixture
def doctor(capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def failures(settings):
        with monkeypatch.context() as patch:
            for name, value in settings.environment().items():
                patch.setenv(name, value)
            code = main(["doctor"])
        lines = [line.split(maxsplit=2) for line in capsys.readouterr().out.splitlines()]
        failed = {name: text for verdict, name, text in lines if verdict != "ok"}
        assert code == bool(failed)
        return failed

    return failures


def readiness(settings):
    return TestClient(create_app(settings), "http://localhost").get("/readyz")


def test_the_doctor_leads_from_an_old_store_to_a_working_one(empty_store, doctor):
    store = Store(settings := Settings(**empty_store() | {"require_keys": True}))
    assert "revision none" in doctor(settings)["database"]
    store.db.migrate("0002")
    assert "Run `care migrate`" in doctor(settings)["database"]
    assert readiness(settings).status_code == 503

    store.prepare()
    assert readiness(settings).json() == {"status": "ready"}
    upload_id = uploads.put(store, "a", io.BytesIO(b"a"))
    store.blobs.remove("uploads")
    failed = doctor(settings)
    assert "care keys create" in failed.pop("keys")
    assert "care worker" in failed.pop("workers")
    assert "restore the blobs" in failed.pop("contents")
    assert failed == {}

    uploads.terminate(store, upload_id)
    keys.create(store, "one")
    settings.lease_seconds = 60
    workers.announce(store, "a", gpu=False)
    assert doctor(settings) == {}


def test_servers_that_are_away_are_named_with_their_settings_but_no_password(s3, closed, doctor, monkeypatch, request):
    urls = {"database_url": f"postgresql://care:hunter2@{closed}/care", "broker_url": f"redis://:hunter2@{closed}/0"}
    settings = Settings(**urls, blob_url=s3.new_url())
    for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"):
        monkeypatch.setenv(name, f"http://{closed}")
    S3FileSystem.clear_instance_cache()
    request.addfinalizer(S3FileSystem.clear_instance_cache)

    failed, fixes = doctor(settings), {"database": "CARE_DATABASE_URL", "queue": "CARE_BROKER_URL", "blobs": "AWS_"}
    assert {name: fixes[name] in text and "hunter2" not in text for name, text in failed.items()} == dict.fromkeys(
        fixes, True
    )
    assert readiness(settings).json()["detail"].startswith("Not ready: database, queue, blobs.")
    api = TestClient(create_app(settings), "http://localhost")
    assert [api.get(path).status_code for path in ("/healthz", "/v1/jobs")] == [200, 503]
    assert "care_database_up 0.0" in api.get("/metrics").text


def test_a_missing_bucket_is_named(s3, store, doctor):
    assert "Make the bucket" in doctor(Settings(blob_url="s3://absent/care"))["blobs"]


@pytest.mark.parametrize(("address", "required"), [("127.0.0.1", False), ("0.0.0.0", True), ("192.0.2.1", True)])
def test_serving_beyond_loopback_requires_keys(monkeypatch, address, required):
    def stop(settings):
        raise StopIteration(settings.require_keys)

    monkeypatch.setattr(serve, "_listen", lambda *_: type("Listener", (), {"getsockname": lambda: (address, 8000)}))
    monkeypatch.setattr(serve, "prepare", stop)
    with pytest.raises(StopIteration, match=str(required)):
        serve.run(build_parser().parse_args(["serve", "--host", address]))


def test_the_compose_file_has_no_default_secret_and_publishes_only_the_api(program, tmp_path):
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    command = [program("docker-compose", FOLDERS), "--profile", "gpu", "config", "--format", "json"]

    def config():
        return subprocess.run(command, cwd=tmp_path, env={"HOME": str(tmp_path)}, capture_output=True, text=True)

    assert "POSTGRES_PASSWORD is missing" in config().stderr
    (tmp_path / ".env").write_text("POSTGRES_PASSWORD=a@b/c\nCARE_BLOB_URL=s3://bucket\n")
    services = json.loads(config().stdout)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["migrate"]
    for service in filter(lambda service: "build" in service, services.values()):
        assert f" AS {service['build']['target']}\n" in (ROOT / "Dockerfile").read_text()
        assert service["environment"].items() >= {"CARE_BLOB_URL": "s3://bucket", "PGPASSWORD": "a@b/c"}.items()
        assert build_parser().parse_args(service["command"][1:])
