import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from benchmarks.harness.samples import COLOURS, colour_files, picture, true_colour
from care_core.service.review.spot_check import wilson

WRONG, RIGHT = "green/red-000.png", "red/red-010.png"


def decide(site, job, verdict, *files, **more):
    body = {"verdict": verdict, "positions": [site.position(job, file) for file in files]} | more
    return site.ok("POST", f"{job}/decisions", json=body)


def answer(site, job, verdict, positions):
    return site.ok("POST", f"{job}/decisions", json={"verdict": verdict, "positions": positions, "spot_check": True})


def outcome(site, job, file):
    row = site.rows(job)[file]
    return row["label"], row["action"], row["decision"]


def test_the_grid_filters_and_explains(site, job):
    def files(**query):
        page = site.ok("GET", f"{job}/review", params=query)
        assert page["total"] == len(page["items"])
        return {item["file"] for item in page["items"]}

    assert len(files()) == len(files(split="train")) == len(files(decided=False)) == 90
    assert files(given="green", suggested="red") == {f"green/red-00{number}.png" for number in range(3)}
    assert (len(files(action="relabel")), len(files(label="red"))) == (9, 33)
    assert files(split="test") == files(decided=True) == files(finding="blank") == files(label="'; --") == set()
    pages = [site.ok("GET", f"{job}/review", params={"limit": 40, "offset": start})["items"] for start in (0, 40, 80)]
    assert sorted(item["position"] for page in pages for item in page) == list(range(90))

    item = site.ok("GET", f"{job}/review?given=green&suggested=red")["items"][0]
    assert item["votes"]["neighbours"] == "red"
    assert {true_colour(other["file"]) for other in item["neighbours"]} == {"red"}
    dataset_id = site.ok("GET", job)["dataset_id"]
    shown = Image.open(io.BytesIO(site.get(f"/v1/datasets/{dataset_id}/images/{item['position']}").content))
    assert shown.getpixel((9, 9)) == pytest.approx(COLOURS["red"], abs=40)
    assert site.get(f"/v1/datasets/{dataset_id}/images/90").status_code == 404


def test_findings_reach_the_grid_and_the_table(site):
    files = colour_files()
    job = site.clean(site.read(files | {"red/copy.png": files[RIGHT]}))
    flagged = site.ok("GET", f"{job}/review?finding=exact_duplicate")["items"]
    pairs = [{item["file"], item["findings"][0]["related"]["file"]} for item in flagged]
    assert pairs and all(pair == {"red/copy.png", RIGHT} for pair in pairs)
    row = site.rows(job)[flagged[0]["file"]]
    assert "exact_duplicate" in row["findings"].split()
    assert {row["file"], row["duplicate_of"]} == pairs[0]


def test_decisions_override_the_method_and_can_be_undone(site, job):
    assert outcome(site, job, WRONG) == ("red", "relabel", "")
    first = decide(site, job, "reject", WRONG, reviewer="=me")
    assert outcome(site, job, WRONG) == ("green", "keep", "reject")
    assert (site.rows(job)[WRONG]["decided_by"], site.rows(job)[WRONG]["decided_at"][:19]) == ("'=me", first["at"][:19])
    second = decide(site, job, "label", WRONG, RIGHT, label="blue")
    assert outcome(site, job, WRONG) == outcome(site, job, RIGHT) == ("blue", "relabel", "label")
    third = decide(site, job, "drop", RIGHT)
    assert [step["id"] for step in site.ok("GET", f"{job}/decisions")["items"]] == [
        third["id"],
        second["id"],
        first["id"],
    ]

    site.ok("DELETE", f"{job}/decisions/{second['id']}")
    assert (outcome(site, job, WRONG), outcome(site, job, RIGHT)) == (
        ("green", "keep", "reject"),
        ("red", "drop", "drop"),
    )
    assert site.delete(f"{job}/decisions/{second['id']}").status_code == 404


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.sets(st.integers(0, 3), min_size=1), st.sampled_from(list(COLOURS))), max_size=4),
    st.randoms(),
)
def test_the_latest_step_that_is_not_undone_stands(site, job, steps, random):
    made = {
        site.ok("POST", f"{job}/decisions", json={"verdict": "label", "label": label, "positions": list(rows)})["id"]: (
            rows,
            label,
        )
        for rows, label in steps
    }
    for step in random.sample(list(made), len(made)):
        site.ok("DELETE", f"{job}/decisions/{step}")
        del made[step]
        standing = {item["position"]: item["label"] for item in site.ok("GET", f"{job}/review?decided=true")["items"]}
        assert standing == {row: label for rows, label in made.values() for row in rows}


def test_deciding_in_bulk_and_bad_decisions(site, job):
    step = site.ok("POST", f"{job}/decisions", json={"verdict": "accept", "selection": {"action": "relabel"}})
    assert (step["count"], step["by"]) == (9, "local")
    for body, words in [
        ({"verdict": "label", "label": "pink", "positions": [0]}, "no class 'pink'"),
        ({"verdict": "drop", "positions": [0, 90]}, "position 90"),
        ({"verdict": "drop"}, "positions or selection"),
    ]:
        assert words in site.post(f"{job}/decisions", json=body).json()["detail"]
    assert site.ok("GET", f"{job}/review?decided=true")["total"] == 9


