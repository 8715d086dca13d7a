import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from care_core.datasets.ingest import Unmatched
from care_core.datasets.tables import labels_csv
from care_core.errors import InputError
from tests.care_core.datasets.support import PNG, labels, parquet, pictures, places, read, workbook

IMAGES = pictures("img/a.jpg", "img/b c.jpg", "img/é.jpg")
RIGHT = ["crème", "piña, big", "007"]
CLEAN = 'file,label\nimg/a.jpg,crème\nimg/b c.jpg,"piña, big"\nimg/é.jpg,007\n'
ROWS = [["file", "label"], *map(list, zip(IMAGES, RIGHT, strict=True))]


def joined(mark):
    return "\n".join(map(mark.join, ROWS))


SAVED = {
    "clean": CLEAN,
    "semicolons": joined(";"),
    "tabs": joined("\t"),
    "bars": joined("|"),
    "padding": joined(" ; "),
    "sep line": "sep=;\n" + joined(";"),
    "bom": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.encode("cp1252"),
    "unicode text": joined("\t").encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n,\n\n"),
    "title": "Labels, as of May\n\n" + CLEAN,
    "padded title": "Labels;\n;\n" + joined(";"),
    "case": CLEAN.replace("file,label", "File Name,LABEL"),
    "other words": "Tiere\n" + CLEAN.replace("file,label", "Datei,Art"),
    "numbered headings": CLEAN.replace("file,label", "col1,col2"),
    "no header": CLEAN.partition("\n")[2],
    "index column": "".join(f"{at - 1 if at else ''},{line}\n" for at, line in enumerate(CLEAN.splitlines())),
    "trailing commas": CLEAN.replace("\n", ",,\n"),
    "backslashes": CLEAN.replace("img/", ".\\img\\"),
    "absolute": CLEAN.replace("img/", "C:\\Users\\me\\img\\"),
    "another folder": CLEAN.replace("img/", "/content/photos/"),
    "bare ids": CLEAN.replace("img/", "").replace(".jpg", ""),
    "upper endings": CLEAN.replace(".jpg", ".JPG"),
    "decomposed": CLEAN.replace("é", "e\u0301"),
    "no-break space": CLEAN.replace("b c", "b\xa0c"),
    "percent": CLEAN.replace("b c", "b%20c"),
}


@pytest.mark.parametrize("way", SAVED)
def test_ways_of_saving_a_table(way):
    contents = read(IMAGES | {"labels.csv": SAVED[way]})
    assert (list(labels(contents).values()), contents.unmatched) == (RIGHT, [])


RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
FORMATS = {
    "a.xlsx": workbook([["Read me"]], [["Pets"], [], *ROWS]),
    "a.jsonl": "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "lines.json": "\n".join(map(json.dumps, RECORDS)),
    "list.json": json.dumps(RECORDS, indent=2).encode("utf-16"),
    "map.json": json.dumps(dict(ROWS[1:])),
    "a.parquet": parquet({"file": list(IMAGES), "label": RIGHT}),
    "a.txt": joined("\t"),
    "a.tsv": joined("\t"),
}


@pytest.mark.parametrize("name", FORMATS)
def test_other_formats(name):
    for contents in (read(IMAGES | {name: FORMATS[name]}), read(IMAGES, table=(name, FORMATS[name]))):
        assert (list(labels(contents).values()), contents.unmatched) == (RIGHT, [])


def with_labels(*given, **options):
    cells = ['"{}"'.format(label.replace('"', '""')) for label in given]
    table = "file,label\n" + "".join(f"{at:03}.png,{cell}\n" for at, cell in enumerate(cells))
    return read({f"{at:03}.png": PNG for at in range(len(given))} | {"labels.csv": table}, **options)


def test_labels_are_kept_as_spelled():
    names = [*map(str, range(12)), "007", "null", "NA", "None", "true", "-1", "1.50", "猫", "<b>x</b>", "a, b"]
    assert list(labels(with_labels(*names)).values()) == names


def test_valid_utf8_is_never_taken_for_another_encoding():
    assert list(labels(with_labels("猫", "犬", "猫", "犬")).values()) == ["猫", "犬"] * 2


def test_an_encoding_that_must_be_given():
    files = pictures("a.jpg") | {"labels.csv": "file,label\na.jpg,кошка\n".encode("cp1251")}
    with pytest.raises(InputError, match="give its encoding"):
        read(files)
    assert labels(read(files, encoding="windows-1251")) == {"a.jpg": "кошка"}
    with pytest.raises(InputError, match="not a text encoding"):
        read(files, encoding="hex")


def test_stray_spellings_join_their_class():
    contents = with_labels(*["cat"] * 8, "cat ", "Cat", *["Bus", "bus"] * 3, *["A"] * 9, "a", "caf\u00e9", "cafe\u0301")
    counts = {item.name: item.count for item in contents.classes}
    assert counts == {"cat": 10, "Bus": 3, "bus": 3, "A": 9, "a": 1, "cafe\u0301": 2}
    assert "Read 'Cat', 'cat ' as the class 'cat', in 2 of the rows." in contents.notes


def test_an_empty_label_is_an_unlabelled_image():
    assert list(labels(with_labels("cat", "", " ")).values()) == ["cat", None, None]


@given(st.text("=+-@' 1a", min_size=1, max_size=4).filter(lambda text: text.split() == [text]))
def test_our_escapes_are_undone(label):
    assert labels(with_labels(labels_csv.escape(label))) == {"000.png": label}


