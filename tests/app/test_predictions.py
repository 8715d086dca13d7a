import unicodedata

import pytest
from sqlalchemy import func, select

from benchmarks.harness.samples import COLOURS, colour_files, picture, true_colour, zipped
from care_core import load_adapter
from care_core.datasets.tables.rows import COLUMNS
from care_core.models import to_onnx
from care_core.service.datasets import removal
from care_core.service.db.tables import Dataset, Feature, Job
from care_core.service.models import predictions
from tests.support import drain
from worker.stages import predict as stage

NEW = colour_files(per_class=6, wrong=1, seed=1)
FLAT = {file.partition("/")[2]: data for file, data in NEW.items()}


def post(site, job, files, **options):
    return site.post(f"{job}/predictions", files={"file": ("new.zip", zipped(files))}, **options)


def predict(site, job, files):
    info = site.done("predictions", post(site, job, files).json())
    assert info["status"] == "succeeded", info["error"]
    return info, site.rows(f"/v1/predictions/{info['id']}")


def stored(site):
    with site.store.db.read() as session:
        counts = [session.scalar(select(func.count()).select_from(model)) for model in (Dataset, Feature)]
    return counts, {path for path in (site.settings.data_dir / "blobs").rglob("*") if path.is_file()}


@pytest.mark.parametrize("tuning", ["head", "adaptformer"])
def test_the_downloaded_adapter_gives_the_workers_predictions(site, tuning, tmp_path, monkeypatch):
    monkeypatch.setattr(stage, "ROWS_AT_ONCE", 7)
    job = site.clean(site.read(), tuning=tuning, method="ibc")
    files = FLAT | {f"purple-{red}.jpg": picture((red, 45, 250 - red), red, "JPEG", 200) for red in range(80, 170, 3)}
    _, rows = predict(site, job, files)
    (tmp_path / "adapter").write_bytes(site.get(f"{job}/adapter.safetensors").content)
    found = load_adapter(tmp_path / "adapter").predict(files[file] for file in rows)
    assert found.labels == [row["suggested_label"] for row in rows.values()]
    assert found.confidence == pytest.approx([float(row["confidence"]) for row in rows.values()], abs=1e-4)
    assert (len(rows), found.confidence.min() < 0.99) == (48, True)


def test_a_labelled_batch_is_checked(site, job):
    info, rows = predict(site, job, NEW | {"=pink/red-100.png": picture(), "red/notes.png": b"text"})
    assert tuple(rows["red/red-001.png"]) == COLUMNS
    assert all(row["suggested_label"] == true_colour(file) for file, row in rows.items())
    assert all(row["label"] == row["given_label"] for row in rows.values())
    assert {file for file, row in rows.items() if row["action"] != "keep"} == {
        "green/red-000.png",
        "blue/green-000.png",
        "red/blue-000.png",
        "'=pink/red-100.png",
    }
    assert (info["images"], info["actions"]) == (19, {"keep": 15, "review": 4})
    assert (info["suggested"], info["unknown_labels"]) == ({"red": 7, "green": 6, "blue": 6}, {"=pink": 1})
    assert [skip["file"] for skip in info["skipped"]] == ["red/notes.png"]
    assert site.ok("GET", "/v1/datasets")["total"] == 1


def test_one_wrapping_folder_is_a_label_only_if_it_is_a_class(site, job):
    for folder, given in [("", ""), ("monday/", ""), ("export/monday/", ""), ("test/", ""), ("red/", "red")]:
        _, rows = predict(site, job, {folder + file: data for file, data in FLAT.items()})
        assert [row["given_label"] for row in rows.values()] == [given] * 18
        assert all(row["label"] == (given or true_colour(file)) for file, row in rows.items())
        assert {row["action"] for row in rows.values()} == ({"keep", "review"} if given else {"relabel"})


def test_labels_follow_the_class_map(site):
    job = site.clean(site.read(), class_map={"green": "frío", "blue": "frío"})
    decomposed = unicodedata.normalize("NFD", "frío")
    _, rows = predict(site, job, {f"{name}/a.png": picture(COLOURS["blue"]) for name in ("green", decomposed, "red")})
    assert [(row["given_label"], row["label"], row["action"]) for row in rows.values()] == [
        (decomposed, "frío", "keep"),
        ("green", "frío", "keep"),
        ("red", "red", "review"),
    ]


def test_features_come_from_the_cache_and_go_with_the_prediction(site, job):
    before = stored(site)
    known, _ = predict(site, job, colour_files())
    assert stored(site)[0][1] == before[0][1]
    new, _ = predict(site, job, NEW)
    assert stored(site)[0][1] == before[0][1] + 18
    for info in (known, new):
        assert site.delete(f"/v1/predictions/{info['id']}").status_code == 204
        assert site.get(f"/v1/predictions/{info['id']}/labels.csv").status_code == 404
    assert stored(site) == before


def test_a_repeated_request_makes_one_prediction(site, job):
    first, second = (post(site, job, NEW, headers={"Idempotency-Key": "k"}) for _ in range(2))
    assert (first.status_code, first.json()["id"]) == (201, second.json()["id"])
    assert site.get(f"{first.headers['location']}/labels.csv").status_code == 409
    assert post(site, job, FLAT, headers={"Idempotency-Key": "k"}).status_code == 422


def test_a_batch_with_no_image_fails_with_the_reason(site, job):
    info = site.done("predictions", post(site, job, {"a.png": b"text"}).json())
    assert (info["status"], info["images"], len(info["skipped"])) == ("failed", 0, 1)
    assert "no readable image" in site.get(f"/v1/predictions/{info['id']}/labels.csv").json()["detail"]


def test_a_job_without_a_model_is_refused(site):
    waiting = site.ok("POST", "/v1/jobs", json={"dataset_id": site.read()["id"]})
    for job, status in [(f"/v1/jobs/{waiting['id']}", 409), ("/v1/jobs/none", 404)]:
        assert post(site, job, NEW).status_code == site.post(f"{job}/onnx").status_code == status
        assert {site.get(f"{job}/{name}").status_code for name in ("onnx", "model.onnx", "model-card.md")} == {status}


def test_a_job_that_is_deleted_during_the_upload(site, job, monkeypatch):
    def prepare_then_delete(store, job_id, prediction_id, prepare=predictions.prepare):
        rows = prepare(store, job_id, prediction_id)
        removal.remove(store, Job, job_id)
        return rows

    monkeypatch.setattr(predictions, "prepare", prepare_then_delete)
    assert post(site, job, NEW).status_code == 409
    assert stored(site)[0][0] == 1


def test_a_failed_export_is_tried_again_and_goes_with_its_job(site, job, monkeypatch):
    assert "POST" in site.get(f"{job}/model.onnx").json()["detail"]
    first = site.ok("POST", f"{job}/onnx")
    assert site.get(f"{job}/model.onnx").status_code == 409
    with monkeypatch.context() as patch:
        patch.setattr(to_onnx, "MAX_WEIGHT_BYTES", 1)
        drain(site.store)
    assert "smaller encoders" in site.ok("GET", f"{job}/onnx")["error"]
    assert site.ok("POST", f"{job}/onnx")["status"] == "queued"
    predict(site, job, NEW)
    again = site.ok("POST", f"{job}/onnx")
    assert (again["id"], again["status"]) == (first["id"], "succeeded")
    assert b"pixels_0" in site.get(f"{job}/model.onnx").content
    site.delete(job)
    (datasets, _), files = stored(site)
    assert (datasets, [path.name for path in files]) == (1, ["images.pack"])
