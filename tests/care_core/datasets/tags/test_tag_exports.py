"""Handing tags back."""

import io
import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from care_core.datasets.archives.members import Member
from care_core.datasets.decision_table import read_decisions
from care_core.datasets.limits import Limits
from care_core.datasets.tag_sets import as_label, tags_in
from care_core.errors import ConflictError
from care_core.schemas.reading import ReadOptions
from tests.care_core.datasets.support import Cleaned, parquet, read, task, unzipped
from tests.care_core.datasets.tags.forms import FORMS, IMAGES, NAMES, SETS, hugging_face, lines, ordered, tags


def cleaned(files, changes=None, renames=None, drops=(), **options):
    """`changes` has new sets, under the names that `renames` gives."""
    job = Cleaned(IMAGES | files if isinstance(files, dict) else files, None, drops, **options)
    for at, row in enumerate(job.rows):
        own = row.label and as_label((renames or {}).get(tag, tag) for tag in tags_in(row.label))
        label = as_label(changes[row.file]) if row.file in (changes or {}) else own
        job.rows[at] = row._replace(label=label, suggested_label=label or "[]", given_class=own)
    job.classes = sorted({tag for row in job.rows for tag in tags_in(row.label)})
    return job


def handed_back(files, job):
    file, data = job.file("table"), job.export("table")
    return files | (unzipped(data) if file.name.endswith(".zip") else {next(iter(files)): data})


def table(text, changes=None, name="t.csv", **more):
    return cleaned({name: text}, changes, **more).export("table").decode()


def some_of(names):
    return st.lists(st.sampled_from(names), unique=True)


def check_round_trip(form, sets, changes, renames):
    files = FORMS[form](sets)
    options = {"task": "tags", "tag_separator": {"space": " ", "comma and space": ","}.get(form)}
    again = handed_back(files, cleaned(files, changes, renames, **options))
    renamed = {file: [renames.get(tag, tag) for tag in own] for file, own in sets.items()}
    assert tags(read(IMAGES | again, **options)) == ordered(renamed | changes)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_comes_back_changed(form):
    changes = {"b.jpg": ["dog", "eel", "lynx", "owl"], "c.jpg": ["dog"], "e.jpg": []}
    check_round_trip(form, SETS, changes, {"cat": "lynx"})


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    form=st.sampled_from(list(FORMS)),
    sets=st.fixed_dictionaries({"c.jpg": some_of(NAMES), "e.jpg": some_of(NAMES)}),
    changes=st.dictionaries(st.sampled_from(list(IMAGES)), some_of([*NAMES, "owl"]), max_size=4),
    renames=st.sampled_from([{}, {"cat": "lynx"}, {"cat": "dog", "dog": "cat"}]),
)
def test_any_sets_come_back_as_they_were_changed(form, sets, changes, renames):
    check_round_trip(form, SETS | sets, {}, {})
    check_round_trip(form, SETS | sets, changes, renames)


@pytest.mark.parametrize("form", [name for name, form in FORMS.items() if next(iter(form(SETS))).endswith(".csv")])
def test_a_table_with_no_change_is_the_same_letter_for_letter(form):
    files = FORMS[form](SETS)
    assert cleaned(files).export("table").decode() == next(iter(files.values()))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("eel ; dog ; cat", "eel ; cat ; ant"),
        ("eel|dog|cat", "eel|cat|ant"),
        ('"eel, dog, cat"', '"eel, cat, ant"'),
        ("\"['eel','dog','cat']\"", "\"['eel','cat','ant']\""),
        ('"[""eel"", ""dog"", ""cat""]"', '"[""eel"", ""cat"", ""ant""]"'),
        ("['eel' 'dog' 'cat']", "['eel' 'cat' 'ant']"),
        ('"{eel,dog,cat}"', '"{eel,cat,ant}"'),
    ],
)
def test_a_cell_keeps_its_style_and_its_order(old, new):
    other = old.replace("dog", "ant")
    text = "file,tags,note\r\na,{},x\r\nb," + other.replace("{", "{{").replace("}", "}}") + ",y"
    assert table(text.format(old), {"a.jpg": ["ant", "cat", "eel"]}) == text.format(new)


def test_columns_keep_their_spelling_and_what_is_blank_or_uncertain():
    text = "file,cat,dog,eel\na,1.0,,-1.0\nb,0.0,1.0,1.0\nc,,,\nd,,,\n"
    new = table(text, {"a.jpg": ["dog", "owl"], "c.jpg": ["eel"]}, renames={"cat": "lynx"}, task="tags")
    assert new == "file,lynx,dog,eel,owl\na,0.0,1.0,-1.0,1.0\nb,0.0,1.0,1.0,0.0\nc,0.0,0.0,1.0,0.0\nd,,,,\n"


