"""Later versions of a dataset of boxes."""

import csv
import io
import json

from sqlalchemy import select

from care_core.service.db.tables import Decision
from tests.care_core.datasets.boxes import samples
from tests.care_core.datasets.boxes.samples import BOXES, boxes_in, photos
from tests.care_core.datasets.support import read, unzipped

MORE = {"e": [("fox", 4, 4, 20, 20), ("cat", 30, 8, 20, 20)]}


def route(dataset):
    assert dataset["status"] == "succeeded", dataset["error"]
    return f"/v1/datasets/{dataset['id']}/versions"


def with_table(site, dataset, name, text):
    return site.done("datasets", site.ok("POST", route(dataset), files={"table": (name, text)}))


def again(site, dataset, **options):
    return site.done("datasets", site.ok("POST", f"/v1/datasets/{dataset['id']}/read", json=options))


def decide(site, job, position, label):
    verdict = {"verdict": "label", "label": label, "new_class": True}
    site.ok("POST", f"{job}/decisions", json={"positions": [position]} | verdict)


def rows(site, job):
    return list(csv.DictReader(io.StringIO(site.get(f"{job}/labels.csv").text)))


def decided(site, job):
    return [(row["file"][-5], row.get("box_id"), row["label"]) for row in rows(site, job) if row["decision"]]


def as_cleaned(site, job):
    boxes = {}
    for row in rows(site, job):
        place = (float(row[name]) for name in ("x", "y", "width", "height"))
        boxes.setdefault(row["file"][-5], []).append((row["label"], *place))
    return boxes


def counts(dataset):
    route(dataset)
    return {one["name"]: one["count"] for one in dataset["classes"] if one["count"]}


def test_a_decision_follows_its_box_through_additions_new_labels_and_removals(site):
    first = site.read(photos() | samples.yolo())
    decide(site, site.clean(first), 1, "wolf")
    second = site.read(
        photos(MORE, "val/images")
        | {f"val/{name}": text.replace("train:", "val:") for name, text in samples.yolo(MORE, ["fox", "cat"]).items()},
        route(first),
    )
    redrawn = {"a": [("bird", 1, 1, 9, 9), *BOXES["a"][::-1]], "c": [("dog", 5, 5, 9, 9)]}
    third = with_table(site, second, *samples.coco(redrawn).popitem())
    fourth = site.done("datasets", site.ok("POST", route(third), files={"remove": (None, "images/d.png")}))
    assert counts(fourth) == {"cat": 3, "dog": 3, "bird": 2, "fox": 1}
    assert "images/c.png" not in {one["file"] for one in fourth["skipped"]}

    job = site.clean(fourth)
    assert decided(site, job) == [("a", "971", "wolf")]
    for name in ("yolo", "coco", "voc", "table"):
        data = site.get(f"{job}/exports/{name}").content
        files = unzipped(data) if data.startswith(b"PK") else {"boxes.csv": data}
        back = read(files if name in ("yolo", "voc") else files | photos("abc") | photos(MORE, "val/images"))
        assert (boxes_in(back), back.unmatched) == (as_cleaned(site, job), []), name
        assert [item.file[-5] for item in back.images if item.split == "validation"] == ["e", "e"], name


def test_results_as_new_labels_keep_the_users_file(site):
    first = site.read(photos() | samples.coco())
    second = with_table(site, first, "labels.csv", "file,box_id,label,verified\nimages/a.png,970,fox,1\n")
    third = site.read(photos("f"), route(second))
    assert counts(third) == {"cat": 1, "dog": 2, "bird": 2, "fox": 1}
    files = unzipped(site.get(f"{site.clean(third)}/exports/coco").content)
    own, added = (json.loads(text) for text in files.values())
    assert (own["annotations"][0]["id"], own["annotations"][0]["category_id"], own["categories"][-1]["name"]) == (
        970,
        6,
        "fox",
    )
    assert [image["file_name"] for image in added["images"]] == ["images/f.png"]


def test_a_version_keeps_its_task_unless_it_is_read_again(site):
    files = photos("ab", "pug") | photos("cd", "collie") | samples.voc()
    images = site.read(files)
    assert "keeps its dataset's task" in site.read(photos(MORE) | samples.voc(MORE), route(images))["error"]
    boxes = again(site, images, task="boxes")
    assert "keeps its dataset's task" in site.read(photos("x", "pug") | photos("y", "collie"), route(boxes))["error"]
    assert "nothing to add" in site.read(files, route(boxes))["error"]
    assert "another image at" in site.read({"pug/a.png": samples.photo("x")}, route(boxes))["error"]
    whole = site.read(files | photos(MORE, "pug") | samples.voc(MORE), route(boxes), data={"replace": True})
    assert "2 added" in whole["notes"][0]

    back = again(site, whole, task="images")
    assert counts(back) == {"pug": 3, "collie": 2}
    decide(site, site.clean(back), 0, "pug")
    tags = again(site, back, task="tags")
    with site.store.db.read() as session:
        assert (tags["task"], set(session.scalars(select(Decision.dataset_id)))) == ("tags", {back["id"]})
    assert counts(again(site, tags, task="boxes")) == {"cat": 3, "dog": 2, "bird": 2, "fox": 1}


def test_tags_from_boxes_have_versions_too(site):
    first = site.read(photos() | samples.yolo(), data={"task": "tags"})
    second = site.read(photos("e") | {"labels/e.txt": "1 .5 .5 .2 .2"}, route(first))
    third = with_table(site, second, *samples.coco({"a": BOXES["d"]}).popitem())
    assert (third["task"], counts(third)) == ("tags", {"cat": 1, "dog": 2, "bird": 3})
