"""Tables in which an image has several labels."""

import io
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from care_core.datasets.votes import Vote
from care_core.errors import InputError
from tests.care_core.datasets.support import Cleaned, labels, parquet, pictures, read, task, workbook

IMAGES = pictures("a.jpg", "b.jpg", "c.jpg")
CAST = [
    ("a.jpg", "p1", "cat"),
    ("a.jpg", "p2", "dog"),
    ("b.jpg", "p2", "dog"),
    ("a.jpg", "p3", "dog"),
    ("c.jpg", "p1", "cat"),
]
VOTES = {
    "a.jpg": [("cat", "p1"), ("dog", "p2"), ("dog", "p3")],
    "b.jpg": [("dog", "p2")],
    "c.jpg": [("cat", "p1")],
}
MAJORITY = {"a.jpg": "dog", "b.jpg": "dog", "c.jpg": "cat"}


def votes(contents):
    return {image.file: list(image.votes) for image in contents.images}


def long(header, row="{0},{1},{2}"):
    return header + "\n" + "".join(row.format(*vote) + "\n" for vote in CAST)


def label_studio():
    tasks = {file: task(f"/data/upload/1/{file}") for file in VOTES}
    for file, name, label in CAST:
        tasks[file]["annotations"] += task("", label, completed_by={"id": 1, "email": name})["annotations"]
    tasks["c.jpg"]["annotations"] += task("", "eel", completed_by=9, was_cancelled=True)["annotations"]
    return json.dumps(list(tasks.values()))


TURK = "HITId,Title,WorkerId,AssignmentStatus,Input.image_url,{},Approve,Reject"
TABLES = {
    "long.csv": long("file,annotator,label"),
    "guessed.csv": long("task,worker_id,answer,worker_age,worker_time", "{0},{1},{2},,"),
    "repeated.csv": long("image,Rater,class") + "a.jpg,p2,dog\n",
    "long.jsonl": "".join(
        json.dumps({"file": file, "user": {"name": by}, "label": label}) + "\n" for file, by, label in CAST
    ),
    "long.parquet": parquet(dict(zip(("file", "annotator", "label"), zip(*CAST, strict=True), strict=True))),
    "long.xlsx": workbook([("file", "annotator", "label"), *CAST]),
    "export.json": label_studio(),
    "export.csv": long("annotation_id,annotator,choice,image", "7,{1},{2},/data/upload/1/{0}"),
    "Batch_1.csv": long(TURK.format("Answer.category.label"), "H,Pets,{1},Approved,https://x.org/{0},{2}")
    + "H,Pets,p9,Rejected,https://x.org/b.jpg,eel\n",
    "Batch_2.csv": long(TURK.format("Answer.pet.cat,Answer.pet.dog"), "H,Pets,{1},Submitted,{0},{2}")
    .replace("jpg,cat", "jpg,true,false")
    .replace("jpg,dog", "jpg,false,true"),
}


def consensus(name, data):
    if name.endswith(".json"):
        return {one["data"]["picture"][-5:]: one["data"]["consensus"] for one in json.loads(data)}
    reader = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": pd.read_excel}.get(name.rpartition(".")[2])
    frame = reader(io.BytesIO(data)) if reader else pd.read_json(io.BytesIO(data), lines=True)
    files = next(frame[one] for one in frame if str(frame[one][0]).endswith(".jpg"))
    return dict(zip(files.str[-5:], frame["consensus"], strict=True))


@pytest.mark.parametrize("name", TABLES)
def test_votes_are_read_and_come_back_with_a_consensus(name):
    cleaned = Cleaned(IMAGES | {name: TABLES[name]}, {"a.jpg": "cat"})
    assert (votes(cleaned.contents), labels(cleaned.contents)) == (VOTES, MAJORITY)
    table = cleaned.export("table")
    assert consensus(name, table) == MAJORITY | {"a.jpg": "cat"}
    again = Cleaned(IMAGES | {name: table})
    assert votes(again.contents) == VOTES
    assert consensus(name, again.export("table")) == MAJORITY


def test_a_column_for_each_annotator():
    rows = "\na.jpg,cat,dog,dog\nb.jpg,,Dog ,\nc.jpg,cat,,\n".replace("Dog ", "dog ")
    named = read(IMAGES | {"t.csv": "file,rater 1,rater_b,raterC" + rows})
    assert votes(named)["a.jpg"] == [("cat", "rater 1"), ("dog", "rater_b"), ("dog", "raterC")]
    anonymous = read(IMAGES | {"t.csv": "file,vote1,vote2,vote3" + rows})
    assert votes(anonymous) == {"a.jpg": [("cat", None), ("dog", None), ("dog", None)], "b.jpg": [], "c.jpg": []}
    files = IMAGES | {"t.csv": "file,p1,p2,p3" + rows}
    with pytest.raises(InputError, match="several_labels=votes"):
        read(files)
    assert votes(read(files, annotator_columns=["p1", "p2", "p3"])) == VOTES
    assert (
        Cleaned(files, annotator_columns=["p1", "p2", "p3"]).export("table").splitlines()[1] == b"a.jpg,cat,dog,dog,dog"
    )
    with pytest.raises(InputError, match=r"annotator_columns.*'p4'"):
        read(files, annotator_columns=["p1", "p4"])
    full = IMAGES | {"t.csv": "file,p1,p2,size\na.jpg,cat,dog,1\nb.jpg,dog,dog,2\nc.jpg,cat,,3\n"}
    assert votes(read(full, several_labels="votes"))["a.jpg"] == VOTES["a.jpg"][:2]


