"""Exports of boxes: the user's own files with only classes changed, and conversions."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.harness.samples import write_files
from tests.care_core.datasets.boxes import samples
from tests.care_core.datasets.boxes.samples import BOXES, FORMATS, TRUTH, boxes_in, checked, photos
from tests.care_core.datasets.support import Cleaned, read, unzipped

PHOTOS = photos()


def cleaned(files, changes=(), drops=(), renames=(), **options):
    """Boxes are given by their positions. `renames` is the job's class_map."""
    job, renames = Cleaned(files, **options), dict(renames)
    for at, row in enumerate(job.rows):
        name = renames.get(row.given_label, row.given_label)
        job.rows[at] = row._replace(
            given_class=name, label=dict(changes).get(at, name), decision="drop" * (at in drops) or None
        )
    return job


def exported(job, layout, changed_only=False):
    name, data = job.file(layout).name, job.export(layout, changed_only)
    return unzipped(data) if name.endswith(".zip") else {name: data}


def read_back(job, layout, changed_only=False):
    files = exported(job, layout, changed_only)
    return read(files if layout in ("yolo", "voc", "cvat") else PHOTOS | files)


def as_bytes(files):
    return {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}


@pytest.mark.parametrize("layout", ["yolo", "coco", "voc", "label-studio", "table"])
def test_with_no_change_files_come_back_byte_for_byte(layout):
    own = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in FORMATS[layout]().items()}
    back = exported(cleaned(PHOTOS | own), layout)
    if len(own) > 1:
        assert back == as_bytes(PHOTOS | own)
    else:
        assert [*back.values()] == [*as_bytes(own).values()]


@pytest.mark.parametrize("layout", FORMATS)
@settings(max_examples=6)
@given(
    st.dictionaries(st.integers(0, 5), st.sampled_from(["cat", "dog", "é, <new>"]), max_size=3),
    st.sets(st.integers(0, 5), max_size=2),
    st.dictionaries(st.sampled_from(samples.NAMES), st.sampled_from([*samples.NAMES, "pet"])),
)
def test_every_export_holds_what_the_job_decided(layout, changes, drops, renames):
    job = cleaned(PHOTOS | FORMATS[layout](), changes, drops, renames)
    expected = {}
    for row in (row for row in job.rows if not row.dropped):
        expected.setdefault(row.file[-5], []).append((row.label, *(round(value, 2) for value in row.box[1:5])))
    for export in FORMATS if layout == "coco" else [layout, "coco"]:
        back = read_back(job, export)
        assert (boxes_in(back), back.unmatched) == (expected, []), export
        assert "c.png" in " ".join(dict(back.skipped)), export


@pytest.mark.parametrize("layout", FORMATS)
def test_changed_only_has_the_changed_images_with_all_their_boxes(layout):
    job = cleaned(PHOTOS | FORMATS[layout](), {0: "bird"})
    for export in (layout, "table"):
        assert boxes_in(read_back(job, export, True)) == {"a": [("bird", *BOXES["a"][0][1:]), BOXES["a"][1]]}


def test_yolo_keeps_its_numbers_and_its_comments():
    files = samples.yolo() | {"labels/d.txt": "2  0.80 0.125 .35 0.2 0.99\r\nnot a box\r\n"}
    back = exported(cleaned(PHOTOS | files, {5: "no"}, renames={"cat": "kitten"}), "yolo")
    assert back["data.yaml"] == b"# Pets\ntrain: images\nnc: 4\nnames: [kitten, dog, bird, 'no']  # In order\n"
    assert back["labels/d.txt"] == b"3  0.80 0.125 .35 0.2 0.99\r\nnot a box\r\n"
    assert back["labels/a.txt"] == files["labels/a.txt"].encode()


def test_coco_keeps_ids_masks_and_crowds():
    whole = samples.coco_of()
    whole["annotations"][0] |= {"segmentation": [[8, 4, 24, 4, 24, 14]], "attributes": {"category_id": 1}}
    whole["annotations"].append(whole["annotations"][1] | {"id": 7, "iscrowd": 1})
    text = json.dumps(whole).replace("[8, 4, 16, 10]", "[8.00, 4e0, 16, 10]")
    back = cleaned(PHOTOS | {"a.json": text}, {0: "fox"}, {2}, {"dog": "bird"}).export("coco").decode()
    for at, category in {0: 6, 1: 5, 6: 5}.items():
        whole["annotations"][at]["category_id"] = category
    del whole["annotations"][2], whole["categories"][1]
    whole["categories"].append({"id": 6, "name": "fox", "supercategory": ""})
    assert (json.loads(back), "[8.00, 4e0, 16, 10]" in back) == (whole, True)


