import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.harness.samples import zipped
from care_core.datasets.limits import Limits
from care_core.errors import InputError
from tests.care_core.datasets.support import PNG, hugging_face, labels, parquet, pictures, places, read, tarred, task

FLAT = pictures("a.jpg", "b.jpg", "c.jpg")
PETS = {"a.jpg": "cat", "b.jpg": "dog", "c.jpg": "cat"}


@pytest.mark.parametrize("wrapper", ["", "my-test-data/"])
def test_kaggle(wrapper):
    files = pictures("train_images/1.jpg", "train_images/2.jpg", "test_images/1.jpg") | {
        "train.csv": "id_code,diagnosis\n1,0\n2,4\n",
        "test.csv": "id_code\n1\n",
        "sample_submission.csv": "id_code,diagnosis\n1,3\n",
    }
    contents = read({wrapper + path: data for path, data in files.items()})
    assert (contents.layout, contents.root) == ("table", wrapper)
    assert places(contents) == {
        "train_images/1.jpg": ("train", "0"),
        "train_images/2.jpg": ("train", "4"),
        "test_images/1.jpg": ("test", None),
    }
    assert "submission" in dict(contents.skipped)["sample_submission.csv"]


@pytest.mark.parametrize(
    ("name", "split"), [("trainLabels.csv", "train"), ("labels.csv", "train"), ("testLabels.csv", "test")]
)
def test_ids_that_every_split_has(name, split):
    found = labels(read(pictures("train/1.png", "test/1.png") | {name: "id,label\n1,cat\n"}))
    assert [file for file, label in found.items() if label] == [f"{split}/1.png"]


def test_masks_beside_the_images_are_not_a_class():
    files = pictures("images/a.png", "images/b.png", "masks/a_mask.png", "masks/b_mask.png")
    assert [item.name for item in read(files | {"t.csv": "id,finding\na,ill\nb,well\n"}).classes] == ["ill", "well"]


def test_a_table_for_the_one_split_without_class_folders():
    files = pictures("train/n1/images/a.jpg", "train/n2/images/b.jpg", "val/images/c.jpg")
    found = places(read(files | {"val/val_annotations.txt": "c.jpg\tn2\t0\t32\n"}))
    assert list(found.values()) == [("train", "n1"), ("train", "n2"), ("validation", "n2")]


def test_a_test_table_does_not_lend_its_other_columns_as_labels():
    files = {"train.csv": "image_name,sex,target\na,m,0\nb,f,1\n", "test.csv": "image_name,sex\nc,m\n"}
    assert places(read(FLAT | files)) == {"a.jpg": ("train", "0"), "b.jpg": ("train", "1"), "c.jpg": ("test", None)}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("metadata.csv", "file_name,label\na.jpg,{}\n"),
        ("metadata.jsonl", '{{"file_name": "a.jpg", "label": "{}"}}\n'),
        ("metadata.parquet", None),
    ],
)
def test_imagefolder(name, data):
    files = pictures("training/a.jpg", "dev/a.jpg", "eval/a.jpg")
    for folder, label in {"training": "cat", "dev": "dog", "eval": "eel"}.items():
        files[f"{folder}/{name}"] = data.format(label) if data else parquet({"file_name": ["a.jpg"], "label": [label]})
    contents = read(files)
    assert contents.layout == "imagefolder"
    assert list(places(contents).values()) == [("validation", "dog"), ("test", "eel"), ("train", "cat")]


def test_a_lone_parquet_file():
    data = hugging_face(["a.jpg", "a.jpg", None, "/home/me/b.jpg", "c.jpg"], [0, 1, -1, 1, 0], [PNG] * 4 + [b"x"])
    contents = read(data, name="pets.parquet")
    assert contents.layout == "parquet"
    assert labels(contents) == {"a.jpg": "cat", "00000002-a.jpg": "dog", "pets-00000003": None, "b.jpg": "dog"}
    assert [skip.file for skip in contents.skipped] == ["c.jpg"]


