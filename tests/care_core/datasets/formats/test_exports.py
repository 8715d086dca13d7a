import csv
import io
import json
import time
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from care_core.datasets.archives.members import relative
from care_core.datasets.tables.rows import COLUMNS
from care_core.errors import ConflictError
from care_core.schemas.formats import EXPORTS
from tests.care_core.datasets.support import (
    PNG,
    Cleaned,
    hugging_face,
    labels,
    parquet,
    pictures,
    read,
    task,
    unzipped,
    workbook,
)

WITH_IMAGES = ["folders", "imagefolder", "cvat", "fiftyone"]
FOLDERS = pictures("train/cat/1.png", "train/dog/1.png", "train/dog/2.png", "train/dog/3.png", "test/cat/1.png")
FLAT = pictures("a.png", "b.png", "c.png")


@pytest.fixture
def cleaned():
    return Cleaned(FOLDERS, {"train/dog/1.png": "cat", "train/dog/2.png": "=1+1"}, ["train/dog/3.png"])


def by_content(images):
    return sorted((image.digest, image.split, image.label) for image in images)


def test_three_tables_hold_the_same_rows(cleaned):
    rows = [dict(zip(COLUMNS, row, strict=False)) for row in cleaned.rows]
    assert [json.loads(line) for line in cleaned.export("jsonl").splitlines()] == rows
    assert pq.read_table(io.BytesIO(cleaned.export("parquet"))).to_pylist() == rows
    written = list(csv.DictReader(io.StringIO(cleaned.export("csv").decode())))
    assert [row["label"] for row in written] == ["cat", "cat", "cat", "'=1+1", "dog"]


def test_changed_only(cleaned):
    files = ["train/dog/1.png", "train/dog/2.png", "train/dog/3.png"]
    assert [json.loads(line)["file"] for line in cleaned.export("jsonl", True).splitlines()] == files
    assert np.load(io.BytesIO(cleaned.export("probabilities", True)))["files"].tolist() == files
    for name in WITH_IMAGES:
        assert sorted(labels(read(cleaned.export(name, True))).values()) == ["=1+1", "cat"]


@pytest.mark.parametrize("name", EXPORTS["images"])
def test_nothing_changed(name):
    same = Cleaned(FLAT | {"t.csv": "file,label\na,x\nb,y\nc,x\n"})
    data = same.export(name, changed_only=True)
    assert b"a.png" not in (b"".join(unzipped(data).values()) if data.startswith(b"PK") else data)


def test_probabilities(cleaned):
    arrays = np.load(io.BytesIO(cleaned.export("probabilities")))
    assert arrays["files"].tolist() == [row.file for row in cleaned.rows]
    assert arrays["classes"][arrays["probabilities"].argmax(1)].tolist() == [row.label for row in cleaned.rows]


def test_folders_keep_both_images_of_one_name(cleaned):
    assert unzipped(cleaned.export("folders")) == {
        "test/cat/1.png": FOLDERS["test/cat/1.png"],
        "train/cat/1.png": FOLDERS["train/cat/1.png"],
        "train/cat/1-2.png": FOLDERS["train/dog/1.png"],
        "train/=1+1/2.png": FOLDERS["train/dog/2.png"],
    }
    assert sorted(unzipped(Cleaned(pictures("cat/a.png", "dog/b")).export("folders"))) == ["cat/a.png", "dog/b.png"]


AWKWARD = [
    "..",
    "a/b",
    "a_b",
    "A",
    "a",
    "train",
    "test",
    "_unlabeled",
    ".git",
    "__MACOSX",
    "NUL",
    "x" * 900,
    "cat ",
    "cat",
]
AWKWARD += ["007", "7", "a;b", "a.png", "care-classes.json", "C:", "<&\"'>", "a\r\nb", "猫", "-1", "~$a", "no_label"]
names = st.sampled_from(AWKWARD) | st.text(
    st.characters(categories=["L", "P", "S", "Zs"], max_codepoint=0x2FF), min_size=1, max_size=4
).filter(str.strip)


@pytest.mark.parametrize("name", WITH_IMAGES)
@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.sampled_from(["train", "train", "test", "val"]), names | st.none()), min_size=1, max_size=5)
)
@example([("train", label) for label in [*AWKWARD, None]])
@example([("train", "train"), ("train", "test")])
@example([("test", "train"), ("test", "val"), ("test", None)])
def test_exports_import_again_to_the_same_labels(name, images):
    files = pictures(*(f"{at}/{('a.png', 'A.png', 'a.jpg')[at % 3]}" for at in range(len(images))))
    table = "file,label,split\n" + "".join(
        f"{file},x,{split}\n" for file, (split, _) in zip(files, images, strict=True)
    )
    cleaned = Cleaned(files | {"t.csv": table}, {file: label for file, (_, label) in zip(files, images, strict=True)})
    paths = list(unzipped(data := cleaned.export(name)))
    assert [relative(path) for path in paths] == paths
    assert len({path.casefold() for path in paths}) == len(paths)
    assert max(len(part.encode()) for path in paths for part in path.split("/")) < 256
    assert by_content(read(data).images) == by_content(cleaned.rows)


