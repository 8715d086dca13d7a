"""Whatever the options and decisions, the grid, the report and every export tell the same story."""

import csv
import io
import json
import re
from collections import Counter
from pathlib import PurePosixPath

import numpy as np
import pyarrow.parquet as parquet
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from benchmarks.harness.samples import colour_files
from care_core.schemas.formats import EXPORTS
from tests.care_core.datasets.support import labels, read

FILES = {f"train/{name}": data for name, data in colour_files(12, 2).items()} | {
    f"test/{name.replace('-', '-t')}": data for name, data in colour_files(3, 1, seed=1).items()
}
TABLE = "file,label\n" + "".join(f"{file},{'' if '-011' in file else file.split('/')[1]}\n" for file in FILES)
CLASS_MAPS = [{}, {"red": "warm"}, {"green": "blue"}, {"green": "blue", "blue": "navy"}, {"red": "blue", "blue": "red"}]

options = st.fixed_dictionaries(
    {"class_map": st.sampled_from(CLASS_MAPS)},
    optional={"suggest_only": st.just(True), "min_confidence": st.just(0.999)},
)
decisions = st.tuples(
    st.sampled_from(["accept", "reject", "drop", "label", "new class"]),
    st.lists(st.integers(0, len(FILES) - 1), min_size=1, max_size=12, unique=True),
    st.integers(0, 5),
)
moves = st.lists(decisions | st.tuples(st.sampled_from(["undo", "redo"]), st.just([]), st.integers(0, 5)), min_size=2)


def play(site, job, moves):
    for verdict, positions, number in moves[:6]:
        steps = site.ok("GET", f"{job}/decisions?with_undone=true")["items"]
        classes = site.ok("GET", f"{job}/frequencies")["classes"]
        fields = {
            "label": {"label": classes[number % len(classes)]},
            "new class": {"verdict": "label", "label": "mauve", "new_class": True},
        }
        if positions:
            request = {"verdict": verdict, "positions": positions} | fields.get(verdict, {})
            site.ok("POST", f"{job}/decisions", json=request)
        elif fitting := [step["id"] for step in steps if step["undone"] == (verdict == "redo")]:
            step = f"{job}/decisions/{fitting[number % len(fitting)]}"
            site.ok(*(("POST", f"{step}/redo") if verdict == "redo" else ("DELETE", step)))


def check_grid_and_report(site, job, rows):
    def matches(**selection):
        return site.ok("GET", f"{job}/review", params=selection)

    report, items = site.ok("GET", f"{job}/report.json"), matches()["items"]
    assert {item["file"]: (item["label"] or "", item["action"]) for item in items} == {
        file: (row["label"], row["action"]) for file, row in rows.items()
    }
    assert +Counter(report["actions"]) == Counter(row["action"] for row in rows.values())
    assert {action: matches(action=action)["total"] for action in report["actions"]} == report["actions"]
    assert report["decided"] == matches(decided=True)["total"] == sum(bool(row["decision"]) for row in rows.values())
    for pair in report["confused_pairs"]:
        assert matches(given=pair["given"], suggested=pair["suggested"], split="train")["total"] == pair["count"]
    moved = [item for item in items if item["label"] != item["given_label"]]
    assert report["changed"] + report["newly_labelled"] == len(moved)
    taught = [row["label"] for row in rows.values() if row["split"] == "train" and row["decision"] != "drop"]
    assert +Counter({one["name"]: one["count_after"] for one in report["classes"]}) == Counter(filter(None, taught))
    shown = re.search(r'id="data">(.*?)</script>', site.get(f"{job}/report.html").text)[1]
    assert json.loads(shown)["report"] == report
    return {item["file"] for item in moved}


def check_exports(site, job, rows, moved):
    dropped = {file for file, row in rows.items() if row["decision"] == "drop"}
    for changed_only, files in ((False, rows.keys()), (True, moved | dropped)):
        wanted = {file: rows[file]["label"] for file in files}
        kept = {PurePosixPath(file).name: label for file, label in wanted.items() if file not in dropped}
        for name in EXPORTS["images"]:
            data = site.get(f"{job}/exports/{name}", params={"changed_only": changed_only}).raise_for_status().content
            if name == "probabilities":
                arrays = np.load(io.BytesIO(data))
                likeliest = dict(
                    zip(arrays["files"], arrays["classes"][arrays["probabilities"].argmax(1)], strict=True)
                )
                settled = [file for file in files - dropped if rows[file]["decision"] and rows[file]["label"]]
                assert likeliest.keys() == wanted.keys()
                assert all(likeliest[file] == wanted[file] for file in settled if rows[file]["action"] != "review")
            elif name in ("csv", "jsonl", "parquet"):
                assert {row["file"]: row["label"] or "" for row in records(name, data)} == wanted, name
            elif name == "table":
                assert {PurePosixPath(row["file"]).name: row["label"] for row in records("csv", data)} == kept
            elif name.startswith("wanted"):
                listed = records("csv", data) if name == "wanted" else (task["data"] for task in json.loads(data))
                open_rows = (file for file in files if not rows[file]["decision"] and rows[file]["action"] != "drop")
                doubtful = {file for file in open_rows if float(rows[file]["confidence"]) <= 0.99}
                assert {row["file"] for row in listed} == doubtful
            elif name == "label-studio":
                assert len(json.loads(data)) == len(kept)
            elif any(kept.values()):
                found = {PurePosixPath(file).name: label or "" for file, label in labels(read(data)).items()}
                assert found == kept, name


def records(name, data):
    if name == "parquet":
        return parquet.read_table(io.BytesIO(data)).to_pylist()
    return map(json.loads, data.splitlines()) if name == "jsonl" else csv.DictReader(io.StringIO(data.decode()))


@settings(max_examples=6, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(options, moves, options, moves)
def test_the_grid_the_report_and_the_exports_agree(site, first, earlier, second, later):
    dataset = site.read(FILES | {"labels.csv": TABLE})
    jobs = [site.clean(dataset, **first)]
    play(site, jobs[0], earlier)
    jobs.append(site.clean(dataset, **second))
    play(site, jobs[1], later)
    for job in jobs:
        rows = site.rows(job)
        check_exports(site, job, rows, check_grid_and_report(site, job, rows))
