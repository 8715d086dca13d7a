"""A store that release 0.2.0 wrote opens whole. `tests/releases/record.py` made it, with that release's answers."""

import csv
import io
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient
from sqlalchemy import MetaData, create_engine, insert, select

from app.main import create_app
from benchmarks.harness.samples import clip_folder, write_files
from care_core import load_adapter
from care_core.service.db.tables import UtcTime
from care_core.service.settings import Settings
from care_core.service.storage.store import Store
from tests.support import drain

RELEASE = zipfile.ZipFile(Path(__file__).parents[1] / "releases/schema-2.zip")
INDEX = json.loads(RELEASE.read("index.json"))


def copy_rows(source, store):
    """Into the tables of the baseline migration."""
    store.db.migrate("0002")
    (tables := MetaData()).reflect(store.db.engine)
    (own := MetaData()).reflect(engine := create_engine(f"sqlite:///{source}"))
    assert {name: set(one.c.keys()) for name, one in own.tables.items()} == {
        name: set(one.c.keys()) for name, one in tables.tables.items()
    }
    with engine.connect() as old, store.db.write() as session:
        for table in (one for one in tables.sorted_tables if one.name != "alembic_version"):
            for column in own.tables[table.name].c:
                column.type = UtcTime() if str(column.type) == "DATETIME" else column.type
            for row in old.execute(select(own.tables[table.name])).mappings():
                session.execute(insert(table), row)


@pytest.fixture
def upgraded(empty_store, tmp_path, data_dir, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clip_folder(tmp_path / "tiny-clip")
    data_dir.mkdir()
    store = Store(Settings(**empty_store() | {"model_dir": tmp_path, "require_keys": False, "precision": "float32"}))
    old = write_files(tmp_path / "old", {"care.sqlite": RELEASE.read("data/care.sqlite")}) / "care.sqlite"
    if store.db.engine.name == "sqlite":
        shutil.copy(old, data_dir)
    else:
        copy_rows(old, store)
    for name in RELEASE.namelist():
        if name.startswith("data/blobs/") and not name.endswith("/"):
            with store.blobs.create(name.removeprefix("data/blobs/")) as stream:
                stream.write(RELEASE.read(name))
    store.prepare()
    return store, TestClient(create_app(store.settings), "http://localhost")


def as_far_as(new, old):
    """A later release may add fields."""
    if isinstance(old, dict):
        return {name: as_far_as(new[name], value) for name, value in old.items()}
    if isinstance(old, list):
        return [as_far_as(*pair) for pair in zip(new, old, strict=True)]
    return new


def files_in(archive):
    return [(one.filename, one.CRC) for one in zipfile.ZipFile(io.BytesIO(archive)).filelist if not one.is_dir()]


def rows(api, job):
    return list(csv.DictReader(io.StringIO(api.get(f"{job}/labels.csv").raise_for_status().text)))


def less_decisions(path, answer):
    """Release 0.2.0 left people's decisions out of these fields, and took any of them for a spot check's answer."""
    if path.endswith("report.json"):
        answer["classes"] = [one | {"count_after": 0} for one in answer["classes"] if one["count_before"]]
        return answer | dict.fromkeys(["changed", "newly_labelled", "actions", "confused_pairs"])
    if "/review" in path:
        return answer | {"items": [item | {"action": item["decision"] or item["action"]} for item in answer["items"]]}
    return {} if path.endswith("spot-check") else answer


def check_probabilities(api, path, new, old):
    new, old = (np.load(io.BytesIO(data)) for data in (new, old))
    undecided = [not row["decision"] for row in rows(api, path.partition("/exports")[0])]
    columns = [new["classes"].tolist().index(name) for name in old["classes"]]
    assert (new["probabilities"][undecided][:, columns] == old["probabilities"][undecided]).all()


def test_every_answer_is_the_same(upgraded):
    _, api = upgraded
    for number, path in enumerate(INDEX["paths"]):
        answer, old = api.get(path).raise_for_status(), RELEASE.read(f"answers/{number}")
        if answer.headers["content-type"] == "application/json":
            new, old = (less_decisions(path, one) for one in (answer.json(), json.loads(old)))
            assert as_far_as(new, old) == old, path
        elif path.endswith("probabilities"):
            check_probabilities(api, path, answer.content, old)
        elif old.startswith(b"PK"):
            assert files_in(answer.content) == files_in(old), path
        else:
            assert answer.content == old, path


def test_its_jobs_decisions_and_adapters_go_on_working(upgraded, tmp_path):
    (store, api), merged, apart = upgraded, INDEX["jobs"]["merged"], INDEX["jobs"]["apart"]
    assert (rows(api, merged)[20]["label"], rows(api, merged)[20]["action"]) == ("cool", "relabel")
    assert (rows(api, apart)[20]["label"], rows(api, apart)[20]["action"]) == ("blue", "review")

    newest = api.get(f"{merged}/decisions").json()["items"][0]["id"]
    api.delete(f"{merged}/decisions/{newest}").raise_for_status()
    assert [rows(api, merged)[position]["decision"] for position in (1, 4)] == ["accept", ""]

    again = api.post(f"{merged}/again", json={}).raise_for_status().headers["location"]
    drain(store)
    assert [(row["label"], row["confidence"]) for row in rows(api, again) if row["file"] == "red-0-5.png"] == [
        ("caf\u00e9", "1.0")
    ]
    assert rows(api, again)[20]["label"] == "cool"

    (adapter := tmp_path / "adapter.safetensors").write_bytes(api.get(f"{merged}/adapter.safetensors").content)
    image = api.get(f"/v1/datasets/{api.get(merged).json()['dataset_id']}/images/22").content
    assert load_adapter(adapter, precision="float32").predict(image).labels == ["caf\u00e9"]

    for dataset in api.get("/v1/datasets").json()["items"]:
        api.delete(f"/v1/datasets/{dataset['id']}").raise_for_status()
    assert store.blobs.size_below("") == 0