def test_exported_classes_that_are_named_like_images_or_masks_stay_classes():
    files = pictures(*(f"{at}/a.png" for at in range(len(AWKWARD))))
    table = "file,label\n" + "".join(f"{file},x\n" for file in files)
    cleaned = Cleaned(files | {"t.csv": table}, dict(zip(files, AWKWARD, strict=True)))
    assert by_content(read(cleaned.export("folders")).images) == by_content(cleaned.rows)


def test_xml_cannot_hold_every_label():
    with pytest.raises(ConflictError, match="class_map"):
        Cleaned(FOLDERS, {"train/dog/1.png": "a\x01"}).file("cvat")


@pytest.mark.parametrize("name", EXPORTS["images"])
def test_the_same_bytes_every_time(name, monkeypatch):
    table = workbook([["file", "label"], ["a", "x"], ["b", "y"], ["c", "x"]])
    cleaned = Cleaned(FLAT | {"t.xlsx": table}, {"a.png": "y"})
    first, later = cleaned.export(name), time.time() + 1e6
    monkeypatch.setattr(time, "time", lambda: later)
    assert cleaned.export(name) == first


def test_a_zip_is_sent_before_it_is_whole():
    cleaned = Cleaned({f"{label}/{at}.png": PNG + bytes(2**19) for label in "ab" for at in range(5)})
    asked, image = [], cleaned.image
    cleaned.image = lambda row: asked.append(row) or image(row)
    chunks = cleaned.file("folders").chunks()
    first = next(chunks)
    assert len(asked) <= 3
    assert zipfile.ZipFile(io.BytesIO(first + b"".join(chunks))).testzip() is None


def test_label_studio_tasks(cleaned):
    tasks = json.loads(cleaned.export("label-studio"))
    assert [task["data"]["image"] for task in tasks][::3] == [
        "/data/local-files/?d=test/cat/1.png",
        "/data/local-files/?d=train/dog/2.png",
    ]
    result = {"from_name": "choice", "to_name": "image", "type": "choices", "value": {"choices": ["cat"]}}
    assert tasks[2]["predictions"] == [{"model_version": "care", "score": 0.75, "result": [result]}]


def test_label_studio_tasks_fit_the_project_that_they_came_from():
    tasks = [task("/data/upload/3/8f2a11bc-a.png", "cat", control="kind")]
    first = json.loads(Cleaned(FLAT, table=("t.json", json.dumps(tasks))).export("label-studio"))[0]
    assert first["data"]["picture"] == "/data/upload/3/8f2a11bc-a.png"
    assert first["predictions"][0]["result"] == tasks[0]["annotations"][0]["result"]


def test_no_table_to_hand_back(cleaned):
    with pytest.raises(ConflictError, match="without a label table"):
        cleaned.file("table")


def test_a_csv_comes_back_with_only_its_labels_changed():
    text = (
        'Pets;;\r\n\r\nNote;Label;File\r\n"x; ""y""";dog ;c\r\n=A1; cat;"a"\r\n007;eel;gone\r\n"two\nlines";dog;b\r\n'
    )
    cleaned = Cleaned(FLAT, {"a.png": "=b;c"}, table=("pets.csv", text.encode("utf-16")))
    assert cleaned.file("table").name == "pets.corrected.csv"
    assert cleaned.export("table").decode("utf-16") == text.replace(" cat", ' "\'=b;c"').replace("dog ", "dog")
    assert cleaned.export("table", True).decode("utf-16") == 'Note;Label;File\r\n=A1; "\'=b;c";"a"\r\n'.join(
        ["Pets;;\r\n\r\n", ""]
    )


def test_a_table_that_was_handed_back_is_not_read_beside_its_original():
    files = FLAT | {"t.csv": "file,label\na,x\nb,y\nc,x\n"}
    back = {"results/exports/t.corrected.csv": Cleaned(files, {"a.png": "y"}).export("table")}
    assert labels(read(files | back)) == labels(read(files))