def test_parquet_shards_name_their_splits():
    shards = {f"data/{split}-00000-of-00001.parquet": hugging_face(["a.jpg"], [1]) for split in ("train", "test")}
    contents = read(shards | {"README.md": "A card", "banner.png": PNG})
    assert list(places(contents).values()) == [("test", "dog"), ("train", "dog")]
    assert sorted(dict(contents.skipped)) == ["README.md", "banner.png"]


def test_parquet_that_only_names_its_images():
    data = hugging_face(["a.jpg", "b.jpg", "c.jpg"], [0, 1, 0], [None, None, PNG])
    found = labels(read(pictures("a.jpg", "b.jpg") | {"pets.parquet": data}))
    assert found == {"a.jpg": "cat", "b.jpg": "dog", "pets.parquet/c.jpg": "cat"}


def test_label_studio_json():
    tasks = [
        task("/data/upload/3/8f2a11bc-a.jpg", "cat"),
        task("/data/upload/3/0b2a11bc-my_caf%C3%A9.jpg", "dog"),
        task("/data/local-files/?d=pets/b.jpg", "eel", was_cancelled=True),
        task("https://example.org/pets/c.jpg?signature=1", "cat"),
    ]
    tasks[3]["annotations"] += task("", "dog", ground_truth=True)["annotations"]
    contents = read(FLAT | pictures("my café.jpg"), table=("project-3.json", json.dumps(tasks)))
    assert (contents.layout, contents.unmatched) == ("label-studio", [])
    assert labels(contents) == {"a.jpg": "cat", "my café.jpg": "dog", "b.jpg": None, "c.jpg": "dog"}


def test_label_studio_with_two_sets_of_choices():
    tasks = [task("a.jpg", "cat", control="kind"), task("b.jpg", "sharp", control="focus")]
    files = FLAT | {"export.json": json.dumps(tasks)}
    with pytest.raises(InputError, match=r"'focus', 'kind' could each be the label.*label_column"):
        read(files)
    assert labels(read(files, label_column="kind")) == {"a.jpg": "cat", "b.jpg": None, "c.jpg": None}


def test_label_studio_csv():
    rows = "".join(f"{at},1,{PETS[name]},{at},/data/upload/3/8f2a11bc-{name},1.5\n" for at, name in enumerate(PETS))
    contents = read(FLAT | {"export.csv": "annotation_id,annotator,animal,id,image,lead_time\n" + rows})
    assert (contents.layout, labels(contents)) == ("label-studio", PETS)


def test_cvat_imagenet():
    contents = read(pictures("cat/a.jpg", "dog/b.jpg", "no_label/c.jpg") | {"synsets.txt": "cat\ndog\n"})
    assert list(labels(contents).values()) == ["cat", "dog", None]


def test_cvat_project():
    images = '<image name="a.jpg" subset="Train"><tag label="cat"/></image><image name="a.jpg" subset="Test"/>'
    files = pictures("images/Train/a.jpg", "images/Test/a.jpg") | {
        "annotations.xml": f"<annotations>{images}</annotations>"
    }
    assert places(read(files)) == {"images/Train/a.jpg": ("train", "cat"), "images/Test/a.jpg": ("test", None)}


def test_xml_entities_are_refused():
    xml = '<!DOCTYPE a [<!ENTITY e "cat">]><annotations><image name="a.jpg"><tag label="&e;"/></image></annotations>'
    with pytest.raises(InputError, match="not plain, whole XML"):
        read(FLAT | {"annotations.xml": xml})


def test_roboflow():
    header = "filename, Unlabeled, label, split\n"
    files = pictures("train/a.jpg", "train/b.jpg", "valid/a.jpg") | {
        "train/_classes.csv": header + "a.jpg, 0, 1, 0\nb.jpg, 1, 0, 0\n",
        "valid/_classes.csv": header + "a.jpg, 0, 0, 1\n",
    }
    contents = read(files)
    assert contents.layout == "roboflow"
    assert list(places(contents).values()) == [("train", "label"), ("train", None), ("validation", "split")]


def test_roboflow_with_columns_moved_and_added():
    table = "cat,dog,filename,Remarks\n1,0,a.jpg,checked\n0,1,b.jpg,\n1,0,c.jpg,\n"
    assert labels(read(FLAT | {"_classes.csv": table})) == PETS


