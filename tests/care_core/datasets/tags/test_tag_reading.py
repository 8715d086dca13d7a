"""Reading tables of tags."""

import io
from functools import partial

import numpy as np
import pytest

from benchmarks.harness.samples import zipped
from care_core.datasets.archives.members import Member, file_members
from care_core.datasets.contents import Earlier
from care_core.datasets.ingest import ingest
from care_core.datasets.limits import Limits
from care_core.errors import InputError
from care_core.schemas.reading import Change
from tests.care_core.datasets.support import labels, parquet, pictures, read
from tests.care_core.datasets.tags.forms import FORMS, IMAGES, NAMES, SETS, hugging_face, in_cell, lines, ordered, tags


def table(*cells, heading="label", **options):
    sets = dict(zip(IMAGES, cells, strict=False))
    return read(IMAGES | in_cell(str, heading)(sets), **options)


def found(contents):
    return list(tags(contents).values())


@pytest.mark.parametrize("form", FORMS)
def test_each_form_needs_no_option(form):
    assert tags(read(IMAGES | FORMS[form](SETS))) == ordered(SETS)


def test_hugging_face_numbers_have_their_names():
    assert found(read(hugging_face(SETS), name="train.parquet")) == list(ordered(SETS).values())


def test_planet_and_protein():
    planet = table("haze primary", "agriculture clear primary", "partly_cloudy slash_burn", "cloudy", heading="tags")
    assert found(planet)[1:4] == [["agriculture", "clear", "primary"], ["partly_cloudy", "slash_burn"], ["cloudy"]]
    assert found(table("16 0", "7 1 2 0", "5", heading="Target"))[:3] == [["0", "16"], ["0", "1", "2", "7"], ["5"]]


def test_tags_that_never_stand_alone_are_not_taken_for_classes():
    assert found(table("cat,dog", "dog,eel", "eel,cat"))[0] == ["cat", "dog"]


@pytest.mark.parametrize(
    ("cells", "separator", "first"),
    [
        (("Coat kids", "Hat kids", "Coat", "Hat"), "space", ["Coat", "kids"]),
        (("tench, Tinca, eel", "eel", "cat, eel", "cat"), ",", ["Tinca", "eel", "tench"]),
        (("cat;dog", "cat", "dog", "dog,cat"), "semicolon", ["cat", "dog"]),
    ],
)
def test_a_separator_that_could_be_part_of_a_name_is_asked_for(cells, separator, first):
    for options in ({}, {"task": "tags"}):
        with pytest.raises(InputError, match="tag_separator=none"):
            table(*cells, **options)
    assert found(table(*cells, tag_separator=separator))[0] == first
    assert found(table(*cells, task="tags", tag_separator="none"))[0] == [cells[0]]


def test_names_keep_their_spaces_beside_another_way_to_give_several():
    assert found(table("red fox; red deer", "red deer", "owl"))[0] == ["red deer", "red fox"]
    assert found(read(IMAGES | {"t.csv": "file,tag\na,red fox\na,red deer\nb,owl\n"}))[0] == ["red deer", "red fox"]


def test_a_small_table_shares_the_separator_of_a_large_one():
    files = {"train.csv": "file,label\na,cat dog\nb,cat\nc,dog\nd,dog cat\n", "val.csv": "file,label\ne,cat\n"}
    last = read(IMAGES | files).images[-1]
    assert (last.split, last.label) == ("validation", '["cat"]')


@pytest.mark.parametrize(
    "text",
    [
        "file,label\na,cat\na,dog\nb,dog\n",
        "file,label\na,\"['cat', 'dog', 'dog']\"\nb,['dog']\n",
        "file,label_1,label_2\na,cat,dog\nb,dog,\n",
        "file,cat,dog,site\na,1,1,x\nb,0,1,y\nc,0,0,y\n",
        "file,cat,dog\na,1.0,1.0\nb,-1.0,1.0\nc,0.0,\nd,0.0,0.0\ne,0.0,0.0\n",
    ],
)
def test_what_may_be_something_else_needs_the_option(text):
    for options in ({}, {"task": "images"}):
        with pytest.raises(InputError, match="several_labels=tags"):
            read(IMAGES | {"t.csv": text}, **options)
    for options in ({"several_labels": "tags"}, {"task": "tags"}):
        assert found(read(IMAGES | {"t.csv": text}, **options))[:2] == [["cat", "dog"], ["dog"]]


