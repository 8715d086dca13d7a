"""A deletion leaves nothing behind, and breaks nothing else."""

from datetime import timedelta

import pytest
from sqlalchemy import func, select, update

from benchmarks.harness.samples import COLOURS, colour_files, picture, write_files
from care_core.cli.main import main
from care_core.service.accounts import keys
from care_core.service.db.tables import Dataset, Feature, Image, Job, Trash, now
from care_core.service.queue import work
from care_core.service.storage import features
from care_core.service.storage.trash import empty_trash
from worker.stages import ingest

FILES = colour_files(4, 0)
ADDED = {"red/red-500.png": picture(COLOURS["red"], 500)}


def count(site, model):
    with site.store.db.read() as session:
        return session.scalar(select(func.count()).select_from(model))


def test_features_that_a_deleted_job_still_writes_go_with_its_dataset(site):
    dataset = site.read(FILES)
    job = site.ok("POST", "/v1/jobs", json={"dataset_id": dataset["id"]})
    assert work.claim(site.store, Job, job["id"])
    with site.store.db.read() as session:
        digests = session.scalars(select(Image.digest)).all()
    site.ok("DELETE", f"/v1/jobs/{job['id']}")
    site.ok("DELETE", f"/v1/datasets/{dataset['id']}")
    features.save(site.store.feature_db, b"encoder", dict.fromkeys(digests, b"vector"))  # Its worker has not heard.
    with site.store.db.write() as session:
        session.execute(update(Trash).values(due=now() - timedelta(seconds=1)))
    empty_trash(site.store)
    assert (count(site, Feature), count(site, Trash)) == (0, 0)


@pytest.mark.parametrize("status", ["queued", "running", "failed"])
def test_a_version_outlives_a_parent_that_goes_before_it_is_read(site, monkeypatch, status):
    first = site.read(FILES)
    job = site.clean(first)
    second = site.read({"blue/blue-500.png": picture(COLOURS["blue"], 500)}, f"/v1/datasets/{first['id']}/versions")
    site.ok("POST", f"{job}/decisions", json={"verdict": "drop", "positions": [0]})

    def delete_parent():
        site.ok("DELETE", f"/v1/datasets/{second['id']}")
        site.ok("POST", f"{job}/decisions", json={"verdict": "drop", "positions": [1]})
        site.ok("DELETE", f"/v1/datasets/{first['id']}")

    form = {"file": ("a.png", ADDED["red/red-500.png"]), "table": ("t.csv", "file,label\na.png,red\n")}
    options = {"label_column": "absent"} if status == "failed" else {}
    third = site.ok("POST", f"/v1/datasets/{second['id']}/versions", files=form, data=options)
    if status == "running":
        read = ingest.sources.of_dataset
        monkeypatch.setattr(ingest.sources, "of_dataset", lambda *arguments: delete_parent() or read(*arguments))
    elif status == "failed":
        assert site.done("datasets", third)["status"] == "failed"
        delete_parent()
        site.ok("POST", f"/v1/datasets/{third['id']}/read", json={"label_column": "label"})
    else:
        delete_parent()

    third = site.done("datasets", third)
    assert (third["error"], third["version"], third["images"], third["parent_id"]) == (None, 3, 14, None)
    assert [(item["name"], item["count"]) for item in third["classes"]] == [("blue", 5), ("green", 4), ("red", 5)]
    later = site.clean(third)
    assert [row["decision"] for row in site.rows(later).values()] == ["drop", "drop"] + [""] * 12
    assert site.ok("GET", f"{later}/report.json")["embedded"] == 2
    assert {site.get(f"/v1/datasets/{third['id']}/images/{at}").status_code for at in range(14)} == {200}
    site.ok("DELETE", f"/v1/datasets/{third['id']}")
    assert (site.store.blobs.size_below(""), count(site, Feature), count(site, Dataset)) == (0, 0, 0)


def test_clearing_the_cache_spares_what_stored_datasets_use(make_site, store, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    site = make_site(key=keys.create(store, "one"))
    site.clean(dataset := site.read(FILES))
    waiting, held = site.ok("POST", "/v1/jobs", json={"dataset_id": dataset["id"]})["id"], count(site, Feature)
    features.save(store.feature_db, b"encoder", {bytes([at]) * 32: b"care clean's" * 1000 for at in range(50)})
    folder = write_files(tmp_path / "data/blobs/checkpoints", {f"{name}/a": b"a" for name in (waiting, "0" * 32, "x")})

    assert main(["cache", "clear"]) == 0
    assert "Removed 50 cached features, and the checkpoints of 1 " in capsys.readouterr().out
    assert count(site, Feature) == held
    assert {path.name for path in folder.iterdir()} == {waiting, "x"}
    assert not any(b"care clean's" in path.read_bytes() for path in tmp_path.glob("data/care.sqlite*"))