def test_cleaning_again_locks_decisions_in_and_embeds_nothing(site, job):
    decide(site, job, "reject", WRONG)
    decide(site, job, "drop", RIGHT)
    again = site.done("jobs", site.ok("POST", f"{job}/again", json={"seed": 3}))
    again = f"/v1/jobs/{again['id']}"
    report, row = site.ok("GET", f"{again}/report.json"), site.rows(again)[WRONG]
    assert (row["label"], row["action"], row["suggested_label"]) == ("green", "keep", "red")
    assert (site.ok("GET", f"{job}/report.json")["embedded"], report["embedded"]) == (90, 0)
    assert (report["options"]["seed"], report["options"]["epochs"]) == (3, 2)
    assert sum(item["count_after"] for item in report["classes"]) == 89


def test_the_spot_check(site, job):
    assert site.ok("GET", f"{job}/spot-check") == dict.fromkeys(["size", "decided", "wrong"], 0) | dict.fromkeys(
        ["estimate", "low", "high"]
    )
    decide(site, job, "accept", WRONG)
    assert site.ok("POST", f"{job}/spot-check")["size"] == 89
    sample = [item["position"] for item in site.ok("GET", f"{job}/review?spot_check=true")["items"]]
    assert sample != sorted(sample)
    answer(site, job, "accept", sample[:18])
    answer(site, job, "drop", sample[18:20])
    check = site.ok("GET", f"{job}/spot-check")
    assert (check["decided"], check["wrong"], check["estimate"]) == (20, 2, round(0.1 * 69 / 90, 4))
    assert check["low"] < check["estimate"] < check["high"]


def test_cleaning_again_fits_the_answers_that_were_given_in_the_samples_order(site, job):
    def answers():
        return site.ok("GET", f"{site.clean(dataset)}/report.json")["answers"]

    dataset = {"id": site.ok("GET", job)["dataset_id"]}
    decide(site, job, "accept", WRONG)
    site.ok("POST", f"{job}/spot-check")
    sample = [item["position"] for item in site.ok("GET", f"{job}/review?spot_check=true")["items"]]
    first = answer(site, job, "accept", sample[:10])
    answer(site, job, "drop", sample[10:12])
    answer(site, job, "accept", sample[12:30] + sample[31:40])
    assert answers() == 28
    site.ok("DELETE", f"{job}/decisions/{first['id']}")
    assert answers() == 0


def test_the_interval_is_wilsons():
    from scipy.stats import binomtest

    for hits in (0, 7, 100):
        assert wilson(hits, 100) == pytest.approx(binomtest(hits, 100).proportion_ci(method="wilson"), abs=1e-4)


def test_classes_can_be_merged_and_renamed(site):
    dataset = site.read(colour_files(wrong=0))
    job = site.clean(dataset, class_map={"green": "cool", "blue": "cool", "red": "warm"}, descriptions={"red": "red"})
    assert site.ok("GET", f"{job}/frequencies")["classes"] == ["cool", "warm"]
    rows = site.rows(job)
    assert all(row["label"] == ("warm" if true_colour(file) == "red" else "cool") for file, row in rows.items())
    assert (rows["blue/blue-000.png"]["given_label"], rows["blue/blue-000.png"]["action"]) == ("blue", "keep")

    decide(site, job, "label", "blue/blue-000.png", label="warm")
    decide(site, job, "accept", "blue/blue-001.png")
    unmapped = site.clean(dataset)
    assert [outcome(site, unmapped, f"blue/blue-00{number}.png")[0] for number in (0, 1)] == ["red", "blue"]


@pytest.mark.parametrize(
    ("class_map", "words"), [({"pink": "red"}, "no class 'pink'"), ({"blue": "red", "green": "red"}, "two classes")]
)
def test_bad_class_maps(site, class_map, words):
    job = site.ok("POST", "/v1/jobs", json={"dataset_id": site.read()["id"], "class_map": class_map})
    assert words in site.done("jobs", job)["error"]


def test_a_new_version_keeps_decisions_and_embeds_only_its_own_images(site, job):
    first = site.ok("GET", job)["dataset_id"]
    decide(site, job, "reject", WRONG)
    added = {f"red/red-{number}.png": picture(COLOURS["red"], number) for number in (500, 501)}
    added |= {"white/white-1.png": picture((250, 250, 250)), RIGHT: colour_files()[RIGHT]}
    second = site.read(added, f"/v1/datasets/{first}/versions")
    assert (second["version"], second["parent_id"], second["images"], second["name"]) == (2, first, 93, "set.zip")
    assert [(item["name"], item["count"]) for item in second["classes"]][2:] == [("red", 32), ("white", 1)]
    assert second["skipped"] == [{"file": RIGHT, "reason": "an earlier version holds this image", "used": False}]
    decide(site, job, "drop", RIGHT)
    assert site.ok("GET", f"/v1/datasets/{first}")["images"] == 90

    site.ok("DELETE", f"/v1/datasets/{first}")
    later = site.clean(second)
    assert site.ok("GET", f"{later}/report.json")["embedded"] == 3
    assert (outcome(site, later, WRONG)[::2], outcome(site, later, RIGHT)[1]) == (("green", "reject"), "drop")
    assert {site.get(f"/v1/datasets/{second['id']}/images/{position}").status_code for position in (0, 92)} == {200}
    site.ok("DELETE", f"/v1/datasets/{second['id']}")
    assert not list(site.settings.data_dir.glob("blobs/*/*"))


def test_a_version_cannot_change_an_image(site):
    first = site.read()
    assert RIGHT in site.read({RIGHT: picture(seed=9)}, f"/v1/datasets/{first['id']}/versions")["error"]