def test_one_slip_among_many_single_labels_is_refused():
    images = pictures(*(f"{at}x.jpg" for at in range(60)))
    text = "file,label\n" + "".join(f"{at}x,{NAMES[at % 2] if at else 'cat;dog'}\n" for at in range(60))
    with pytest.raises(InputError, match=r"row 2 gives an image several labels.*several_labels=tags"):
        read(images | {"t.csv": text})


def test_lists_of_0_and_1():
    files = IMAGES | {"t.jsonl": lines([{"file": "a", "label": [1, 0, 1]}, {"file": "b", "label": [0, 0, 0]}])}
    with pytest.raises(InputError, match="several_labels=tags"):
        read(files)
    assert found(read(files, task="tags", class_names=NAMES))[:2] == [["cat", "eel"], []]


def test_a_row_may_deny_its_tag():
    text = "ImageID,LabelName,Confidence\na,cat,1\na,dog,1\na,eel,0\nb,cat,0\n"
    assert found(read(IMAGES | {"t.csv": text}, task="tags"))[:2] == [["cat", "dog"], []]


@pytest.mark.parametrize(
    "files",
    [
        {"t.csv": 'file,label\na,"[""x"", ""y""]"\nb,[]\nc,\n'},
        {"t.csv": "file,label\na,x;y\nb,\nd,y\n"},
        {"t.csv": "file,x,y\na,1,1\nb,0,\nc,,\n"},
        {"t.csv": "file,tags,split\na,x;y,train\nb,,train\nc,,test\n"},
        {"t.parquet": parquet({"file": ["a", "b", "c"], "label": [["x", "y"], [], None]})},
    ],
)
def test_no_tags_is_told_from_not_tagged(files):
    assert found(read(IMAGES | files))[:3] == [["x", "y"], [], None]


def test_spellings_and_marks():
    text = "file,tags,split,verified,group\na,cat;dog,train,1,g\nb,cat;Dog ,val,,g\nc,dog,train,,h\nd,dog;cat,,,\n"
    images = read(IMAGES | {"t.csv": text}).images
    assert [(one.label, one.split, one.verified, one.group) for one in images[:2]] == [
        ('["cat", "dog"]', "train", True, "g"),
        ('["cat", "dog"]', "validation", False, "g"),
    ]


def test_a_tag_may_be_called_like_another_column():
    contents = read(IMAGES | {"t.csv": "file,group,text,target\na,1,1,1\nb,0,1,0\n"}, task="tags")
    assert (found(contents)[:2], contents.images[0].group) == ([["group", "target", "text"], ["text"]], None)


def test_single_labels_stay_single_unless_tags_are_asked_for():
    folders = pictures("red fox/1.jpg", "owl/2.jpg")
    assert found(read(folders, task="tags")) == [["owl"], ["red fox"]]
    assert list(labels(table("['cat']", "[]", "['dog']")).values())[:3] == ["cat", None, "dog"]
    assert list(labels(table("x", "x;y", class_names=["x;y"])).values())[:2] == ["x", "x;y"]
    assert list(labels(table("x,y", "y,x", class_names=["x,y", "y,x"])).values())[:2] == ["x,y", "y,x"]
    assert found(table("red fox", "owl", several_labels="tags"))[:2] == [["red fox"], ["owl"]]


@pytest.mark.parametrize(
    ("files", "options", "cause"),
    [
        (FORMS["pipe"](SETS), {"task": "tags", "annotator_column": "genres"}, "annotator_column: annotators vote"),
        (FORMS["pipe"](SETS), {"task": "tags", "several_labels": "votes"}, "several_labels: annotators vote"),
        (FORMS["pipe"](SETS), {"task": "images", "tag_separator": "|"}, "tag_separator: this is for tags"),
        (FORMS["pipe"](SETS), {"task": "images"}, "several labels"),
        (FORMS["pipe"](SETS), {"tag_separator": "+"}, "tag_separator: no cell holds"),
        (FORMS["0 and 1"](SETS), {"tag_separator": ","}, "tag_separator: no table"),
        ({"t.csv": "file,label\na,\"['x', 'y']\"\nb,\"['x', 'y\"\n"}, {}, "row 3 .* not a whole list"),
        ({"t.csv": 'file,tags\na,"x y\nz"\nb,x z\nc,y z\nd,x\ne,y\n'}, {}, "tag_separator"),
        ({}, {"tag_separator": ","}, "tag_separator: no table"),
        ({"t.csv": "file,x,y\na,1,1\nb,0,1\nc,1,0\nd,maybe,0\n"}, {"task": "tags"}, "row 5 has 'maybe'"),
    ],
)
def test_refusals(files, options, cause):
    with pytest.raises(InputError, match=cause):
        read(IMAGES | files, **options)


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("file,label\na,x\nb,x;y\n", 3),
        ("file,label\na,x;y\nb,y;z\n", 3),
        ('file,label\na,Coat\nb,Hat\nc,"Coat,kids"\n', 4),
        ("file,label\na,\"['x', 'y']\"\n", 2),
        ("file,x,y\na,1,1\nb,0,1\nc,1,0\n", 2),
    ],
)
def test_where_one_class_is_asked_for_the_row_with_several_is_named(text, row):
    assert any(len(own or ()) > 1 for own in found(read(IMAGES | {"t.csv": text})))
    with pytest.raises(InputError, match=f"row {row} gives an image several labels.*label_column"):
        read(IMAGES | {"t.csv": text}, task="images")


