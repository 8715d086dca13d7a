"""A dataset of tags, from its upload to its adapter."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import care_core
from benchmarks.harness.samples import encoded, zipped

TAGS, COUNT = ["blue", "green", "red"], 320


def mixed(number):
    """An image in which each of its tags' colours is turned up, and those tags."""
    random = np.random.default_rng(number)
    tags = [tag for bit, tag in enumerate(TAGS) if number >> bit & 1]
    colour = [190 if tag in tags else 60 for tag in reversed(TAGS)]
    return encoded(Image.fromarray(random.normal(colour, 12, (32, 32, 3)).astype(np.uint8)), "PNG"), tags


def given(number):
    """A quarter of the tags are missing."""
    return [tag for tag in mixed(number)[1] if np.random.default_rng([number, len(tag)]).random() > 0.25]


def wrong(labels):
    return sum(tags != mixed(number)[1] for number, tags in enumerate(labels))


def tagged(numbers=range(COUNT)):
    """The last image is not tagged."""
    files = {f"{number:03}.png": mixed(number)[0] for number in numbers}
    lines = [json.dumps({"file": f"{number:03}.png", "tags": given(number)}) for number in numbers]
    return files | {"labels.jsonl": "\n".join(lines[:-1]).encode()}


def tags_of(row, column="label"):
    return json.loads(row[column])


@pytest.fixture
def dataset(site):
    return site.read(tagged())


def test_tags_are_cleaned_toggled_and_handed_back(site, dataset):
    assert (dataset["task"], [one["name"] for one in dataset["classes"]]) == ("tags", TAGS)
    job = site.clean(dataset, epochs=20)
    rows = site.rows(job)
    assert wrong(map(tags_of, rows.values())) < wrong(map(given, range(COUNT))) / 2
    mended = [file for file, row in rows.items() if row["given_label"] and tags_of(row, "added")]
    for file in mended:
        assert (sorted(given(int(file[:3])) + tags_of(rows[file], "added")), rows[file]["removed"]) == (
            tags_of(rows[file]),
            "[]",
        )
    report = site.ok("GET", f"{job}/report.json")
    assert (report["task"], report["changed"], report["newly_labelled"]) == ("tags", len(mended), 1)
    assert all(tag["missing_rate"] > tag["false_rate"] for tag in report["tags"])
    page = site.ok("GET", f"{job}/review", params={"added": "blue", "limit": 1})
    assert page["total"] == sum(
        "blue" in tags_of(row, "suggested_label") and "blue" not in row["given_label"] for row in rows.values()
    )
    assert report["tags"][0]["added"] == sum("blue" in row["added"] for row in rows.values()) > 0
    assert {one["name"] for one in page["items"][0]["tags"]} == set(TAGS)
    counts = site.ok("GET", f"{job}/frequencies")["counts"]
    assert counts[0] == [one["count_before"] for one in report["classes"]]

    def decide(file, verdict, **more):
        return site.ok("POST", f"{job}/decisions", json={"verdict": verdict, "files": [file], **more})

    step = decide("001.png", "label", tags=["red", "=pink"], new_class=True)
    decide("002.png", "label", tags=[])
    decide("003.png", "drop")
    for file in (*mended[-2:], "319.png"):
        decide(file, "reject")
    again = site.clean(dataset, epochs=20, class_map={"red": "crimson"}, protected_classes=["green"])
    for path, red in ((job, "red"), (again, "crimson")):
        rows = site.rows(path)
        assert [tags_of(rows[f"{at:03}.png"]) for at in (1, 2)] == [["=pink", red], []]
        assert [len(tags_of(rows[file])) for file in mended[-2:]] == [len(given(int(file[:3]))) for file in mended[-2:]]
        assert (rows["319.png"]["label"], rows["003.png"]["action"]) == ("", "drop")
        for action, count in site.ok("GET", f"{path}/report.json")["actions"].items():
            total = site.ok("GET", f"{path}/review", params={"action": action})["total"]
            assert total == count == sum(row["action"] == action for row in rows.values())
    with np.load(io.BytesIO(site.get(f"{job}/exports/probabilities").content)) as arrays:
        assert (arrays["classes"].tolist(), arrays["probabilities"][1].tolist()) == ([*TAGS, "=pink"], [0, 0, 1, 1])
        assert arrays["probabilities"][7, :3].min() > 0.5
    site.ok("DELETE", f"{job}/decisions/{step['id']}")
    assert tags_of(site.rows(again)["001.png"]) == ["blue"]

    rows, edited = site.rows(job), io.StringIO()
    rows["004.png"]["label"] = '["red", "green"]'
    (writer := csv.DictWriter(edited, list(rows["004.png"]))).writeheader()
    writer.writerows(rows.values())
    assert (
        site.ok("POST", f"{job}/decisions/import", files={"table": ("a.csv", edited.getvalue())})["step"]["count"] == 1
    )
    returned = {
        line["file"]: line["tags"] for line in map(json.loads, site.get(f"{job}/exports/table").text.splitlines())
    }
    assert (sorted(returned["004.png"]), sorted(returned[mended[9]]), "003.png" in returned) == (
        ["green", "red"],
        tags_of(rows[mended[9]]),
        False,
    )
    assert site.ok("POST", f"{job}/spot-check")["size"] == 100
    assert site.get(f"{job}/report.html").is_success

    later = site.read(tagged(range(400, 404)), f"/v1/datasets/{dataset['id']}/versions")
    newest = site.clean(later, epochs=20)
    assert site.ok("GET", f"{newest}/report.json")["comparison"]["added"] == 4
    assert tags_of(site.rows(newest)["004.png"]) == ["crimson", "green"]