def test_one_hot_columns_under_any_name():
    assert labels(read(FLAT | {"truth.csv": "image,cat,dog\na,1.0,0.0\nb,0.0,1.0\nc,1.0,0.0\n"})) == PETS


@pytest.mark.parametrize(("suffix", "form"), [("cls", "{}"), ("json", '{{"label": {}, "width": 8}}')])
def test_webdataset(suffix, form):
    def shard(*numbers):
        samples = {f"{at}.{suffix}": form.format(number).encode() for at, number in enumerate(numbers)}
        return tarred(samples | pictures(*(f"{at}.jpg" for at in range(len(numbers)))))

    contents = read({"train-0.tar": shard(0, 1), "val-0.tar": shard(1, -1), "classes.txt": "cat\ndog\n"})
    assert contents.layout == "webdataset"
    assert list(places(contents).values()) == [
        ("train", "cat"),
        ("train", "dog"),
        ("validation", "dog"),
        ("validation", None),
    ]
    assert labels(read(shard(3, 5))) == {"0.jpg": "3", "1.jpg": "5"}


def test_pickles_are_never_opened(monkeypatch):
    shard = tarred({"0.jpg": PNG, "0.pyd": pickle.dumps(1), "0.cls": b"1"})
    for name in ("load", "loads"):
        monkeypatch.setattr(pickle, name, lambda *_: pytest.fail("unpickled"))
    contents = read(shard)
    assert ("0.pyd" in dict(contents.skipped), labels(contents), contents.unmatched) == (True, {"0.jpg": "1"}, [])


def test_imagenet_lt():
    files = pictures("train/n01/a.JPEG", "train/n02/b 2.JPEG", "train/n02/c.JPEG", "train/n02/d.JPEG", "val/n01/e.JPEG")
    files |= {
        "ImageNet_LT_train.txt": "train/n01/a.JPEG 0\ntrain/n02/b 2.JPEG 1\n",
        "ImageNet_LT_val.txt": "train/n02/c.JPEG 2\n",
        "ImageNet_LT_test.txt": "val/n01/e.JPEG 0\n",
        "classnames.txt": "tench\ncrane\ncrane\n",
    }
    contents = read(files)
    assert contents.layout == "lists"
    assert list(places(contents).values()) == [
        ("train", "tench"),
        ("train", "crane (1)"),
        ("validation", "crane (2)"),
        ("test", "tench"),
    ]
    assert dict(contents.skipped)["train/n02/d.JPEG"] == "in none of the lists"


def test_clothing1m():
    files = pictures("images/0/00/a.jpg", "images/1/00/b.jpg", "images/1/01/c.jpg") | {
        "noisy_label_kv.txt": "images/0/00/a.jpg 0\nimages/1/00/b.jpg 0\n",
        "clean_label_kv.txt": "images/1/00/b.jpg 1\nimages/1/01/c.jpg 1\n",
        "clean_test_key_list.txt": "images/1/01/c.jpg\n",
        "category_names_chn.txt": "T恤\n衬衫\n",
        "category_names_eng.txt": "T-Shirt\nShirt\n",
    }
    found = [(image.split, image.label, image.verified) for image in read(files).images]
    assert found == [("train", "T-Shirt", False), ("train", "Shirt", True), ("test", "Shirt", True)]


def test_lists_that_only_split_class_folders():
    files = pictures("images/pie/1.jpg", "images/pie/2.jpg", "images/soup/1.jpg")
    contents = read(files | {"meta/train.txt": "pie/1\nsoup/1\n", "meta/test.txt": "pie/2\n"})
    assert list(places(contents).values()) == [("train", "pie"), ("test", "pie"), ("train", "soup")]