def test_a_list_beside_the_columns_is_corrected_with_them():
    new = table("file,labels,cat,dog\na,dog|cat,1,1\nb,dog,0,1\n", {"b.jpg": ["cat", "dog"]})
    assert new == "file,labels,cat,dog\na,dog|cat,1,1\nb,dog|cat,1,1\n"


def test_celeba():
    text = "3\nBald Male Young \na.jpg -1  1  1\nb.jpg  1  1 -1\nc.jpg -1 -1  1\nd.jpg -1 -1 -1\n"
    files = {"list_attr_celeba.txt": text}
    assert tags(read(IMAGES | files))["a.jpg"] == ["Male", "Young"]
    again = handed_back(files, cleaned(files, {"b.jpg": ["Hat", "Man"]}, {"Male": "Man"}))
    assert list(tags(read(IMAGES | again)).values())[:3] == [["Man", "Young"], ["Hat", "Man"], ["Young"]]


def test_rows_are_added_and_removed():
    text = "file,tag,by\na,dog,1\nb,dog,2\na,cat,3\nc,eel,4\nd,cat,5"
    changes = {"a.jpg": ["cat", "owl"], "b.jpg": [], "d.jpg": ["cat", "eel"]}
    assert table(text, changes, drops=["c.jpg"]) == "file,tag,by\nb,,2\na,cat,3\na,owl,3\nd,cat,5\nd,eel,5"
    job = cleaned({"t.csv": text}, {"b.jpg": ["cat", "dog"]})
    assert job.export("table", changed_only=True) == b"file,tag,by\nb,dog,2\nb,cat,2\n"


def test_a_row_that_denies_a_tag_comes_to_give_it():
    text = "file,label,confidence\na,cat,1\na,dog,0\na,eel,0\nb,dog,1\n"
    new = table(text, {"a.jpg": ["dog", "owl"]}, task="tags")
    assert new == "file,label,confidence\na,dog,1\na,eel,0\na,owl,1\nb,dog,1\n"


@pytest.mark.parametrize(
    "files",
    [
        {"t.csv": "file,label\na,red fox\nb,owl\n"},
        {"t.json": json.dumps({"a.jpg": "red fox", "b.jpg": "owl"})},
        {"t.parquet": pd.DataFrame({"file": ["a", "b"], "label": ["red fox", "owl"]}).to_parquet()},
        {"t.txt": "a.jpg red fox\nb.jpg owl"},
        {"t.txt": "a.jpg 0\nb.jpg 1", "classes.txt": "red fox\nowl"},
    ],
)
def test_a_table_of_single_labels_comes_to_hold_several(files):
    again = handed_back(files, cleaned(files, {"b.jpg": ["owl", "red fox"]}, task="tags"))
    assert list(tags(read(IMAGES | again, task="tags")).values())[:2] == [["red fox"], ["owl", "red fox"]]


def test_lists_of_0_and_1_grow_with_a_new_tag():
    files = {"t.jsonl": lines([{"file": "a", "label": [1, 0, 1]}, {"file": "b", "label": [0, 1, 0]}])}
    again = handed_back(files, cleaned(files, {"a.jpg": ["cat", "owl"]}, task="tags", class_names=NAMES))
    assert [json.loads(line)["label"] for line in again["t.jsonl"].splitlines()] == [[1, 0, 0, 1], [0, 1, 0, 0]]
    assert again["classes.txt"] == b"0 cat\n1 dog\n2 eel\n3 owl\n"


@pytest.mark.parametrize("cell", ["{} {} {}", "[{}. {}. {}.]", "[{}.0, {}.0, {}.0]"])
def test_0_and_1_as_text(cell):
    old, new = (f'file,label\na,"{cell.format(1, 1, 0)}"\nb,"{cell.format(*bits)}"\n' for bits in ("100", "011"))
    assert table(old, {"b.jpg": ["1", "2"]}, task="tags").replace('"', "") == new.replace('"', "")


def test_numbers_that_get_names_stay_numbers():
    files = {"t.parquet": parquet({"file": ["a", "b"], "label": [[2, 0], [0]]})}
    again = handed_back(files, cleaned(files, renames={"2": "eel"}))
    assert pd.read_parquet(io.BytesIO(again["t.parquet"]))["label"][0].tolist() == [2, 0]
    assert tags(read(IMAGES | again))["a.jpg"] == ["0", "eel"]


