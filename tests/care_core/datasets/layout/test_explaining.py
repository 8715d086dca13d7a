"""A reading must explain what is there, or else refuse and name the option that settles it."""

import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from care_core.datasets.layout.file_names import reader
from care_core.datasets.limits import Limits
from care_core.errors import InputError
from tests.care_core.datasets.support import PNG, Cleaned, labels, pictures, places, read, unzipped

PETS = ["cat", "dog"]
NAMES = [f"{number:03}" for number in range(12)]
FLAT = {f"{name}.jpg": PNG for name in NAMES}
SITES = {f"{('north', 'south')[at // 6]}/{name}.jpg": PNG for at, name in enumerate(NAMES)}


def tree(*folders):
    return {f"{folder}/{number}.jpg": PNG for folder in folders for number in range(2)}


def checked(files, **options):
    (contents := read(files, **options).without_lone_class()).check(Limits())
    return contents


def kinds(files, **options):
    return {"/".join(map(str, place)) for place in places(checked(files, **options)).values()}


def table(header, row):
    return header + "\n" + "".join(row(at, name) + "\n" for at, name in enumerate(NAMES))


BOTH = {"train/cat", "train/dog", "test/cat", "test/dog"}


@pytest.mark.parametrize(
    ("folders", "found"),
    [
        (["cat/train", "cat/test", "dog/Training", "dog/test"], BOTH),
        (["a_train/a_train/cat", "a_train/a_train/dog", "a_test/a_test/cat", "a_test/a_test/dog", "a_new/a_new"], BOTH),
        (["Final_Training/Images/cat", "Final_Training/Images/dog", "Final_Test/cat", "Final_Test/dog"], BOTH),
        (["cat_train", "cat_test", "dog_train", "dog_test"], BOTH),
        (["train/cat", "train/dog", "test/unknown"], {"train/cat", "train/dog", "test/None"}),
        (["train/train", "train/cat"], {"train/train", "train/cat"}),
        (["batch1/cat", "batch1/dog", "batch2/cat", "batch2/dog"], {"train/cat", "train/dog"}),
        (["cat/video1", "cat/video2", "dog/video3"], {"train/cat", "train/dog"}),
        (["cat/images", "cat/masks", "dog/images", "dog/masks"], {"train/cat", "train/dog"}),
        (["a/ant", "a/ape", "b/bee/wild", "b/bat"], {"train/a/ant", "train/a/ape", "train/b/bee/wild", "train/b/bat"}),
        (["images/mask", "images/face"], {"train/mask", "train/face"}),
        (["train", "test", "extra"], {"train/None", "test/None"}),
        (["photos"], {"train/None"}),
    ],
)
def test_folders(folders, found):
    assert kinds(tree(*folders)) == found


def test_folders_that_may_only_group_the_classes():
    files = tree("birds/owl", "birds/jay", "trees/oak", "trees/ash")
    with pytest.raises(InputError, match="class_depth"):
        checked(files)
    assert [min(kinds(files, class_depth=depth)) for depth in (1, 2, 0)] == [
        "train/birds",
        "train/ash",
        "train/birds/jay",
    ]
    assert (
        min(kinds(files | {"ClassName.txt": "/birds/owl\n/birds/jay\n/trees/oak\n/trees/ash\n"})) == "train/birds/jay"
    )


UNEXPLAINED = {
    "info.csv": (table("file,species", lambda at, name: f"{name}.jpg,{PETS[at % 2]}"), "label_column"),
    "export.json": (json.dumps({"items": {"all": [{"n": f"{name}.jpg", "label": 1} for name in NAMES]}}), "format"),
    "gt.xml": ("<all>" + "".join(f'<i n="{name}.jpg"><class>a</class></i>' for name in NAMES) + "</all>", "format"),
    "sets.yaml": ("train:\n" + "".join(f"  - {name}.jpg\n" for name in NAMES), "format=folders"),
    "labels.txt": ("cat\ndog\n" * 6, "format=folders"),
    "splits.csv": (table("key,part", lambda at, _: f"k{at},1"), "format=folders"),
    "train_list.mat": (b"MATLAB 5.0 MAT-file", "MATLAB"),
    "labels.pkl": (b"\x80\x04.", "pickle"),
}


