"""Several reviewers, their history, and decisions that come from a table."""

import csv
import io
from datetime import timedelta

import pytest

from benchmarks.harness.samples import colour_files
from benchmarks.performance.synthetic_job import fill
from care_core.service.review import claims

RED = "red/red-010.png"


@pytest.fixture
def made_up(site):
    return f"/v1/jobs/{fill(site.store, 150, 12)}"


def decide(site, job, verdict, **fields):
    return site.ok("POST", f"{job}/decisions", json={"verdict": verdict} | fields)["id"]


def handed(site, job, holder, **query):
    page = site.ok("POST", f"{job}/claims/{holder}", params={"limit": 60} | query)
    return [item["position"] for item in page["items"]]


def test_reviewers_are_handed_different_images_until_a_claim_ends(site, made_up, monkeypatch):
    order = [item["position"] for item in site.ok("GET", f"{made_up}/review?limit=150")["items"]]
    assert [handed(site, made_up, holder) for holder in "abac"] == [order[:60], order[60:120], order[:60], order[120:]]
    assert handed(site, made_up, "d") == order[:60]  # Nothing else is left.
    site.ok("PUT", f"{made_up}/claims/a", json={"positions": []})
    monkeypatch.setattr(claims, "LASTS", timedelta())
    assert [handed(site, made_up, holder, limit=5) for holder in "ef"] == [order[:5]] * 2


def test_a_colleagues_decisions_show_and_make_no_page_skip(site, made_up):
    items = site.ok("GET", f"{made_up}/review?limit=150")["items"]
    order = [item["position"] for item in items]
    decide(site, made_up, "drop", positions=order[:60], reviewer="first")
    now = site.ok("PUT", f"{made_up}/claims/second", json={"positions": order[59:61]})
    assert [one and one["by"] for one in map(now["decisions"].get, map(str, order[59:61]))] == ["first", None]
    assert now["progress"]["decided"] == 60
    assert handed(site, made_up, "second", decided=False, after=items[59]["rank"]) == order[60:120]


def test_only_its_own_answers_count_in_the_spot_check(site, made_up):
    site.ok("POST", f"{made_up}/spot-check")
    sample = [item["position"] for item in site.ok("GET", f"{made_up}/review?spot_check=true")["items"]]
    decide(site, made_up, "accept", positions=sample[:80])
    check = site.ok("GET", f"{made_up}/spot-check")
    assert (check["size"], check["decided"], check["estimate"]) == (20, 0, None)
    decide(site, made_up, "drop", positions=sample[80:81], spot_check=True)
    assert site.ok("GET", f"{made_up}/spot-check")["wrong"] == 1


def test_a_step_is_found_undone_and_redone(site, job):
    step = decide(site, job, "label", files=[RED], label="blue")
    assert site.ok("GET", f"{job}/decisions")["items"][0]["examples"][0] | {"position": 0} == {
        "position": 0,
        "file": RED,
        "label": "blue",
    }
    assert [site.delete(f"{job}/decisions/{step}").status_code for _ in range(2)] == [204, 404]
    assert [one["undone"] for one in site.ok("GET", f"{job}/decisions?with_undone=true")["items"]] == [True]
    site.ok("POST", f"{job}/decisions/{step}/redo")
    assert site.rows(job)[RED]["label"] == "blue"


def test_an_undone_decision_leaves_no_trace_in_the_job_that_learnt_from_it(site, job):
    before, step = site.rows(job)[RED], decide(site, job, "label", files=[RED], label="blue")
    again = f"/v1/jobs/{site.done('jobs', site.ok('POST', f'{job}/again', json={}))['id']}"
    assert site.rows(again)[RED]["label"] == "blue"
    site.ok("DELETE", f"{again}/decisions/{step}")
    after = site.rows(again)[RED]
    assert float(after.pop("confidence")) == pytest.approx(float(before.pop("confidence")), abs=0.01)
    assert after == before
    assert site.ok("GET", f"{again}/report.json")["undone_since"] == 1


def test_a_decision_means_the_class_that_the_job_shows(site):
    job = site.clean(dataset := site.read(), class_map={"green": "blue", "blue": "other blue"})
    decide(site, job, "label", files=[RED], label="blue")
    assert (site.rows(job)[RED]["label"], site.rows(site.clean(dataset))[RED]["label"]) == ("blue", "green")


def test_a_new_class_must_be_asked_for(site, job):
    request = {"verdict": "label", "files": [RED], "label": "mauve"}
    assert "new_class" in site.post(f"{job}/decisions", json=request).json()["detail"]
    assert "no new class" in site.post(f"{job}/decisions", json=request | {"label": "Red", "new_class": True}).text
    decide(site, job, **request, new_class=True)
    again = f"/v1/jobs/{site.done('jobs', site.ok('POST', f'{job}/again', json={}))['id']}"
    assert "mauve" in site.ok("GET", f"{again}/frequencies")["classes"]
    assert site.rows(again)[RED]["label"] == "mauve"


def imported(site, job, text, **fields):
    return site.post(f"{job}/decisions/import", files={"table": ("mine.csv", text)}, data=fields)


def test_a_table_of_decisions_is_one_step(site, job):
    step = imported(site, job, "\ufeffimage;label\r\nred-010.png;blue\r\nred-011;green\r\nred-012.png;\r\n").json()[
        "step"
    ]
    assert {file: row["label"] for file, row in site.rows(job).items() if row["decision"]} == {
        RED: "blue",
        "red/red-011.png": "green",
    }
    site.ok("DELETE", f"{job}/decisions/{step['id']}")
    assert site.ok("GET", f"{job}/report.json")["decided"] == 0


def test_only_the_edits_in_a_labels_csv_are_decisions(site, job):
    rows = site.rows(job)
    rows[RED]["label"], rows["red/red-011.png"]["decision"] = "blue", "drop"
    writer = csv.DictWriter(text := io.StringIO(), rows[RED])
    writer.writeheader()
    writer.writerows(rows.values())
    assert imported(site, job, text.getvalue()).json()["step"]["count"] == 2
    assert imported(site, job, site.get(f"{job}/labels.csv").text).json()["step"] is None
    assert [site.rows(job)[file]["decision"] for file in (RED, "red/red-011.png")] == ["label", "drop"]


def test_a_bad_table_is_refused_whole(site):
    job = site.clean(site.read(colour_files(12, 0)))
    for rows, cause in [
        ("lost.png,red,label", "lost.png"),
        ("red-001.png,mauve,label", "no class 'mauve'"),
        ("red-001.png,red,maybe", "'maybe'"),
        ("red-010.png,green,label", "disagree"),
    ]:
        refusal = imported(site, job, f"file,label,decision\nred-010.png,blue,label\n{rows}\n")
        assert (refusal.status_code, cause in refusal.json()["detail"]) == (422, True), refusal.text
    assert site.ok("GET", f"{job}/decisions")["total"] == 0