def test_a_name_that_holds_the_separator_is_refused():
    with pytest.raises(ConflictError, match="cannot hold 'red fox'"):
        cleaned(FORMS["space"](SETS), renames={"cat": "red fox"}).file("table")


def test_annotations_that_stay_keep_their_other_fields():
    own = task("a.jpg", "cat", "dog")
    own["annotations"][0]["result"][0]["id"] = "r1"
    new = json.loads(table(json.dumps([own, task("b.jpg")]), {"a.jpg": ["dog"], "b.jpg": []}, "t.json"))
    result = new[0]["annotations"][0]["result"][0]
    assert (result["id"], result["value"], new[1]["annotations"]) == ("r1", {"choices": ["dog"]}, [{"result": []}])
    xml = FORMS["cvat"](SETS)["t.xml"].replace('label="cat" source="manual"', 'label="cat" source="own"')
    new = table(xml, {"a.jpg": ["cat", "eel"]}, "t.xml")
    assert '"a.jpg"><tag label="cat" source="own" /><tag label="eel" source="auto" /></image>' in new


CHANGED = ordered(SETS | {"b.jpg": ["dog", "owl"]})


@pytest.fixture(scope="module")
def job():
    return cleaned(FORMS["pipe"](SETS), {"b.jpg": ["dog", "owl"]})


def test_hugging_face_loads_both_exports(job, tmp_path):
    datasets = pytest.importorskip("datasets")
    own = cleaned(hugging_face(SETS), {"b.jpg": ["owl"]}, {"cat": "lynx"}, name="train.parquet")
    (tmp_path / "own.parquet").write_bytes(own.export("table"))
    loaded = datasets.Dataset.from_parquet(str(tmp_path / "own.parquet"), cache_dir=tmp_path / "cache")
    assert (loaded.features["labels"].feature.names, list(loaded["labels"])[:2]) == (
        ["lynx", "dog", "eel", "owl"],
        [[1, 0], [3]],
    )
    for name, data in unzipped(job.export("imagefolder")).items():
        (path := tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    rows = datasets.load_dataset("imagefolder", data_dir=str(tmp_path / "set"), cache_dir=str(tmp_path / "cache"))[
        "train"
    ]
    assert dict(zip(rows["original_file"], rows["labels"], strict=True)) == CHANGED


def test_datumaro_loads_cvat(job, tmp_path):
    datumaro = pytest.importorskip("datumaro")
    for name, data in unzipped(job.export("cvat")).items():
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    loaded = datumaro.Dataset.import_from(str(tmp_path), "cvat")
    names = loaded.categories()[datumaro.AnnotationType.label]
    assert {f"{item.id}.jpg": sorted(names[one.label].name for one in item.annotations) for item in loaded} == CHANGED


@pytest.mark.parametrize("name", ["cvat", "imagefolder"])
def test_exports_with_images_are_read_again(job, name):
    assert list(tags(read(job.export(name))).values()) == list(CHANGED.values())


def test_label_studio_tasks_predict_the_sets(job):
    results = [one["predictions"][0]["result"] for one in json.loads(job.export("label-studio"))]
    assert [[tag for one in own for tag in one["value"]["choices"]] for own in results] == list(CHANGED.values())


def test_rows_hold_real_lists(job):
    second = json.loads(job.export("jsonl").splitlines()[1])
    stored = pd.read_parquet(io.BytesIO(job.export("parquet"))).iloc[1]
    for name, own in {"given_label": ["dog"], "label": ["dog", "owl"], "added": ["owl"], "removed": []}.items():
        assert second[name] == stored[name].tolist() == own


@pytest.mark.parametrize("name", ["csv", "jsonl", "parquet"])
def test_rows_can_be_given_back_as_decisions(job, name):
    data = job.export(name)
    given = Member(f"rows.{name}", len(data), 0, partial(io.BytesIO, data))
    rows = read_decisions(given, job.contents.images, Limits(), ReadOptions())
    assert {row.name: tags_in(row.label) for row in rows} == CHANGED


def test_rows_name_their_boxes():
    job = Cleaned({"images/a.jpg": IMAGES["a.jpg"], "labels/a.txt": "0 .5 .5 .5 .5\n1 .25 .25 .5 .5\n"})
    assert np.load(io.BytesIO(job.export("probabilities")))["box_ids"].tolist() == ["1", "2"]
    assert pd.read_parquet(io.BytesIO(job.export("parquet")))["x"].tolist() == [2.0, 0.0]
    assert job.export("wanted").splitlines()[:2] == [
        b"file,box_id,split,doubt,labels_so_far,labelled_by",
        b"images/a.jpg,1,train,0.25,1,",
    ]