@pytest.mark.parametrize("name", UNEXPLAINED)
def test_folders_are_not_classes_while_labels_lie_unread(name):
    content, advice = UNEXPLAINED[name]
    with pytest.raises(InputError, match=f"{name}.*{advice}"):
        checked(SITES | {name: content})
    assert kinds(SITES | {name: content}, format="folders") == {"train/north", "train/south"}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"y.mat": b"MATLAB 5.0"}, "MATLAB"),
        ({f"labels/{name}.txt": "a photo of a pet" for name in NAMES}, "files for single images"),
        (
            {
                "a.json": json.dumps(
                    {"images": [{"file_name": f"{name}.jpg"} for name in NAMES], "annotations": [{"bbox": 1}]}
                )
            },
            "boxes",
        ),
        ({"labels.csv": "id,label\nx,cat\n"}, "names none"),
    ],
)
def test_no_labels_is_not_assumed_lightly(files, cause):
    with pytest.raises(InputError, match=f"{cause}.*unlabelled=true"):
        checked(FLAT | files)
    assert kinds(FLAT | files, unlabelled=True) == {"train/None"}


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("train-images-idx3-ubyte.gz", b"\x1f\x8b", "an idx file"),
        ("data_batch_1", b"\x80\x02}", "a pickle"),
        ("faces.csv", "emotion,pixels\n0," + "12 " * 100, "pixels"),
    ],
)
def test_what_stays_unread_is_named(name, content, kind):
    with pytest.raises(InputError, match=rf"{kind}.*\.npz"):
        checked({name: content, "README": "Hello", "LICENSE": "Free"})


@pytest.mark.parametrize(
    ("heading", "values", "options"),
    [
        ("Usage", ("Training", "PublicTest"), {}),
        ("phase", ("TRAIN", "TEST"), {}),
        ("is_test", ("False", "True"), {}),
        ("is_training_image", ("1", "0"), {}),
        ("partition", ("0", "2"), {"split_names": ["train", "validation", "test"]}),
    ],
)
def test_a_split_column_under_any_heading(heading, values, options):
    rows = table(f"file,{heading},label", lambda at, name: f"{name},{values[at > 7]},{PETS[at % 2]}")
    assert kinds(FLAT | {"t.csv": rows}, **options) == BOTH


@pytest.mark.parametrize(
    ("header", "row", "cause"),
    [
        ("file,label,partition", lambda at, name: f"{name},{PETS[at % 2]},{at % 3}", "split_names"),
        ("file,target", lambda at, name: f"{name},{at}", "a label of its own.*label_column"),
        (
            "file,label,label_2",
            lambda at, name: f"{name},{PETS[at % 2]},{'eel' * (at == 3)}",
            "'label_2'.*label_column",
        ),
        ("file,label", lambda at, name: f"{name},{['Coat', 'Hat', 'Coat kids', 'Hat kids'][at % 4]}", "several labels"),
        ("file,label", lambda at, name: f"{name},\"{{'a': 1, 'b': 2}}\"", "an object"),
    ],
)
def test_tables_that_mean_something_else(header, row, cause):
    with pytest.raises(InputError, match=cause):
        checked(FLAT | {"t.csv": table(header, row)})


@pytest.mark.parametrize(
    ("codec", "words"),
    [
        ("gbk", "猫 狗"),
        ("gbk", "飞机 汽车"),
        ("cp1251", "кошка собака"),
        ("shift_jis", "ネコ イヌ"),
        ("euc_kr", "고양이 개"),
        ("cp1250", "żółw słoń"),
    ],
)
def test_other_encodings_are_not_guessed(codec, words):
    files = FLAT | {"t.csv": table("file,label", lambda at, name: f"{name},{words.split()[at % 2]}").encode(codec)}
    with pytest.raises(InputError, match="encoding"):
        read(files)
    assert set(labels(read(files, encoding=codec)).values()) == set(words.split())


@pytest.mark.parametrize(
    "word", ["café", "Größe", "coração", "pää", "20 °C", "l\u2019été", "à côté", "« été »", "m³", "¿Qué?"]
)
def test_western_text_is_read(word):
    assert labels(read(FLAT | {"t.csv": f"file,label\n000.jpg,{word}\n".encode("cp1252")}))["000.jpg"] == word


def test_a_trailing_nul_makes_no_class():
    rows = table("file,label", lambda at, name: f"{name},{PETS[at % 2]}")
    assert kinds(FLAT | {"t.csv": rows.strip() + "\0"}) == kinds(FLAT | {"t.csv": rows + "\0\0"}) == kinds(tree(*PETS))


def test_lists():
    folders = {f"train/{PETS[at % 2]}/{name}.jpg": PNG for at, name in enumerate(NAMES)}
    assert kinds(folders | {"train.txt": table("", lambda at, name: f"{name} {at + 1}")}) == kinds(tree(*PETS))
    planes = ["Cessna 172", "A320", "Boeing 737 Max"]
    cleaned = Cleaned(FLAT | {"v.txt": table("", lambda at, name: f"{name} {planes[at % 3]}")}, {"000.jpg": planes[2]})
    assert {one.name for one in cleaned.contents.classes} == set(planes)
    assert cleaned.export("table").splitlines()[1:3] == [b"000 Boeing 737 Max", b"001 A320"]
    numbered = {"l.txt": table("", lambda at, name: f"{name}.jpg {at % 2}"), "categories_x.txt": "/c/cat 0\n/d/dog 1\n"}
    assert kinds(FLAT | numbered) == {"train//c/cat", "train//d/dog"}