def test_what_does_not_apply_is_refused_with_the_reason(site, dataset, job):
    def refusal(route, **body):
        response = site.post(route, json=body)
        assert response.is_client_error
        return response.json()["detail"]

    assert "one class" in refusal("/v1/jobs", dataset_id=dataset["id"], method="care")
    assert "frozen features" in refusal("/v1/jobs", dataset_id=dataset["id"], tuning="adaptformer")
    assert "not merged" in refusal(f"/v1/datasets/{dataset['id']}/preview", class_map={"red": "blue"})
    assert "has one class" in refusal(f"{job}/decisions", verdict="label", tags=["red"], positions=[0])
    assert "for a dataset of tags" in site.get(f"{job}/review", params={"added": "red"}).json()["detail"]
    assert "one class for each image" in site.get(f"{job}/exports/yolo").json()["detail"]

    unread = site.ok("POST", "/v1/datasets", files={"file": ("set.zip", zipped(tagged(range(16))))})
    early = site.ok("POST", "/v1/jobs", json={"dataset_id": unread["id"], "method": "ibc"})
    assert "method does not apply" in site.done("jobs", early)["error"]


def test_the_adapter_predicts_several(site, dataset, tmp_path):
    job = site.clean(dataset, epochs=20, predictions={"001.png": {"blue": 0.9, "red": 0.8}})
    assert (
        "as a list" in site.post(f"{job}/decisions", json={"verdict": "label", "label": "red", "positions": [0]}).text
    )
    (path := tmp_path / "adapter.safetensors").write_bytes(site.get(f"{job}/adapter.safetensors").content)
    images, tags = zip(*map(mixed, range(400, 408)), strict=True)
    assert care_core.load_adapter(path).predict(images).tags == list(tags)

    files = {f"{number}.png": mixed(number)[0] for number in (405, 407, 409)}
    table = "file,tags\n405.png,red;blue\n407.png,red;green\n"
    upload = {"file": ("new.zip", zipped(files | {"labels.csv": table}))}
    batch = site.done("predictions", site.ok("POST", f"{job}/predictions", files=upload, data={"tag_separator": ";"}))
    checked = [(tags_of(row), row["action"]) for row in site.rows(f"/v1/predictions/{batch['id']}").values()]
    assert checked[:2] == [(["blue", "red"], "keep"), (["green", "red"], "review")]
    assert batch["suggested"] == {"blue": 3, "green": 1, "red": 2}


def test_a_dataframe_in_a_notebook(tiny_clip):
    frame = pd.DataFrame([(mixed(at)[0], given(at)) for at in range(COUNT)], columns=["image", "tags"])
    result = care_core.clean(frame, encoders=[tiny_clip], progress=False)
    table = result.table
    assert result.corrected["tags"].map(sorted).tolist() == table["label"].tolist()
    assert wrong(table["label"]) < wrong(frame["tags"]) / 2
    assert ((table["given_label"] + table["added"]).map(sorted).tolist(), result.classes) == (
        table["label"].tolist(),
        TAGS,
    )
    assert (result.soft_labels[7].min() > 0.5, result.soft_labels[0].max() < 0.1) == (True, True)
    assert result.weights[0] == pytest.approx(table["confidence"][0], abs=1e-3)