def test_text_that_a_database_cannot_hold():
    table = '{"file": "a.jpg", "label": "a\\u0000\\ud800"}\n{"file": "\\u0000\\udfff", "label": "b"}'
    contents = read(pictures("a.jpg") | {"a.jsonl": table})
    assert (contents.images[0].label, contents.unmatched[0].file) == (r"a\0\ud800", r"\0\udfff")


def test_what_matches_nothing_is_listed():
    table = "file,label\ncat/1.jpg,x\ndog/2.jpg,y\nbad.jpg,x\n3.jpg,y\n,z\n"
    files = pictures("cat/1.jpg", "cat/2.jpg", "cat/3.jpg", "dog/3.jpg") | {"bad.jpg": b"", "t.csv": table}
    contents = read(files)
    assert list(labels(contents).values()) == ["x", None, None, None]
    assert contents.unmatched == [
        Unmatched("dog/2.jpg", "no image has this name", "t.csv", 3),
        Unmatched("bad.jpg", "its image was skipped", "t.csv", 4),
        Unmatched("3.jpg", "several images have this name, such as 'cat/3.jpg', 'dog/3.jpg'", "t.csv", 5),
        Unmatched("", "the row names no image", "t.csv", 6),
        *(Unmatched(file, "no row names this image") for file in ("cat/2.jpg", "cat/3.jpg", "dog/3.jpg")),
    ]


def test_a_loose_match_never_takes_another_rows_image():
    contents = read(pictures("7.jpg", "008.jpg") | {"t.csv": "file,label\n7.png,x\n7.jpg,y\n8,z\n"})
    assert (labels(contents), [row.file for row in contents.unmatched]) == ({"7.jpg": "y", "008.jpg": "z"}, ["7.png"])


def test_numbers_that_could_be_ids():
    files = pictures("0.jpg", "1.jpg", "2.jpg")
    assert list(labels(read(files | {"t.csv": ",id,label\n0,2,0\n1,0,1\n2,1,2\n"})).values()) == ["1", "2", "0"]


def test_a_table_of_far_more_images_than_were_sent():
    table = "id,label\n" + "".join(f"x{at},{at % 2}\n" for at in range(500))
    assert labels(read(pictures("x498.jpg", "x499.jpg") | {"t.csv": table})) == {"x498.jpg": "0", "x499.jpg": "1"}


def test_a_class_number_beside_its_name():
    table = "file,class_id,class_name,Split\na.jpg,0,cat,Training\nb.jpg,1,dog,val\n"
    found = places(read(pictures("a.jpg", "b.jpg") | {"t.csv": table}))
    assert found == {"a.jpg": ("train", "cat"), "b.jpg": ("validation", "dog")}


def test_columns_that_describe_are_not_the_label():
    table = "file,width,ratio,species\na.jpg,8,0.5,cat\nb.jpg,9,1.5,dog\n"
    assert list(labels(read(pictures("a.jpg", "b.jpg") | {"t.csv": table})).values()) == ["cat", "dog"]


REFUSED = {
    "label and category": ("file,label,category\na,x,p\nb,y,q\n", "'category', 'label' could each be.*label_column"),
    "two unknown columns": ("file,kind,colour\na,x,p\nb,y,q\n", "'colour', 'kind' could each be.*label_column"),
    "two rows": ("file,label\na,x\nb,y\na,y\n", "several labels: 'x' in 't.csv', row 2, and 'y' in 't.csv', row 4"),
    "two file columns": ("left,right,label\na.jpg,b.jpg,x\nb.jpg,a.jpg,y\n", "could each name the image.*file_column"),
    "unquoted comma": ("file,label\na,x\nb,y, z\n", "row 3 has more cells than the header"),
    "open quote": ('file,label\na,"x\nb,y\nc,y\n', "row 2 opens a quotation mark"),
    "unknown split": ("file,label,split\na,x,train\nb,y,holdout\n", "row 3 has the split 'holdout'"),
    "unknown mark": ("file,label,verified\na,x,maybe\n", "row 2 has 'maybe' under 'verified'"),
    "no images": ("file,label\nx,y\n", "names none of the images"),
    "no labels": ("file\na\nb\n", "no column looks like a label"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refused_tables(case):
    with pytest.raises(InputError, match=REFUSED[case][1]):
        read(pictures("a.jpg", "b.jpg", "c.jpg"), table=("t.csv", REFUSED[case][0]))


def test_options_settle_what_was_refused():
    files = pictures("a.jpg", "b.jpg")

    def settled(case, **options):
        return list(labels(read(files | {"t.csv": REFUSED[case][0]}, **options)).values())

    assert settled("label and category", label_column="Category") == ["p", "q"]
    assert settled("two unknown columns", label_column="2") == ["x", "y"]
    assert settled("two file columns", file_column="right") == ["y", "x"]
    for option in ("file_column", "label_column", "group_column"):
        with pytest.raises(InputError, match=f"{option}: no table.*'kind'"):
            settled("two unknown columns", **{"label_column": "colour", option: "nothing"})


@pytest.mark.parametrize("name", FORMATS)
@given(data=st.data())
def test_a_damaged_table_never_crashes(name, data):
    whole = FORMATS[name].encode() if isinstance(FORMATS[name], str) else FORMATS[name]
    at = data.draw(st.integers(0, len(whole)))
    damaged = whole[:at] + data.draw(st.binary(max_size=2)) + whole[at + data.draw(st.sampled_from([0, 1, 2, 9999])) :]
    try:
        assert len(read(IMAGES, table=(name, damaged)).images) == 3
    except InputError as error:
        assert name in str(error) or "CARE_MAX" in str(error)