def test_lists_that_are_joined_by_an_id():
    lists = {
        "images.txt": table("", lambda at, name: f"{at + 50} {name}.jpg").lstrip(),
        "image_class_labels.txt": table("", lambda at, _: f"{at + 50} {at % 2 + 1}").lstrip(),
        "train_test_split.txt": table("", lambda at, _: f"{at + 50} {int(at < 8)}"),
        "classes.txt": "1 cat\n2 dog\n",
    }
    cleaned = Cleaned(FLAT | lists, {"000.jpg": "dog"})
    assert Counter(image.split for image in cleaned.contents.images) == {"train": 8, "test": 4}
    assert (kinds(FLAT | lists), cleaned.export("table")[:10]) == (BOTH, b"50 2\n51 2\n")


def test_a_lone_list_of_test_images():
    assert (
        kinds(pictures("cat/a.jpg", "cat/b.jpg", "dog/c.jpg", "dog/d.jpg") | {"test.txt": "cat/a.jpg\ndog/c.jpg"})
        == BOTH
    )


def test_rows_go_to_the_photo_and_to_no_other_file():
    files = pictures("images/a.jpg", "images/b.jpg", "notes/trimaps/a.png", "notes/trimaps/b.png")
    assert labels(read(files | {"notes/list.txt": "a 1\nb 2\n"})) == {"images/a.jpg": "1", "images/b.jpg": "2"}
    rows = "file,label\nx/1.jpg,cat\nx/2.jpg,dog\ngone/3.jpg,eel\n1_11.jpg,eel\n"
    contents = read(pictures("x/1.jpg", "x/2.jpg", "x/3.jpg", "x/11_1.jpg") | {"t.csv": rows})
    assert [one.name for one in contents.classes] == PETS
    assert [row.row for row in contents.unmatched if row.row] == [4, 5]


def test_labels_in_the_names_of_the_files():
    names = [f"{pet}.{number}.jpg" for pet in PETS for number in range(3)]
    assert kinds({f"train/{name}": PNG for name in names} | tree("test1")) == {"train/cat", "train/dog", "test/None"}
    with pytest.raises(InputError, match="name_pattern"):
        checked(dict.fromkeys(names, PNG))
    assert kinds(dict.fromkeys(names, PNG), name_pattern="{label}.*") == kinds(tree(*PETS))
    with pytest.raises(InputError, match="fits no file"):
        read(FLAT, name_pattern="x{label}")
    assert kinds(dict.fromkeys(["IMG_1.jpg", "IMG_2.jpg", "DSC_1.jpg", "DSC_2.jpg"], PNG)) == {"train/None"}


@given(
    st.from_regex(r"[a-z]+(_[a-z]+)?", fullmatch=True),
    st.integers(0, 999),
    st.sampled_from(["{label}_*", "*_{label}.png", "*_{label}_*_*", "(*){label}"]),
)
def test_a_pattern_finds_what_it_was_made_from(label, number, pattern):
    name = pattern.replace("*", str(number)).replace("{label}", label).removesuffix(".png")
    assert reader(pattern)(f"folder/{name}.png") == label


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def in_taxonomy(name, pet):
    result = {"from_name": "kind", "to_name": "image", "type": "taxonomy", "value": {"taxonomy": [["pets", pet]]}}
    return {"data": {"image": f"/data/upload/1/{name}.jpg"}, "annotations": [{"result": [result]}]}


NESTED = {
    "output.manifest": lambda rows: lines(
        {"source-ref": f"s3://b/{name}.jpg", "pets": PETS.index(pet), "pets-metadata": {"class-name": pet, "type": "x"}}
        for name, pet in rows
    ),
    "a.jsonl": lambda rows: lines(
        {"image": {"uri": name}, "classificationAnnotation": {"displayName": pet}} for name, pet in rows
    ),
    "b.jsonl": lambda rows: lines({"file": name, "labels": [{"name": pet, "by": "x"}]} for name, pet in rows),
    "c.csv": lambda rows: "file,label\n" + "".join(f"{name},{{'displayName': '{pet}'}}\n" for name, pet in rows),
    "d.csv": lambda rows: "ImageId,Found\n" + "".join(f"{name},{pet} 1 2 3 4 {pet} 5 6 7 8 \n" for name, pet in rows),
    "map.json": lambda rows: json.dumps({f"{name}.jpg": {"label": pet, "size": 1} for name, pet in rows}),
    "export.json": lambda rows: json.dumps([in_taxonomy(*row) for row in rows]),
    "train.json": lambda rows: json.dumps(
        {
            "images": [{"id": at, "file_name": f"{name}.jpg"} for at, (name, _) in enumerate(rows)],
            "annotations": [
                {"id": at, "image_id": at, "category_id": 7 + PETS.index(pet)} for at, (_, pet) in enumerate(rows)
            ],
            "categories": [{"id": 7 + at, "name": pet} for at, pet in enumerate(PETS)],
        }
    ),
}


