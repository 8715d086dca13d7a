"""Repeated requests, ranges, events, and the form's fields."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchmarks.harness.samples import colour_files, true_colour, zipped

ONCE = {"Idempotency-Key": "once"}


def test_a_repeated_post_makes_nothing_twice(site, job):
    archive, dataset_id = ("set.zip", zipped(colour_files(2))), site.ok("GET", job)["dataset_id"]
    for path, same, other in [
        ("/v1/datasets", {"files": {"file": archive}}, {"files": {"file": ("other.zip", b"x")}}),
        ("/v1/jobs", {"json": {"dataset_id": dataset_id}}, {"json": {"dataset_id": dataset_id, "seed": 1}}),
        (f"{job}/decisions", *({"json": {"verdict": "drop", "positions": [number]}} for number in (0, 1))),
    ]:
        before = site.ok("GET", path)["total"]
        assert len({site.ok("POST", path, headers=ONCE, **same)["id"] for _ in range(2)}) == 1
        assert "another request" in site.post(path, headers=ONCE, **other).json()["detail"]
        assert site.ok("GET", path)["total"] == before + 1
    assert len(list(site.settings.data_dir.glob("blobs/uploads/*"))) == 1


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["labels.csv", "report.json", "report.html", "adapter.safetensors"]), st.data())
def test_any_range_of_any_file(site, job, name, data):
    whole = site.get(f"{job}/{name}")
    size = len(whole.content)
    start = data.draw(st.integers(0, size - 1))
    end = data.draw(st.integers(start, size + 5))
    forms = {
        f"{start}-{end}": slice(start, end + 1),
        f"{start}-": slice(start, None),
        f"-{end + 1}": slice(-end - 1, None),
    }
    wanted = data.draw(st.sampled_from(sorted(forms)))
    part = site.get(f"{job}/{name}", headers={"Range": f"bytes={wanted}", "If-Range": whole.headers["etag"]})
    assert (part.status_code, part.content) == (206, whole.content[forms[wanted]])
    assert part.headers["content-range"].endswith(f"/{size}")


def test_a_file_that_changed_is_sent_whole(site, job):
    before = site.get(f"{job}/labels.csv")
    assert site.get(f"{job}/labels.csv", headers={"Range": f"bytes={len(before.content)}-"}).status_code == 416
    site.ok("POST", f"{job}/decisions", json={"verdict": "drop", "positions": [0]})
    after = site.get(f"{job}/labels.csv", headers={"Range": "bytes=10-", "If-Range": before.headers["etag"]})
    assert (after.status_code, after.text[:5]) == (200, "file,")


def test_events_end_with_the_work(site, job):
    for path in (job, f"/v1/datasets/{site.ok('GET', job)['dataset_id']}"):
        events = site.get(f"{path}/events")
        assert events.headers["content-type"].startswith("text/event-stream")
        assert json.loads(events.text.removeprefix("data: "))["status"] == "succeeded"


@pytest.fixture
def flat():
    files = {name.split("/")[1]: (name.split("/")[0], data) for name, data in colour_files().items()}
    rows = [
        f"{name},{label},{true_colour(name)},{name == 'red-000.png'},{name[:-5]}" for name, (label, _) in files.items()
    ]
    table = "\n".join(["image,first,second,verified,group", *rows, "gone.png,red,red,False,"])
    return {name: data for name, (_, data) in files.items()}, {"table": ("labels.csv", table.encode())}


def test_a_table_beside_the_archive_is_settled_without_a_new_upload(site, flat):
    dataset = site.read(flat[0], more=flat[1])
    assert (dataset["status"], "label_column" in dataset["error"]) == ("failed", True)
    site.ok("POST", f"/v1/datasets/{dataset['id']}/read", json={"label_column": "first"})
    dataset = site.done("datasets", dataset)
    assert (dataset["images"], dataset["splits"], dataset["has_table"]) == (90, {"train": 90}, True)
    assert [row["file"] for row in dataset["unmatched"]] == ["gone.png"]
    assert site.ok("POST", f"/v1/datasets/{dataset['id']}/read", json={"label_column": "second"})["version"] == 2

    rows = site.rows(site.clean(dataset))
    assert [file for file, row in rows.items() if row["label"] != true_colour(file)] == ["red-000.png"]
    assert site.read(flat[0], more=flat[1], data={"label_column": "second", "format": ""})["images"] == 90


def test_the_demo_dataset(site):
    dataset = site.done("datasets", site.ok("POST", "/v1/demo"))
    assert (dataset["status"], len(dataset["classes"])) == ("succeeded", 10)


def test_the_report_tells_of_merged_spellings_and_unmatched_rows(site):
    files = {name.split("/")[1]: data for name, data in colour_files(wrong=0).items()}
    rows = [f"{name},{'Red' if name == 'red-000.png' else true_colour(name)}" for name in [*files, "red-gone.png"]]
    job = site.clean(site.read(files | {"labels.csv": "\n".join(["file,label", *rows]).encode()}))
    report = site.ok("GET", f"{job}/report.json")
    assert report["notes"] == ["Read 'Red' as the class 'red', in 1 of the rows."]
    assert [row["file"] for row in report["unmatched"]] == ["red-gone.png"]


def test_every_tus_answer_names_the_version(site):
    answers = (
        site.options("/v1/uploads"),
        site.post("/v1/uploads"),
        site.head("/v1/uploads/gone", headers={"Tus-Resumable": "1.0.0"}),
    )
    assert [(one.status_code, one.headers["tus-resumable"]) for one in answers] == [
        (204, "1.0.0"),
        (412, "1.0.0"),
        (404, "1.0.0"),
    ]
