"""CVAT matches an image by its name, and failing that takes its id for the frame's number."""

from xml.etree import ElementTree

import pytest

from care_core.datasets.archives.members import relative
from tests.care_core.datasets.support import Cleaned, pictures, places, read, unzipped


def annotations(*images):
    elements = "".join(f'<image {attributes}><tag label="{label}"/></image>' for attributes, label in images)
    return {"annotations.xml": f"<annotations><meta/>{elements}</annotations>"}


def exported(cleaned, changed_only=False):
    files = unzipped(cleaned.export("cvat", changed_only))
    images = ElementTree.fromstring(files.pop("annotations.xml")).findall("image")
    names = "id", "name", "subset", "task_id"
    return sorted((*filter(None, map(one.get, names)), one[0].get("label")) for one in images), files


def test_a_task_keeps_its_names_and_ids():
    names = ["z.png", "A.png", "a.png", "cam 10:03.png", "train/images/b.png"]
    labels = ["cat", "dog", "cat", "cat", "dog"]
    files = pictures(*(f"images/{name}" for name in names))
    xml = annotations(*((f'id="{at}" name="{name}"', labels[at]) for at, name in enumerate(names)))
    cleaned = Cleaned(files | xml, {"images/cam 10:03.png": "dog"}, ["images/A.png"])
    changed = ("3", "cam 10:03.png", "dog")
    del files["images/A.png"]
    assert exported(cleaned) == ([("0", "z.png", "cat"), ("2", "a.png", "cat"), changed, ("4", names[4], "dog")], files)
    assert exported(cleaned, changed_only=True)[0] == [changed]


def test_a_project_keeps_its_subsets_and_tasks():
    frames = [("0", "a.png", "Test", "8", "cat"), ("0", "a.png", "default", "7", "dog")]
    files = pictures("images/Test/a.png", "images/default/a.png")
    attributes = 'id="{}" name="{}" subset="{}" task_id="{}"'
    cleaned = Cleaned(files | annotations(*((attributes.format(*frame), frame[4]) for frame in frames)))
    assert exported(cleaned) == (frames, files)
    assert places(read(cleaned.export("cvat"))) == places(cleaned.contents)


def test_a_videos_frames_are_named_without_their_ending():
    files = pictures("images/frame_000004.PNG")
    cleaned = Cleaned(files | annotations(('id="4" name="frame_000004"', "cat")))
    assert exported(cleaned) == ([("4", "frame_000004", "cat")], files)


def test_an_id_that_two_tasks_share_is_given_to_neither():
    tasks = {f"{name}/annotations.xml": annotations((f'id="0" name="{name}.png"', "cat")) for name in "ab"}
    files = pictures("a/images/a.png", "b/images/b.png") | {path: xml["annotations.xml"] for path, xml in tasks.items()}
    assert exported(Cleaned(files))[0] == [("1000000000", "a.png", "cat"), ("1000000001", "b.png", "cat")]


@pytest.mark.parametrize("name", ["../../a.png", "/home/me/a.png", "C:\\me\\a.png"])
def test_a_name_that_is_no_path_stays_in_the_xml_alone(name):
    images, files = exported(Cleaned(pictures("a.png") | annotations((f'id="5" name="{name}"', "cat"))))
    assert images == [("5", name, "cat")]
    assert [relative(path.replace("\\", "/")) for path in files] == list(files)


def test_other_images_keep_their_names_and_get_ids_that_are_no_frames():
    cleaned = Cleaned(pictures("train/cat/cam 10:03.png", "test/dog/b.png"), {"train/cat/cam 10:03.png": "dog"})
    whole, changed = exported(cleaned)[0], exported(cleaned, changed_only=True)[0]
    assert [image[:3] for image in whole] == [
        ("1000000000", "dog/b.png", "test"),
        ("1000000001", "cat/cam 10:03.png", "train"),
    ]
    assert changed == whole[1:]