@pytest.mark.parametrize("name", NESTED)
def test_nested_labels_are_read_and_handed_back_in_their_form(name):
    rows = [(file, PETS[at % 2]) for at, file in enumerate(NAMES)]
    cleaned = Cleaned(FLAT | {name: NESTED[name](rows)}, {"000.jpg": "dog"})
    assert labels(cleaned.contents) == {f"{file}.jpg": pet for file, pet in rows}
    parse = json.loads if name.endswith(".json") else str
    assert parse(cleaned.export("table").decode()) == parse(NESTED[name]([("000", "dog"), *rows[1:]]))


def test_coco_gets_a_new_class_and_loses_a_dropped_image():
    files = FLAT | {"train.json": NESTED["train.json"]([(name, PETS[at % 2]) for at, name in enumerate(NAMES[:4])])}
    cleaned = Cleaned(files, {"000.jpg": "eel"}, drops=["001.jpg"])
    again = labels(read(FLAT | {"train.json": cleaned.export("table")}))
    assert [again[f"{name}.jpg"] for name in NAMES[:4]] == ["eel", None, "cat", "dog"]
    assert unzipped(cleaned.export("folders"))["eel/000.jpg"] == PNG


def test_stray_spellings_of_splits_and_labels():
    def rows(split, label):
        strays = {9: f"{split},{label}"}
        usual = ("train,cat", "train,dog", "test,cat", "test,dog")
        return {"t.csv": table("file,use,label", lambda at, name: f"{name},{strays.get(at, usual[at % 4])}")}

    assert kinds(FLAT | rows("Test.", "cat.")) == kinds(FLAT | rows("\uff54est", "\uff43at")) == BOTH
    with pytest.raises(InputError, match="row 11 has the split 'tset'"):
        read(FLAT | rows("tset", "cat"))


BY_CLASS = {f"{PETS[at % 2]}/{name}.jpg": PNG for at, name in enumerate(NAMES)}
HELD_OUT = NAMES[8:]


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({"sets.txt": table("", lambda at, name: f"{name}.jpg {'test' if at > 7 else 'train'}")}, {}),
        (
            {"eval_partition.txt": table("", lambda at, name: f"{name}.jpg {int(at > 7)}")},
            {"split_names": ["train", "test"]},
        ),
        ({"sets.json": json.dumps({"train": NAMES[:8], "test": [[f"{name}.jpg", 0] for name in HELD_OUT]})}, {}),
        ({"test.csv": "file,label\n" + "".join(f"{name},{PETS[int(name) % 2]}\n" for name in HELD_OUT)}, {}),
        (
            {
                "a.json": json.dumps(
                    {f"{name}.jpg": {"part": "test" if name in HELD_OUT else "train"} for name in NAMES}
                )
            },
            {},
        ),
    ],
)
def test_splits_in_a_file_beside_class_folders(files, options):
    assert kinds(BY_CLASS | files, **options) == BOTH


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (tree("scans_part_1", "scans_part_2"), "do not look like classes"),
        (SITES | {path.replace("jpg", "txt"): PETS[at % 2] for at, path in enumerate(SITES)}, "seem to hold labels"),
        (FLAT | {"a.json": json.dumps({"cat": [{"is": name} for name in FLAT]})}, "seems to hold labels"),
        (BY_CLASS | dict.fromkeys(("train1.txt", "test2.txt"), "\n".join(NAMES)), "one partition"),
        (
            FLAT | {"t.csv": table("file,label,split", lambda at, name: f"{name},{at % 2},{'tr' if at else 'te'}")},
            "not splits",
        ),
        (
            FLAT | {"t.csv": table("file,tags", lambda at, name: f"{name},{['haze', 'clear road'][at % 2]}")},
            "several labels",
        ),
        (
            {f"{folder}/{name}": PNG for folder in ("scans", "notes/outlines") for name in FLAT}
            | {"notes/t.csv": table("id,label", lambda at, name: f"{name},{PETS[at % 2]}")},
            "fit two files",
        ),
    ],
)
def test_further_doubts(files, cause):
    with pytest.raises(InputError, match=cause):
        checked(files)


def test_an_export_needs_no_option_that_its_dataset_needed():
    assert kinds(Cleaned(tree("day1", "day2"), class_depth=1).export("folders")) == {"train/day1", "train/day2"}
