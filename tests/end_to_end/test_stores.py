"""Transactions, and stores that come from a backup or from the first release."""

import csv
import hashlib
import io
import shutil
import subprocess
from collections import Counter

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import MetaData, insert, select

from app.main import create_app
from benchmarks.harness.samples import colour_files, true_colour, zipped
from care_core.service import health
from care_core.service.accounts import keys
from care_core.service.db.tables import Key, new_id, now
from care_core.service.queue import work
from care_core.service.settings import Settings
from care_core.service.storage.store import Store
from tests.support import drain

TUS = {"Tus-Resumable": "1.0.0", "Content-Type": "application/offset+octet-stream"}


def site(store, key):
    return TestClient(create_app(store.settings), "http://localhost", headers={"Authorization": f"Bearer {key}"})


def fetch(api, path):
    return api.get(path).raise_for_status()


def labels(api, job_id):
    return list(csv.DictReader(io.StringIO(fetch(api, f"/v1/jobs/{job_id}/labels.csv").text)))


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
    """As docs/deployment.md says to, with a queue that is new and empty."""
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


class FirstRelease:
    """Writes rows and blobs as release 0.1 did."""

    def __init__(self, store):
        store.settings.data_dir.mkdir()
        store.db.migrate("0001")
        self._store, self._tables = store, MetaData()
        self._tables.reflect(store.db.engine)

    def add(self, table, *rows):
        with self._store.db.write() as session:
            session.execute(insert(self._tables.tables[table]), rows)

    def put(self, key, data):
        with self._store.blobs.create(key) as stream:
            stream.write(data)

    def work(self, table, status, **columns):
        claimed = {} if status == "queued" else {"token": "t", "lease_ends": now(), "attempts": 1}
        row = {"id": new_id(), "status": status, "progress": 0, "created_at": now(), "attempts": 0}
        self.add(table, row | claimed | columns)
        return row["id"]

    def dataset(self, status, files=None, **columns):
        counts = sorted(Counter(name.split("/")[0] for name in files or ()).items())
        classes = [{"name": name, "count": count, "splits": {"train": count}} for name, count in counts]
        columns |= {"name": "a.zip", "root": "", "images": len(files or ()), "classes": classes}
        dataset_id, offset = self.work("datasets", status, **columns), 0
        for position, (file, data) in enumerate((files or {}).items()):
            image = {"file": file, "split": "train", "label": file.split("/")[0], "offset": offset, "size": len(data)}
            self.add(
                "images",
                image | {"dataset_id": dataset_id, "position": position, "digest": hashlib.sha256(data).digest()},
            )
            offset += len(data)
        if files:
            self.put(f"datasets/{dataset_id}/t/images.pack", b"".join(files.values()))
        return dataset_id

    def finished_job(self, dataset_id, config, files):
        report = dict.fromkeys(["changed", "newly_labelled", "sure_confidence", "estimated_remaining_noise_rate"], 0)
        report |= {
            "estimated_noise_rate": 0.1,
            "images": len(files),
            "actions": {"keep": 81, "relabel": 9, "review": 0},
        }
        counts = {"count_before": 30, "count_after": 30, "estimated_noise_rate": 0.1}
        report |= {"classes": [{"name": name, **counts} for name in ("blue", "green", "red")]}
        report |= {"confused_pairs": [], "expert_weights": {"text": 1}, "advice": [], "options": config}
        job_id = self.work("jobs", "succeeded", dataset_id=dataset_id, config=config, report=report)
        for position, file in enumerate(files):
            label = true_colour(file)
            row = {"label": label, "suggested_label": label, "action": "keep" if file.startswith(label) else "relabel"}
            self.add("results", row | {"job_id": job_id, "position": position, "confidence": 1 - position / 1000})
        self.add("frequencies", {"job_id": job_id, "epoch": 0, "counts": [30, 30, 30]})
        self.put(f"jobs/{job_id}/t/adapter.safetensors", b"weights")
        return job_id


def test_a_store_of_the_first_release_opens_whole(empty_store, tiny_clip):
    old, files = FirstRelease(store := Store(Settings(**empty_store()))), colour_files()
    config = {"method": "calibrated", "tuning": "head", "epochs": 2, "encoders": [tiny_clip]}
    read, unread, failed = old.dataset("succeeded", files), old.dataset("queued"), old.dataset("failed", error="Bad.")
    old.add("skips", {"dataset_id": read, "position": 0, "file": "notes.txt", "reason": "not an image"})
    old.put(f"datasets/{unread}/upload", zipped(files))
    done = old.finished_job(read, config, files)
    broken = old.work("jobs", "failed", dataset_id=read, config=config, error="No memory.")
    waiting = [
        old.work("jobs", status, dataset_id=each, config=config)
        for status, each in [("queued", unread), ("running", read)]
    ]

    store.prepare()
    work.reap(store)
    drain(store)
    api = site(store, keys.create(store, "one"))
    assert keys.adopt(store, "one") == 3
    assert [(row["file"], row["given_label"], row["label"]) for row in labels(api, done)] == [
        (file, file.split("/")[0], true_colour(file)) for file in files
    ]
    assert fetch(api, f"/v1/jobs/{done}/adapter.safetensors").content == b"weights"
    assert fetch(api, f"/v1/jobs/{done}/report.json").json()["skipped"][0]["file"] == "notes.txt"
    assert fetch(api, f"/v1/jobs/{done}/review").json()["items"][0]["position"] == 89
    assert "<html" in fetch(api, f"/v1/jobs/{done}/report.html").text
    assert fetch(api, f"/v1/datasets/{read}/images/89").content.startswith(b"\xff\xd8")
    errors = [fetch(api, path).json()["error"] for path in (f"/v1/jobs/{broken}", f"/v1/datasets/{failed}")]
    assert errors == ["No memory.", "Bad."]
    assert [len(labels(api, job_id)) for job_id in waiting] == [90, 90]
    for dataset_id in (read, unread, failed):
        api.delete(f"/v1/datasets/{dataset_id}").raise_for_status()
    assert store.blobs.size_below("") == 0