def test_splits_outlast_every_conversion():
    files = samples.yolo() | {"data.yaml": "train: t.txt\nval: v.txt\nnames: [cat, dog, bird]"}
    job = cleaned(
        PHOTOS | files | {"t.txt": "images/a.png\nimages/b.png\n", "v.txt": "images/d.png\n"}, {0: "dog", 5: "cat"}
    )
    for export, changed_only in [*((name, False) for name in FORMATS), ("yolo", True)]:
        splits = {item.file[-5]: item.split for item in read_back(job, export, changed_only).images}
        assert (splits["a"], splits["d"]) == ("train", "validation"), export
    assert yaml.safe_load(exported(job, "yolo", True)["data.yaml"])["val"] == "val.txt"


def test_lists_in_a_table_lose_their_dropped_boxes_and_gain_new_classes():
    lines = (
        {"file_name": f"{name}.png", "size": [80, 40]}
        | {"objects": {"bbox": [box[1:] for box in own], "category": [samples.NAMES.index(box[0]) for box in own]}}
        for name, own in BOXES.items()
    )
    records = PHOTOS | {"metadata.jsonl": "".join(json.dumps(line) + "\n" for line in lines)}
    expected = TRUTH | {"a": [("fox", *BOXES["a"][1][1:])]}
    for files, options in ((samples.hugging_face(), {}), (records, {"class_names": samples.NAMES})):
        back = exported(cleaned(files, {1: "fox"}, {0}, **options), "table")
        assert boxes_in(checked(back | (PHOTOS if options else {}))) == expected
    assert json.loads(back["metadata.jsonl"].splitlines()[0])["size"] == [80, 40]


def test_a_column_of_class_numbers_follows_the_names():
    text = "file,class_name,class_id,xmin,ymin,xmax,ymax\na,cat,0,1,1,9,9\na,dog,1,2,2,9,9\nb,dog,1,2,2,9,9\n"
    back = cleaned(PHOTOS | {"t.csv": text}, {0: "dog", 2: "fox"}).export("table").decode()
    assert back == text.replace("cat,0", "dog,1").replace("b,dog,1", "b,fox,2")


def test_pycocotools_and_datumaro_read_the_same_annotations(tmp_path):
    import datumaro
    from pycocotools.coco import COCO

    def seen(folder, kind):
        dataset = datumaro.Dataset.import_from(str(folder), kind)
        names = dataset.categories()[datumaro.AnnotationType.label]
        boxes = {item.id: [one for one in item.annotations if isinstance(one, datumaro.Bbox)] for item in dataset}
        return {name: [(names[one.label].name, *one.get_bbox()) for one in own] for name, own in boxes.items()}

    job = cleaned(PHOTOS | samples.yolo())
    first = write_files(tmp_path / "first", exported(job, "cvat"))
    assert seen(first, "cvat") == BOXES
    made = datumaro.Dataset.import_from(str(first), "cvat").transform("map_subsets", mapping={"annotations": "train"})
    for layout, kind in {"coco": "coco_instances", "voc": "voc_detection", "cvat": "cvat"}.items():
        made.export(str(theirs := tmp_path / layout), kind, save_media=True)
        files = {str(path.relative_to(theirs)): path.read_bytes() for path in theirs.rglob("*") if path.is_file()}
        back = exported(cleaned(files), layout)
        back = files | {min(files): back["coco.json"]} if layout == "coco" else back
        expected = seen(theirs, kind)
        assert seen(write_files(tmp_path / f"{layout}-back", back), kind) == expected
        assert {name: sorted(own) for name, own in expected.items()} == {name: sorted(BOXES[name]) for name in BOXES}
    converted = COCO(write_files(tmp_path, exported(job, "coco")) / "coco.json")
    found = [(converted.cats[one["category_id"]]["name"], *one["bbox"]) for one in converted.anns.values()]
    assert (found, len(converted.imgs)) == ([box for own in BOXES.values() for box in own], len(BOXES))
