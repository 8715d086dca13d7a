"""Transactions, and stores that come from a backup."""

import shutil
import subprocess

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select

from app.main import create_app
from benchmarks.harness.samples import colour_files, zipped
from care_core.service import health
from care_core.service.accounts import keys
from care_core.service.db.tables import Key
from care_core.service.settings import Settings
from care_core.service.storage.store import Store
from tests.support import drain

TUS = {"Tus-Resumable": "1.0.0", "Content-Type": "application/offset+octet-stream"}


def site(store, key):
    return TestClient(create_app(store.settings), "http://localhost", headers={"Authorization": f"Bearer {key}"})


def fetch(api, path):
    return api.get(path).raise_for_status()


def test_a_write_that_fails_leaves_nothing_on_a_connection_that_reads_share(empty_store):
    (store := Store(Settings(**empty_store()))).prepare()
    for _ in range(2):
        with pytest.raises(KeyError), store.db.write() as session:
            session.add(Key(name="one", owner="one", digest=b""))
            session.flush()
            raise KeyError
        assert keys.listed(store) == []


def test_a_snapshot_sees_no_later_write(empty_store):
    (store := Store(Settings(**empty_store()))).prepare()
    with store.db.snapshot() as session:
        assert session.scalars(select(Key.name)).all() == []
        keys.create(store, "one")
        assert session.scalars(select(Key.name)).all() == []
    with store.db.read() as session:
        assert session.scalars(select(Key.name)).all() == ["one"]


def copy_store(request, source, target):
    """As docs/guides/deploy.md says to, with a queue that is new and empty."""
    if source.database_url.startswith("sqlite"):
        shutil.copytree(source.data_dir, target.data_dir, ignore=shutil.ignore_patterns("queue.sqlite*"))
        shutil.rmtree(source.data_dir)
        return
    programs, files = request.getfixturevalue("postgresql").programs, request.getfixturevalue("s3").files
    dump = subprocess.run([programs / "pg_dump", "-Fc", source.database_url], check=True, capture_output=True).stdout
    subprocess.run([programs / "pg_restore", "--exit-on-error", "-d", target.database_url], input=dump, check=True)
    for key in files.find(source.blob_url):
        files.mv(key, f"s3://{key}".replace(source.blob_url, target.blob_url))


def test_a_restored_backup_opens_whole(request, empty_store, tmp_path, tiny_clip):
    old, new = (Store(Settings(data_dir=tmp_path / name, **empty_store())) for name in ("old", "new"))
    old.prepare()
    api, archive = site(old, key := keys.create(old, "one")), zipped(colour_files())
    dataset_id = api.post("/v1/datasets", files={"file": ("a.zip", archive)}).json()["id"]
    order = {"dataset_id": dataset_id, "encoders": [tiny_clip], "epochs": 2}
    done = api.post("/v1/jobs", json=order).json()["id"]
    drain(old)
    api.post(f"/v1/jobs/{done}/decisions", json={"verdict": "drop", "positions": [4]}).raise_for_status()
    waiting = api.post("/v1/jobs", json=order).json()["id"]
    upload = api.post("/v1/uploads", headers=TUS | {"Upload-Length": str(len(archive))}).headers["location"]
    api.patch(upload, content=archive[:1000], headers=TUS | {"Upload-Offset": "0"}).raise_for_status()
    files = ("labels.csv", "report.json", "adapter.safetensors", "frequencies", "review", "decisions")
    paths = ["/v1/jobs", "/v1/datasets", "/v1/session", f"/v1/datasets/{dataset_id}/images/7"]
    before = {path: fetch(api, path).content for path in (*paths, *(f"/v1/jobs/{done}/{name}" for name in files))}

    copy_store(request, old.settings, new.settings)
    new.prepare()
    api = site(new, key)
    assert health.whole(new) == "all 3 blobs that the database names are there"
    assert {path: fetch(api, path).content for path in before} == before
    api.patch(upload, content=archive[1000:], headers=TUS | {"Upload-Offset": "1000"}).raise_for_status()
    resumed = api.post("/v1/datasets", files={"upload": (None, upload.rpartition("/")[2])}).headers["location"]
    drain(new)
    assert fetch(api, resumed).json()["images"] == 90
    assert fetch(api, f"/v1/jobs/{waiting}/report.json").json()["embedded"] == 0
