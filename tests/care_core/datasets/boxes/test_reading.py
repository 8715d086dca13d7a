"""Each format's boxes, and which datasets are read as boxes."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

from benchmarks.harness.samples import zipped
from care_core.datasets.boxes import json_stream
from care_core.datasets.boxes.found import Record, Shape
from care_core.datasets.boxes.placing import Placer
from care_core.datasets.images.decoding import Extent
from care_core.datasets.scanning.documents import DamagedError, Document
from care_core.errors import InputError
from tests.care_core.datasets.boxes import samples
from tests.care_core.datasets.boxes.samples import BOXES, FORMATS, TRUTH, boxes_in, checked, photo, photos
from tests.care_core.datasets.support import labels, read

PHOTOS = photos()


def splits(contents):
    return {item.file.rpartition("/")[2][0]: item.split for item in contents.images}


@pytest.mark.parametrize("layout", FORMATS)
def test_every_format_gives_the_same_boxes_and_loses_no_file(layout):
    files = PHOTOS | FORMATS[layout]()
    contents = checked({f"pets/{name}": data for name, data in files.items()})
    assert (contents.task, contents.layout, boxes_in(contents), contents.unmatched) == ("boxes", layout, TRUTH, [])
    assert sorted([*{item.file for item in contents.images}, *dict(contents.skipped)]) == sorted(files)
    assert "no boxes" in dict(contents.skipped)["images/c.png"]


@pytest.mark.parametrize("layout", FORMATS)
def test_labels_can_be_uploaded_beside_the_images(layout):
    own = FORMATS[layout]()
    uploaded = ("labels.zip", zipped(own)) if len(own) > 1 else next(iter(own.items()))
    assert boxes_in(checked(PHOTOS | samples.coco({"a": BOXES["b"]}), table=uploaded)) == TRUTH


@pytest.mark.parametrize("layout", FORMATS)
def test_the_classes_of_an_image_can_be_its_tags(layout):
    contents = checked(PHOTOS | FORMATS[layout](), task="tags")
    assert (contents.task, [json.loads(label or "[]") for label in labels(contents).values()]) == (
        "tags",
        [["cat", "dog"], ["bird", "cat", "dog"], [], ["bird"]],
    )


@pytest.mark.parametrize(
    ("line", "settings"),
    [
        ("\ufeff0 0.2 0.25 0.2 0.25 0.93\r\n\r\n", ""),
        ("0.0\t0,2\t0,25\t0,2\t0,25", ""),
        ("0 0.2 0.25 0.2 0.25 0.93 17\n", ""),
        ("0 0.1 0.125 0.3 0.125 0.2 0.375\n", ""),
        ("0 0.2 0.125 0.3 0.25 0.2 0.375 0.1 0.25 0.8\n", ""),
        ("0 0.2 0.25 0.2 0.25 0.9 0.9 0.8 0.8\n", "kpt_shape: [2, 2]\n"),
        ("0 0.2 0.25 0.2 0.25 0.9 0.9 2 0 0 0\n", ""),
    ],
)
def test_yolo_lines(line, settings):
    files = photos("a") | {"labels/a.txt": line, "data.yaml": f"names:\n  0: no\n{settings}"}
    assert boxes_in(read(files)) == {"a": [("no", 8, 5, 16, 10)]}


def test_yolo_lists_lines_that_are_no_boxes_and_keeps_those_outside():
    lines = "0 nan .5 .1 .1\ncat .5 .5 .1 .1\n1 .5 .5\n1 1.5 .5 0 .1\n"
    contents = read(PHOTOS | samples.yolo() | {"labels/a.txt": lines, "labels/lost.txt": "0 .5 .5 .1 .1"})
    assert boxes_in(contents)["a"] == [("dog", 120, 18, 0, 4)]
    assert {(row.table, row.row) for row in contents.unmatched} == {
        ("labels/lost.txt", None),
        *(("labels/a.txt", row) for row in (1, 2, 3)),
    }


def test_darknet_has_labels_beside_images_and_splits_in_lists():
    files = photos(folder="obj") | {name.replace("labels", "obj"): text for name, text in samples.yolo().items()}
    del files["data.yaml"]
    lists = {"train.txt": "data/obj/a.png\ndata/obj/b.png\n", "valid.txt": "data/obj/d.png\n"}
    contents = checked(files | lists | {"obj.names": "cat\r\ndog\r\nbird\r\n"})
    assert (boxes_in(contents), splits(contents)) == (TRUTH, {"a": "train", "b": "train", "d": "validation"})


def test_yolo_keeps_namesakes_of_two_splits_apart():
    files = {"x/images/1.png": photo("x"), "y/images/1.png": photo("y"), "x/labels/1.txt": "0 .5 .5 .1 .1"}
    settings = {"y/labels/1.txt": "1 .5 .5 .1 .1", "data.yaml": "train: ../x/images\nval: /my/y/images\nnames: [a, b]"}
    assert [(item.label, item.split) for item in read(files | settings).images] == [("a", "train"), ("b", "validation")]


def test_coco_masks_count_by_their_boxes_and_crowds_not_at_all():
    from pycocotools import mask

    whole, pixels = samples.coco_of({"a": [("cat", 0, 0, 0, 0)] * 5}), np.zeros((40, 80), np.uint8, "F")
    pixels[3:9, 10:70:7] = pixels[30, 20] = 1
    packed = mask.encode(pixels)
    polygon, compressed, runs, crowd, broken = whole["annotations"]
    polygon["segmentation"] = [[1, 2, 5, 2, 5, 9], [20, 3, 21, 3, 21, 4]]
    compressed["segmentation"] = packed | {"counts": packed["counts"].decode()}
    runs["segmentation"] = {"size": [40, 80], "counts": [82, 3, 37, 4, 3074]}
    crowd["iscrowd"], broken["bbox"] = 1, [1, 2, float("inf"), 4]
    whole["categories"].insert(0, {"id": 0, "name": "cat"})
    contents = read(photos("a") | {"_annotations.coco.json": json.dumps(whole)})
    assert boxes_in(contents)["a"] == [("cat", 1, 2, 20, 7), ("cat", *mask.toBbox(packed)), ("cat", 2, 2, 2, 4)]
    assert ([row.row for row in contents.unmatched], "1 regions as crowds" in contents.notes[0]) == ([5], True)


def test_several_coco_files_are_splits_and_may_repeat_but_not_contradict():
    def named(**parts):
        return PHOTOS | {f"{name}.json": json.dumps(samples.coco_of(own)) for name, own in parts.items()}

    train, held_out = {name: BOXES[name] for name in "abc"}, {"d": BOXES["d"]}
    contents = checked(named(train=train, val=held_out, keypoints_train={"a": BOXES["a"][:1]}))
    assert (boxes_in(contents), splits(contents)) == (TRUTH, {"a": "train", "b": "train", "d": "validation"})
    with pytest.raises(InputError, match="different boxes"):
        read(named(old=BOXES, new={"a": [("bird", *BOXES["a"][0][1:])]}))


def test_voc_parts_are_no_objects_and_image_sets_are_splits():
    hand = samples.voc_object("hand", 1, 1, 2, 2).replace("object>", "part>")
    files = samples.voc() | {"Annotations/d.xml": samples.voc_file("old", samples.voc_object(*BOXES["d"][0], hand))}
    lists = {"train": "a\nb\n", "val": "d\n", "trainval": "a\nb\nd\n", "cat_train": "a  1\nb -1\n"}
    contents = checked(PHOTOS | files | {f"ImageSets/Main/{name}.txt": text for name, text in lists.items()})
    assert (boxes_in(contents), splits(contents)) == (TRUTH, {"a": "train", "b": "train", "d": "validation"})


def test_cvat_shapes():
    shapes = (
        '<box label="cat" xtl="10" ytl="10" xbr="30" ybr="20" rotation="90"/>'
        '<polygon label="dog" points="1,2;9,3;4,8"/><points label="dog" points="1,2"/>'
        '<mask label="cat" rle="5, 2, 2, 1, 2" left="20" top="30" width="4" height="3"/>'
        '<ellipse label="dog" cx="20" cy="20" rx="8" ry="3"/>'
    )
    assert boxes_in(read(photos("a") | samples.cvat_file({"a": shapes})))["a"] == [
        ("cat", 15, 5, 10, 20),
        ("dog", 1, 2, 8, 6),
        ("cat", 21, 31, 2, 2),
        ("dog", 12, 17, 16, 6),
    ]


def test_label_studio_regions():
    plain = samples.region("cat", 8, 4, 16, 10) | {"type": "rectangle"}
    del plain["value"]["rectanglelabels"]
    results = [
        samples.region("cat", 20, 10, 16, 10, rotation=90),
        {
            "id": "p",
            "type": "polygonlabels",
            "value": {"points": [[10, 10], [50, 20], [20, 50]], "polygonlabels": ["dog"]},
        },
        plain,
        {"id": plain["id"], "type": "labels", "value": plain["value"] | {"labels": ["bird"]}},
    ]
    assert boxes_in(read(photos("a") | samples.tasks({"a": results})))["a"] == [
        ("cat", 10, 10, 10, 16),
        ("dog", 8, 4, 32, 16),
        ("bird", 8, 4, 16, 10),
    ]


def rows(header, cells):
    lines = (f"{name}.png,{label},{cells(*box)}\n" for name, own in BOXES.items() for label, *box in own)
    return PHOTOS | {"t.csv": f"image,label,{header}\n{''.join(lines)}"}


def centred(x, y, width, height):
    return f"{(x + width / 2) / 80},{(y + height / 2) / 40},{width / 80},{height / 40}"


@pytest.mark.parametrize(
    ("header", "cells", "options"),
    [
        ("x,y,width,height", lambda *box: ",".join(map(str, box)), {}),
        ("x_center,y_center,w,h", centred, {}),
        ("bbox", lambda *box: f'"{list(box)}"', {"box_format": "xywh"}),
        ("bbox", lambda x, y, w, h: f"[{x}. {y}. {x + w}. {y + h}.]", {}),
        ("X1,Y1,X2,Y2,width,height", lambda x, y, w, h: f"{x},{y},{x + w},{y + h},{w},{h}", {}),
        ("p,q,r,s", centred, {"box_columns": list("pqrs"), "box_format": "cxcywh"}),
        ("left,top,w,h", lambda x, y, w, h: f"{x / 0.8},{y / 0.4},{w / 0.8},{h / 0.4}", {"box_units": "percent"}),
    ],
)
def test_tables(header, cells, options):
    assert boxes_in(checked(rows(header, cells), **options)) == TRUTH


def test_a_comma_is_a_decimal_mark_unless_it_could_mark_thousands():
    text = "file;label;x1;y1;x2;y2\na;cat;1,5;2;9;9\na;dog;1;2;1,024;9\n"
    contents = read(PHOTOS | {"t.csv": text})
    assert (boxes_in(contents), [row.row for row in contents.unmatched]) == ({"a": [("cat", 1.5, 2, 7.5, 7)]}, [3])


def test_numbers_that_fit_two_formats_are_refused():
    with pytest.raises(InputError, match=r"could be xywh or .*box_format"):
        read(rows("bbox", lambda *_: '"[10, 10, 20, 20]"'))


def test_hugging_face_objects():
    assert boxes_in(checked(samples.hugging_face())) == TRUTH


def turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_box_drawn_without_exif_turns_with_its_image(orientation):
    image = Image.new("L", (80, 40))
    ImageDraw.Draw(image).rectangle((8, 4, 23, 13), 255)
    image.getexif()[0x0112] = orientation
    left, top, right, bottom = (upright := ImageOps.exif_transpose(image)).getbbox()
    records = [Record(None, "", path, [Shape(1, None, "cat", (8, 4, 16, 10))], (80, 40)) for path in "ab"]
    extents = {"a": Extent(*upright.size, orientation), "b": Extent(40, 80, 6)}
    assert Placer(records, extents.get)(records[0], extents["a"]) == [(left, top, right - left, bottom - top)]


@pytest.mark.parametrize(
    ("size", "declared", "expected"),
    [
        ((80, 40), (80, 40), (26, 8, 10, 16)),
        ((80, 40), (40, 80), (8, 4, 16, 10)),
        ((80, 40), (0, 0), (8, 4, 16, 10)),
        ((40, 20), (80, 40), (13, 4, 5, 8)),
        ((160, 80), (40, 80), (16, 8, 32, 20)),
    ],
)
def test_the_declared_size_says_what_a_turned_or_resized_image_was(size, declared, expected):
    text = samples.voc_file("a", samples.voc_object("cat", 8, 4, 16, 10), declared)
    files = {"a.jpg": photo("a", size, "JPEG", exif=turned(6)), "a.xml": text}
    assert boxes_in(read(files)) == {"a": [("cat", *expected)]}


def test_class_folders_stay_classes_unless_boxes_are_asked_for():
    files = photos("ab", "Images/pug") | photos("cd", "Images/collie") | samples.voc()
    plain = checked(files)
    assert (plain.task, set(labels(plain).values()), "task=boxes" in plain.notes[0]) == (
        "images",
        {"pug", "collie"},
        True,
    )
    bare = {name.removesuffix(".xml"): data for name, data in files.items()}
    assert boxes_in(checked(files, task="boxes")) == boxes_in(checked(bare, task="boxes")) == TRUTH


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [
        (samples.yolo() | samples.coco(), {}, "format=coco or format=yolo"),
        (samples.yolo(), {"task": "images"}, "two classes with training images"),
        (samples.yolo(), {"label_column": "x"}, "label_column does not apply.*for tables"),
        (samples.yolo(), {"class_depth": 1, "task": "boxes"}, "class_depth does not apply"),
        (samples.yolo(), {"class_names": ["one"]}, "no name in class_names"),
        (samples.yolo(), {"table": ("t.csv", "file,label\nx,y\n")}, "names none of the images"),
        (samples.yolo() | {"data.yaml": "names: [a, b"}, {}, "data.yaml' is not YAML"),
        (samples.yolo() | {f"labels/{name}.txt": "0 10 10 20 20" for name in BOXES}, {}, "in pixels"),
        (samples.coco({"a": [("cat", 0.1, 0.1, 0.5, 0.5)]}), {}, "seem to be fractions"),
        (samples.table({"a": [("cat", 1, 1, 1, 1)]}), {"box_format": "cxcywh"}, "two classes with training boxes"),
        (samples.coco(), {"class_names": ["a"]}, "class_map"),
        (samples.coco(), {"box_units": "percent"}, "box_units does not apply"),
        (samples.coco({"x": BOXES["a"]}), {}, "fit none of the images"),
        ({"a.json": json.dumps(samples.coco_of())[:-30]}, {}, "a.json' cannot be read.*not valid JSON"),
        (samples.table(), {"box_columns": list("pqrs")}, "box_columns: no table has"),
        (samples.table(), {"several_labels": "votes"}, "several_labels does not apply"),
        ({"t.csv": "file,label\na,x\nb,y\n"}, {"box_format": "xyxy"}, "box_format does not apply, since no boxes"),
    ],
)
def test_refusals_name_their_cause(files, options, words):
    with pytest.raises(InputError, match=words):
        checked(PHOTOS | files, **options)


VALUES = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=80),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=4),
    max_leaves=8,
)


@given(st.dictionaries(st.text(max_size=3), VALUES, max_size=4), st.sampled_from([None, 1]), st.integers(1, 30))
def test_json_is_read_in_pieces_of_any_size(value, indent, chunk):
    def document(data):
        return Document("a.json", lambda at, size: data[at : at + size], 0, len(data))

    text = json.dumps(value, indent=indent)
    listed = [(key, at, one) for key, own in value.items() if isinstance(own, list) for at, one in enumerate(own, 1)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "CHUNK", chunk)
        assert list(json_stream.elements(document(text.encode()), "utf_8")) == listed
        assert "".join(json_stream.joined(json_stream.pieces(document(text.encode()), "utf_8"), {})) == text
        with pytest.raises(DamagedError):
            list(json_stream.pieces(document(text[:-1].encode()), "utf_8"))