def test_class_numbers_and_their_names():
    files = FLAT | {"list.txt": "a.jpg 1\nb.jpg 2\nc.jpg 1\n"}
    assert read(files | {"labels.txt": "none\ncat\ndog\n"}).notes == []
    assert labels(read(files | {"classes.txt": "1 cat\n2 dog\n"})) == PETS
    with pytest.raises(InputError, match=r"'2' have no name in 'classes\.txt'.*class_names"):
        read(files | {"classes.txt": "cat\ndog\n"})
    assert labels(read(files | {"classes.txt": "x\n"}, class_names=["none", "cat", "dog"])) == PETS
    assert list(labels(read(pictures("0/a.jpg", "1/b.jpg"), class_names=["cat", "dog"])).values()) == ["cat", "dog"]


@pytest.mark.parametrize(
    "document",
    [
        {"classes": ["cat", "dog"], "labels": {"a": 0, "b.1": 1, "c": None}},
        {"classes": ["cat", "dog"], "labels": {"a": "0", "b.1": "1", "c": None}},
        {"classes": ["cat", "dog"], "labels": {"a": 0, "b.1": "dog", "c": None}},
        {"classes": None, "labels": {"a": "cat", "b.1": {"label": "dog", "confidence": 0.5}, "c": None}},
    ],
)
def test_fiftyone(document):
    contents = read(pictures("data/a.jpg", "data/b.1.jpg", "data/c.jpg") | {"labels.json": json.dumps(document)})
    assert (contents.layout, list(labels(contents).values())) == ("fiftyone", ["cat", "dog", None])


FOLDERS = pictures("cat/0.jpg", "cat/1.jpg", "dog/2.jpg", "dog/3.jpg", "dog/4.jpg", "dog/5.jpg")
BYSTANDERS = {
    "results/labels.csv": "file,split,given_label,label,suggested_label\ncat/0.jpg,train,cat,dog,dog\n",
    "results/label-studio.json": json.dumps([{"data": {"image": "cat/0.jpg"}, "predictions": []}]),
    "results/folders.zip": zipped(pictures("dog/0.jpg")),
    "predictions.csv": "file,label\ncat/0.jpg,dog\n",
    "noisy.csv": "path,noisy_0,noisy_5\ncat/0.jpg,cat,dog\ndog/2.jpg,dog,dog\ndog/3.jpg,dog,cat\n",
    "cat/boxes.txt": "0.jpg\t0\t10\t63\t58\n",
    "backup.tar": tarred(pictures("cat/0.jpg", "eel/9.jpg")),
    "broken.tar": b"not a tar",
    "credits.csv": "file,photographer\ncat/0.jpg,Ann\ncat/1.jpg,Bob\ndog/2.jpg,Ann\n",
    "metadata.jsonl": '{"file_name": "cat/0.jpg", "text": "a cat"}\n',
    "class_ids.csv": "id,class\n0,cat\n1,dog\n",
    "history.csv": "epoch,loss\n0,0.5\n1,0.25\n2,0.125\n",
    "labels.json": '{"cut": ',
    "labels.txt": "cat\ndog\n",
    "cat/0.json": '{"shapes": []}',
}


@pytest.mark.parametrize("name", BYSTANDERS)
def test_other_files_leave_class_folders_alone(name):
    contents = read(FOLDERS | {name: BYSTANDERS[name]})
    assert (contents.layout, places(contents)) == ("folders", places(read(FOLDERS)))
    assert [skip.file for skip in contents.skipped] == [name]


def test_a_table_revises_class_folders():
    files = FOLDERS | {"fixes.csv": "file,label\n0.jpg,dog\n"}
    contents = read(files)
    assert list(labels(contents).values()) == ["dog", "cat", *["dog"] * 4]
    assert "disagree on 1 of the labels" in contents.notes[0]
    assert labels(read(files, format="folders"))["cat/0.jpg"] == "cat"


def test_a_table_that_only_marks():
    table = "marks.csv", "file,verified,patient,note\ncat/0.jpg,yes,p1,x\ndog/2.jpg,,p2,x\n"
    images = read(FOLDERS, table=table, group_column="patient").images
    assert [(image.label, image.verified, image.group) for image in images[:3]] == [
        ("cat", True, "p1"),
        ("cat", False, None),
        ("dog", False, "p2"),
    ]