def test_asking_for_tags_finds_their_column():
    findings = "Image Index,Finding Labels,Gender\na,Mass,M\nb,Mass|Edema,F\nc,Edema,F\n"
    assert found(read(IMAGES | {"t.csv": findings}, task="tags"))[:2] == [["Mass"], ["Edema", "Mass"]]
    assert found(read(IMAGES | {"t.csv": "a.jpg,p,q\nb.jpg,q\nc.jpg,p\n"}, task="tags"))[:2] == [["p", "q"], ["q"]]
    with pytest.raises(InputError, match=r"Give one as label_column\.$"):
        read(IMAGES | {"t.csv": findings.replace("|Edema", "")}, task="tags")


def test_a_chinese_comma():
    assert found(table("猫、狗", "猫", "狗"))[0] == ["狗", "猫"]


@pytest.mark.parametrize(("first", "last"), [("1,1", '["y"]'), ("1,0", "y")])
def test_each_split_has_its_own_columns_of_0_and_1(first, last):
    files = {"train.csv": f"file,x,y\na,{first}\nb,0,1\nc,1,0\nd,0,1\n", "val.csv": "file,x,y\ne,0,1\n"}
    assert read(IMAGES | files).images[-1][1:3] == ("validation", last)


def test_copies_in_several_folders_are_one_image():
    one, other = IMAGES["a.jpg"], IMAGES["b.jpg"]
    contents = read({"set/cat/1.jpg": one, "set/dog/1.jpg": one, "set/dog/2.jpg": other}, task="tags")
    assert tags(contents) == {"cat/1.jpg": ["cat", "dog"], "dog/2.jpg": ["dog"]}
    assert [skip.file for skip in contents.skipped] == ["dog/1.jpg"]


def test_arrays_and_files_beside_the_images():
    np.savez(stream := io.BytesIO(), x=np.zeros((3, 8, 8), np.uint8), y=np.array([[1, 0, 1], [0, 0, 0], [0, 1, 0]]))
    assert found(read(stream.getvalue(), name="set.npz", class_names=NAMES)) == [["cat", "eel"], [], ["dog"]]
    beside = {file.replace("jpg", "json"): lines([{"labels": own}]) for file, own in SETS.items()}
    assert tags(read(IMAGES | beside)) == ordered(SETS)


def later(first, kind, files=None, text=None):
    earlier = Earlier(first.images, change=Change(kind=kind), task=first.task)
    members = file_members(io.BytesIO(zipped(files)), "more", Limits()) if files else ()
    given = text and Member("t.csv", len(text), 0, partial(io.BytesIO, text.encode()))
    return ingest(members, Limits(), io.BytesIO(), lambda _: None, table=given, earlier=earlier)


def test_later_versions_have_tags_again():
    first = read(IMAGES | FORMS["pipe"](SETS | {"e.jpg": ["sea eel"]}))
    assert found(later(first, "labels", text="file,label\na,\nb,sea eel\n"))[:4] == [[], ["sea eel"], [], ["cat"]]
    assert found(later(first, "labels", text="file,label\nb,cat;dog\n"))[1] == ["cat", "dog"]
    assert found(later(first, "add", {"cat/f.jpg": pictures(*"123456")["6"]})) == [["cat"]]


def test_a_later_version_of_single_labels_cannot_have_tags():
    text = FORMS["pipe"](SETS)["t.csv"]
    with pytest.raises(InputError, match="several labels"):
        later(table("cat", "dog"), "labels", text=text)
    assert tags(later(read(IMAGES), "labels", text=text)) == ordered(SETS)
