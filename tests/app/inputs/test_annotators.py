import json

import numpy as np
import pandas as pd

import care_core
from benchmarks.harness.samples import COLOURS, picture, voted_files

FILES, CAST = voted_files()


def table(cast):
    return "votes.csv", "file,annotator,label\n" + "".join(f"{file},{by},{label}\n" for file, by, label in cast)


def test_from_votes_to_a_ranking_and_to_more_labels(site):
    dataset = site.read(FILES, more={"table": table(CAST)})
    job = site.clean(dataset)
    rows, report = site.rows(job), site.ok("GET", f"{job}/report.json")
    assert all(row["label"] == file.partition("-")[0] for file, row in rows.items())
    first = rows["red-000.png"]
    assert sum(json.loads(first["votes"]).values()) == 4
    assert float(first["agreement"]) == round(json.loads(first["votes"])[first["given_label"]] / 4, 4)
    ranked = {one["name"]: one for one in report["annotators"]}
    assert (list(ranked)[:2], [name for name in ranked if ranked[name]["guesses"]]) == (["sound", "sure"], ["clicker"])
    habit = ranked["swapper"]["confusions"][0]
    query = {"annotator": "swapper", "voted": habit["given"], "suggested": habit["suggested"]}
    page = site.ok("GET", f"{job}/review", params=query)
    assert (page["total"], habit["habit"]) == (habit["count"], True)
    assert {"label": habit["given"], "annotator": "swapper"} in page["items"][0]["annotations"]
    assert site.get(f"{job}/exports/table").text.splitlines()[0] == "file,annotator,label,consensus"

    step = site.ok("POST", f"{job}/decisions", json={"verdict": "label", "label": "blue", "files": ["red-000.png"]})
    again = site.clean(dataset, class_map={"green": "lime"})
    assert site.rows(again)["red-000.png"]["label"] == "blue"
    site.ok("DELETE", f"{job}/decisions/{step['id']}")
    assert site.rows(again)["red-000.png"]["label"] == "red"

    more = [("red-000.png", "fourth", "red"), ("red-001.png", "clicker", "red"), ("red-002.png", "fourth", "")]
    route = f"/v1/datasets/{dataset['id']}/versions"
    version = site.done("datasets", site.ok("POST", route, files={"table": ("more.csv", table(more)[1])}))
    site.ok("DELETE", f"/v1/datasets/{dataset['id']}")
    later = site.rows(site.clean(version))
    assert [sum(json.loads(later[file]["votes"]).values()) for file, *_ in more] == [5, 4, 4]


def test_the_images_to_label_next(site):
    files = {f"{name}.png": picture(seed=at) for at, name in enumerate(["a", "b", "c", *range(57)])}
    cast = [
        (file, by, "xy"[(at + (by == "two" and at < 3)) % 2]) for at, file in enumerate(files) for by in ("one", "two")
    ]
    job = site.clean(site.read(files, more={"table": table(cast)}))
    wanted = site.rows(job, "exports/wanted")
    assert set(list(wanted)[:3]) == {"a.png", "b.png", "c.png"}
    assert [wanted["a.png"][name] for name in ("labels_so_far", "labelled_by")] == ["2", "one; two"]
    site.ok("POST", f"{job}/decisions", json={"verdict": "accept", "files": ["a.png"]})
    tasks = site.ok("GET", f"{job}/exports/wanted-tasks")
    assert [one["data"]["file"] for one in tasks] == [file for file in wanted if file != "a.png"]
    assert tasks[0].keys() == {"data"}


def test_dataframes_of_votes(tiny_clip):
    frame = pd.DataFrame(CAST, columns=["name", "annotator", "label"]).assign(
        image=lambda rows: rows["name"].map(FILES)
    )
    wide = frame.pivot(index="name", columns="annotator", values="label").assign(
        image=lambda rows: rows.index.map(FILES)
    )
    for data, options in (
        (frame, {}),
        (wide.reset_index(), {"annotator_columns": ["sound", "sure", "swapper", "clicker"]}),
    ):
        result = care_core.clean(data, encoders=[tiny_clip], epochs=1, progress=False, file_column="image", **options)
        truth = data["name"].str.partition("-")[0].tolist()
        assert (
            result.corrected["consensus"].tolist()
            == np.array(result.classes)[result.soft_labels.argmax(1)].tolist()
            == truth
        )
        assert (np.count_nonzero(result.weights), len(result.report.annotators), set(result.classes)) == (
            len(FILES),
            4,
            set(COLOURS),
        )