@pytest.mark.parametrize(
    "table",
    [
        "file,cat,dog,eel\na.jpg,1,2,0\nb.jpg,0,3,0\nc.jpg,2,,1\n",
        "file,age,cat,dog,eel,total\na.jpg,70,1,2,0,3\nb.jpg,12,0,3,0,3\nc.jpg,31,2,0,1,3\n",
        "file,cat,dog,eel\na.jpg,1.0,2E+00,0\nb.jpg,0,3,0\nc.jpg,2,0,1\n",
        "file,cat,dog,eel\na.jpg,1,2,0\nb.jpg,1,2,0\nc.jpg,2,0,1\n",
    ],
)
def test_counts_of_votes(table):
    contents = read(IMAGES | {"t.csv": table})
    assert (labels(contents), votes(contents)["c.jpg"]) == (MAJORITY, [("cat", None), ("cat", None), ("eel", None)])
    assert [(one.name, one.count) for one in contents.classes] == [("cat", 1), ("dog", 2), ("eel", 0)]


@pytest.mark.parametrize(
    "files",
    [
        {"t.csv": long("file,label", "{0},{2}")},
        {"t.json": json.dumps({file: [label for label, _ in cast] for file, cast in VOTES.items()})},
        {
            f"{by}.csv": "file,label\n" + "".join(f"{f},{label}\n" for f, name, label in CAST if name == by)
            for by in ("p1", "p2", "p3")
        },
        {"t.csv": long("file,annotator,label", "{0},p1,{2}") + "a.jpg,p2,dog\n"},
    ],
)
def test_labels_that_may_be_tags_need_the_option(files):
    with pytest.raises(InputError, match="several_labels=votes"):
        read(IMAGES | files)
    contents = read(IMAGES | files, several_labels="votes")
    assert (labels(contents), [label for label, _ in votes(contents)["a.jpg"]]) == (MAJORITY, ["cat", "dog", "dog"])


def test_a_verified_row_outranks_the_votes():
    table = long("file,annotator,label,verified", "{0},{1},{2},") + "a.jpg,p4,eel,yes\na.jpg,p5,dog,\n"
    first = read(IMAGES | {"t.csv": table}).images[0]
    assert (first.label, first.verified, first.votes) == ("eel", True, (Vote("eel", "p4"),))


def test_a_table_with_one_named_label_for_each_image_is_corrected_in_place():
    cleaned = Cleaned(IMAGES | {"t.csv": "file,annotator,label\na.jpg,p1,cat\nb.jpg,p2,dog\n"}, {"a.jpg": "dog"})
    assert cleaned.export("table") == b"file,annotator,label\na.jpg,p1,dog\nb.jpg,p2,dog\n"


@given(
    st.dictionaries(
        st.tuples(st.sampled_from(list(IMAGES)), st.integers(1, 4)), st.sampled_from(["cat", "dog", "eel"]), min_size=1
    )
)
def test_long_and_wide_tables_give_the_same_votes(cast):
    rows = "".join(f"{file},rater{by},{label}\n" for (file, by), label in sorted(cast.items()))
    wide = "".join(",".join([file, *(cast.get((file, by), "") for by in range(1, 5))]) + "\n" for file in IMAGES)
    one, other = (
        read(IMAGES | {"t.csv": text})
        for text in ("file,worker,label\n" + rows, "file,rater1,rater2,rater3,rater4\n" + wide)
    )
    assert (votes(one), labels(one)) == (votes(other), labels(other))
    assert sum(map(len, votes(one).values())) == len(cast)


@pytest.mark.parametrize(
    "table",
    [
        "file,expert\na.jpg,judge\nb.jpg,chef\nc.jpg,chef\n",
        "file,job_type\na.jpg,judge\nb.jpg,chef\nc.jpg,chef\n",
        "file,judge,chef\na.jpg,1,0\nb.jpg,0,1\nc.jpg,0,1\n",
    ],
)
def test_a_word_for_annotators_may_be_about_the_label(table):
    assert list(labels(read(IMAGES | {"t.csv": table})).values()) == ["judge", "chef", "chef"]