def test_a_class_number_changes_with_its_name():
    cleaned = Cleaned(FLAT | {"t.csv": "file,class_id,class_name\na,0,cat\nb,1,dog\n"}, {"a.png": "dog"})
    assert cleaned.export("table") == b"file,class_id,class_name\na,1,dog\nb,1,dog\n"


XML = "".join(
    f'<image name="{name}.png"><tag label="{at % 2}"/><box label="z"/></image>' for at, name in enumerate("abc")
)
RECORDS = [{"file": name, "label": at % 2, "extra": [at]} for at, name in enumerate("abc")]
TABLES = {
    "t.csv": "file,label\na,0\nb,1\nc,0",
    "t.xlsx": workbook([["Pets"], ["file", "label"], ["a", 0], ["b", 1], ["c", 0]]),
    "t.jsonl": "\n".join(map(json.dumps, RECORDS)),
    "t.json": json.dumps(RECORDS),
    "map.json": json.dumps({"a": "0", "b": "1", "c": "0"}),
    "t.parquet": parquet({"file": list("abc"), "label": [0, 1, 0]}),
    "category.parquet": parquet({"file": list("abc"), "label": pa.array(list("010")).dictionary_encode()}),
    "lists.parquet": parquet({"file": list("abc"), "label": [[0], [1], [0]]}),
    "t.txt": "a.png 0\nb.png 1\nc.png 0\n",
    "_classes.csv": "filename, 0, 1\na.png, 1, 0\nb.png, 0, 1\nc.png, 1, 0\n",
    "tasks.json": json.dumps([task(f"{name}.png", str(at % 2)) for at, name in enumerate("abc")]),
    "labels.json": json.dumps({"classes": None, "labels": {"a": "0", "b": {"label": "1"}, "c": "0"}}),
    "t.xml": f"<annotations><meta><task><labels/></task></meta>{XML}</annotations>",
}


@pytest.mark.parametrize("new", ["1", "2", "sea lion"])
@pytest.mark.parametrize("name", TABLES)
def test_every_table_comes_back_corrected(name, new):
    cleaned = Cleaned(FLAT, {"c.png": new}, ["a.png"], table=(name, TABLES[name]))
    assert labels(cleaned.contents) == {"a.png": "0", "b.png": "1", "c.png": "0"}
    for changed_only, b in ((False, "1"), (True, None)):
        back = read(FLAT, table=(name, cleaned.export("table", changed_only)))
        assert [labels(back).get(file) for file in FLAT] == [None, b, new]


def test_other_columns_and_types_are_intact():
    def back(name):
        return Cleaned(FLAT, {"a.png": "1"}, table=(name, TABLES[name])).export("table")

    assert [json.loads(line) for line in back("t.jsonl").splitlines()] == [RECORDS[0] | {"label": 1}, *RECORDS[1:]]
    assert pq.read_table(io.BytesIO(back("t.parquet")))["label"].to_pylist() == [1, 1, 0]
    assert list(load_workbook(io.BytesIO(back("t.xlsx"))).active.values)[:3] == [
        ("Pets", None),
        ("file", "label"),
        ("a", 1),
    ]
    assert back("t.xml").count(b"<box") == 3


def test_a_label_is_never_a_formula_in_a_workbook():
    data = Cleaned(FLAT, {"a.png": "=1+1"}, table=("t.xlsx", TABLES["t.xlsx"])).export("table")
    cell = load_workbook(io.BytesIO(data)).active["B3"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_several_lists_come_back_as_a_zip_with_any_new_class():
    files = FLAT | {"train.txt": "a.png 0\nb.png 1\n", "val.txt": "c.png 1\n", "classes.txt": "cat\ndog\n"}
    assert unzipped(Cleaned(files, {"a.png": "dog"}).export("table")) == {
        "train.txt": b"a.png 1\nb.png 1\n",
        "val.txt": b"c.png 1\n",
    }
    renamed = {"a.png": "pet", "b.png": "eel", "c.png": "pet"}
    assert labels(read(FLAT | unzipped(Cleaned(files, renamed).export("table")))) == renamed


def test_parquet_comes_back_with_its_images():
    data = hugging_face(["z.png", None, "bad.png"], [0, -1, 1], [FLAT["a.png"], FLAT["b.png"], b"broken"])
    cleaned = Cleaned(data, {"z.png": "eel", "pets-00000002": "dog"}, name="pets.parquet")
    assert cleaned.file("table").name == "pets.corrected.parquet"
    before, after = (pq.read_table(io.BytesIO(one)) for one in (data, cleaned.export("table")))
    assert (after["image"], after["label"].to_pylist()) == (before["image"], [2, 1, 1])
    assert by_content(read(cleaned.export("table")).images) == by_content(cleaned.rows)