def test_a_table_that_marks_a_dataset_with_labels_of_its_own():
    table = "marks.csv", "file,verified,by\n/old/a.jpg,1,Ann\n/old/b.jpg,0,Bob\n"
    images = read(hugging_face(["a.jpg", "b.jpg"], [0, 1]), table=table).images
    assert [(image.label, image.verified) for image in images] == [("cat", True), ("dog", False)]


def test_a_marked_table_gives_the_labels_where_nothing_else_does():
    table = "marks.csv", "file,verified,animal\na,1,cat\nb,0,dog\nc,0,cat\n"
    assert labels(read(FLAT | {"info.json": "{}"}, table=table)) == PETS


def test_files_of_boxes_are_not_tables():
    files = pictures(*(f"{at % 2}/{at}.jpg" for at in range(12)))
    contents = read(files | {f"labels/{at}.txt": "1 0.5 0.5 0.2 0.2" for at in range(12)})
    assert places(contents) == places(read(files))
    assert contents.notes == ["The boxes in files such as 'labels/0.txt' are not used. See task=boxes."]


def test_an_uploaded_table_outranks_those_inside_and_keeps_its_paths():
    files = pictures("pets/images/a.jpg", "pets/images/b.jpg") | {"pets/old.csv": "file,label\na.jpg,x\nb.jpg,y\n"}
    contents = read(files, table=("new.csv", "file,label\nimages/a.jpg,cat\nimages/b.jpg,dog\n"))
    assert labels(contents) == {"images/a.jpg": "cat", "images/b.jpg": "dog"}


def test_two_layouts_at_once():
    files = FOLDERS | {"train.parquet": hugging_face(["a.jpg", "b.jpg"], [0, 1])}
    with pytest.raises(InputError, match="format=folders or format=parquet"):
        read(files)
    assert [len(read(files, format=name).images) for name in ("folders", "parquet")] == [6, 2]
    with pytest.raises(InputError, match="no labels in the format cvat"):
        read(files, format="cvat")


def test_a_lone_image_and_images_without_labels():
    assert places(read(PNG, name="photo.png")) == {"photo.png": ("train", None)}
    (contents := read(FLAT)).check(Limits())
    assert (contents.classes, len(contents.images)) == ([], 3)


def test_a_table_that_could_not_be_used_is_named_as_the_cause():
    files = pictures("train_images/a.jpg", "test_images/b.jpg") | {"t.csv": "id,label\n"}
    with pytest.raises(InputError, match=r"'t\.csv' is not an image, and not labels: it names none of the images"):
        read(files).check(Limits())


names = st.lists(st.sampled_from(["train", "test", "cat", "é", ".git", "a b"]), max_size=3).flatmap(
    lambda folders: st.sampled_from(["x.png", "y.jpg", "x.cls", "1.png"]).map(lambda name: "/".join([*folders, name]))
)
contents_of = st.dictionaries(names, st.sampled_from([PNG, PNG, b"", b"1"]), max_size=8)


@given(contents_of, contents_of, st.sampled_from(["labels.csv", "train.txt", "test/metadata.csv", None]), st.data())
def test_every_file_and_row_is_accounted_for_once(files, shard, table, data):
    rows = data.draw(st.lists(st.sampled_from([*files, "gone.png"]), unique=True))
    if table:
        lines = [f"{row} 1" for row in rows] if table == "train.txt" else ["file,label", *(f"{row},a" for row in rows)]
        files = files | {table: "\n".join(lines).encode()}
    try:
        contents = read(files | ({"shard.tar": tarred(shard)} if shard else {}))
    except InputError as error:
        assert any(cause in str(error) for cause in ("could be a split", "several labels", "Say which to read"))
        return
    listed = sorted(entry.file for entry in [*contents.images, *contents.skipped])
    # A shard is listed either whole or by what it holds.
    choices = [[*files, "shard.tar"], [*files, *(f"shard.tar/{path}" for path in shard)]]
    assert listed in [sorted(path.removeprefix(contents.root) for path in paths) for paths in choices]
    missed = [(row.table, row.row) for row in contents.unmatched if row.table]
    assert len(missed) == len(set(missed))
    if contents.tables and "gone.png" in rows:
        assert "gone.png" in [row.file for row in contents.unmatched]
