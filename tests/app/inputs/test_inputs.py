"""Several archives, no labels, bands, and a user's own embeddings and predictions."""

import io

import numpy as np
import pandas as pd
import pytest

import care_core
from benchmarks.harness.samples import colour_files, picture, zipped
from care_core.datasets.images.encoding import from_array

TRUTH = np.arange(120) % 3
GIVEN = np.where(np.arange(120) < 12, (TRUTH + 1) % 3, TRUTH)
FILES = [f"c{label}/{row}.png" for row, label in enumerate(GIVEN)]
NOISE = np.random.default_rng(0).normal(size=(120, 12))


def test_several_archives(site):
    parts = [("file", (f"{name}.zip", zipped(colour_files(4, seed=len(name))))) for name in ("train", "test")]
    dataset = site.done("datasets", site.ok("POST", "/v1/datasets", files=parts))
    assert (dataset["splits"], len(dataset["classes"]), dataset["files"]) == ({"train": 12, "test": 12}, 3, [])


def test_a_dataset_without_labels_is_audited_and_can_then_be_labelled(site):
    images = list(colour_files().values())
    dataset = site.read({f"photos/{at:02}.png": data for at, data in enumerate([*images, images[0]])})
    job = site.clean(dataset)
    copy = site.rows(job)["photos/90.png"]
    assert [copy[name] for name in ("label", "suggested_label", "action", "duplicate_of")] == [
        "",
        "",
        "drop",
        "photos/00.png",
    ]
    assert site.ok("GET", f"{job}/review")["items"][0]["file"] == "photos/90.png"
    assert [site.get(f"{job}/{name}").status_code for name in ("report.html", "exports/folders", "exports/cvat")] == [
        200
    ] * 3
    for name in ("adapter.safetensors", "model-card.md", "exports/probabilities", "onnx"):
        assert "only audited" in site.get(f"{job}/{name}").json()["detail"]
    for label, first in (("red", 1), ("green", 30), ("blue", 60)):
        body = {"verdict": "label", "label": label, "new_class": True, "positions": list(range(first, first + 8))}
        site.ok("POST", f"{job}/decisions", json=body)
        assert site.ok("GET", f"{site.clean(dataset)}/report.json")["audit_only"] == (label == "red")
    assert site.rows(site.clean(dataset))["photos/80.png"]["suggested_label"] == "blue"


def test_the_chosen_bands_reach_the_job_the_grid_and_the_adapter(site, tmp_path):
    def tile(row):
        values = np.random.default_rng(row).normal(100, 10, (16, 16, 6))
        values[..., TRUTH[row]] += 120
        values[..., 3:] = np.random.default_rng(row).integers(0, 255, 3)
        return from_array(values.astype(np.uint16))

    dataset = site.read({file.replace("png", "tif"): tile(row) for row, file in enumerate(FILES)})
    assert "have 6 bands" in dataset["notes"][0]
    site.clean(dataset)
    chosen = site.done("datasets", site.ok("POST", f"/v1/datasets/{dataset['id']}/read", json={"bands": [1, 2, 3]}))
    job = site.clean(chosen, epochs=20)
    assert site.ok("GET", f"{job}/report.json")["embedded"] == 120
    assert len({site.get(f"/v1/datasets/{one['id']}/images/0").content for one in (dataset, chosen)}) == 2
    (tmp_path / "adapter").write_bytes(site.get(f"{job}/adapter.safetensors").content)
    assert care_core.load_adapter(tmp_path / "adapter").predict(map(tile, range(9))).labels == ["c0", "c1", "c2"] * 3


def arrays(**values):
    np.savez(stream := io.BytesIO(), **values)
    return stream.getvalue()


@pytest.fixture
def alike(site):
    """Images that say nothing of their classes."""
    return site.read({file: picture(seed=row) for row, file in enumerate(FILES)})


def add(site, dataset, name, data):
    return site.ok("POST", f"/v1/datasets/{dataset['id']}/files", files={"file": (name, data)})["id"]


EMBEDDINGS = np.eye(3, 12)[TRUTH] + 0.1 * NOISE
CHANCES = 0.8 * np.eye(3)[TRUTH] + 0.2 * np.random.default_rng(0).dirichlet(np.ones(3), 120)


@pytest.mark.parametrize(
    ("option", "name", "data"),
    [
        ("embeddings_file", "e.npz", arrays(files=FILES[::-1], embeddings=EMBEDDINGS[::-1])),
        ("embeddings_file", "e.parquet", pd.DataFrame({"id": FILES, "vector": list(EMBEDDINGS)}).to_parquet()),
        ("predictions_file", "p.csv", pd.DataFrame(CHANCES, columns=["c0", "c1", "c2"]).assign(file=FILES).to_csv()),
    ],
    ids=["npz", "parquet", "csv"],
)
def test_supplied_files(site, alike, option, name, data):
    file = add(site, alike, name, data)
    job = site.clean(alike, **{option: file})
    rows = site.rows(job)
    votes = {item["file"]: item["votes"] for item in site.ok("GET", f"{job}/review?limit=120")["items"]}
    (expert,) = (name for name in votes[FILES[0]] if "supplied" in name)
    assert [votes[file][expert] for file in FILES] == [f"c{label}" for label in TRUTH]
    assert site.done("jobs", site.ok("POST", f"{job}/again"))["status"] == "succeeded"
    other = site.read()
    assert site.post("/v1/jobs", json={"dataset_id": other["id"], option: file}).status_code == 404
    site.ok("DELETE", f"/v1/datasets/{alike['id']}/files/{file}")
    assert (site.post(f"{job}/again").status_code, site.rows(job)) == (404, rows)
    assert site.ok("GET", f"/v1/datasets/{alike['id']}")["files"] == []


def test_bad_supplied_files(site, alike):
    for option, data, cause in [
        ("embeddings_file", arrays(files=FILES[1:], values=EMBEDDINGS[1:]), "no row for 'c1/0.png'"),
        ("embeddings_file", arrays(values=EMBEDDINGS), "needs an array 'files'"),
        ("embeddings_file", arrays(files=FILES, values=EMBEDDINGS * np.nan), "lacks a number"),
        ("embeddings_file", b"junk", "not a whole .npz"),
        ("predictions_file", arrays(files=FILES, values=CHANCES), "must name each column's class"),
        ("predictions_file", arrays(files=FILES, values=-CHANCES, classes=["c0", "c1", "c2"]), "not logits"),
    ]:
        body = {"dataset_id": alike["id"], option: add(site, alike, "v.npz", data)}
        assert cause in site.done("jobs", site.ok("POST", "/v1/jobs", json=body))["error"]
