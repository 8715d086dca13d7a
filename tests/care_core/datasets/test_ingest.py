import io
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.harness.samples import colour_files, write_files, zipped
from care_core.datasets.archives.members import folder_members
from care_core.datasets.ingest import ingest
from care_core.datasets.limits import Limits
from care_core.errors import InputError, LimitError
from tests.care_core.datasets.support import PNG, read, tarred


def rows(*paths):
    return [image[:3] for image in read(zipped(dict.fromkeys(paths, PNG))).images]


@pytest.mark.parametrize("wrapper", ["", "pets/", "archive/pets/", "./"])
def test_class_folders(wrapper):
    found = rows(f"{wrapper}cat/a.png", f"{wrapper}dog/old/a.png")
    assert found == [("cat/a.png", "train", "cat"), ("dog/old/a.png", "train", "dog")]


@pytest.mark.parametrize(
    ("folder", "split"), [("val", "validation"), ("Test", "test"), ("seg_test/seg_test", "test"), ("dev", "validation")]
)
def test_splits(folder, split):
    found = rows("pets/train/cat/a.png", "pets/train/dog/a.png", f"pets/{folder}/cat/b.png")
    assert (f"{folder}/cat/b.png", split, "cat") in found
    assert ("train/dog/a.png", "train", "dog") in found


def test_one_split_keeps_its_folder_in_the_path():
    assert rows("train/cat/a.png", "train/dog/b.png")[0] == ("train/cat/a.png", "train", "cat")


def test_a_class_or_an_image_named_like_a_split():
    found = rows("car/test_01.png", "train/train.png")
    assert found == [("car/test_01.png", "train", "car"), ("train/train.png", "train", "train")]


def test_classes_whose_names_hold_a_split_word():
    assert {row[1:] for row in rows("test tube/a.png", "train station/b.png")} == {
        ("train", "test tube"),
        ("train", "train station"),
    }


def test_a_folder_that_could_be_a_split_or_a_class():
    with pytest.raises(InputError, match="could be a split or a class"):
        rows("train/cat/a.png", "train/dog/a.png", "holdout/cat/b.png")


def test_images_without_a_class_are_unlabelled():
    found = rows("train/cat/a.png", "train/dog/a.png", "train/_unlabeled/b.png", "test/c.png")
    assert {("train/_unlabeled/b.png", "train", None), ("test/c.png", "test", None)} < set(found)


def test_a_class_of_one_an_empty_one_and_one_missing_from_a_split():
    paths = ["train/cat/a.png", "train/dog/a.png", "train/dog/b.png", "test/dog/a.png"]
    contents = read(dict.fromkeys(paths, PNG) | {"train/eel/": b""})
    contents.check(Limits())
    assert {item.name: item.splits for item in contents.classes} == {
        "cat": {"train": 1},
        "dog": {"train": 2, "test": 1},
    }


def test_a_folder_read_in_place_packs_only_what_is_inside_other_files(tmp_path):
    files, pack = (
        {"a.png": PNG, "s.tar": tarred({"b.png": PNG + b"b"}), "t.csv": b"file,label\na,x\nb,y\n"},
        io.BytesIO(),
    )
    loose, inner = ingest(
        folder_members(write_files(tmp_path, files)), Limits(), pack, lambda _: None, in_place=True
    ).images
    assert (loose.offset, pack.getvalue()[inner.offset :][: inner.size]) == (-1, PNG + b"b")
    assert pack.getvalue().count(PNG) == 1


def test_names_are_kept_as_spelled():
    names = ["007", "7", "null", "NA", "A", "a", "猫", "café, noir"]
    assert sorted(row[2] for row in rows(*(f"{name}/a.png" for name in names))) == sorted(names)


def test_composed_and_decomposed_accents_are_one_class():
    contents = read(zipped({"train/caf\u00e9/a.png": PNG, "train/tea/a.png": PNG, "test/cafe\u0301/a.png": PNG}))
    assert [item.count for item in contents.classes] == [2, 1]


def test_utf8_names_without_the_zip_flag():
    archive = zipped({"cafXX/a.png": PNG, "tea/a.png": PNG}).replace(b"cafXX", "café".encode())
    assert read(archive).classes[0].name == "café"


def test_skipped_files_have_reasons():
    junk = {"__MACOSX/cat/._a.png": PNG, "cat/.ipynb_checkpoints/a.png": PNG, "cat/x.jpg": b"", "notes.txt": b"hi"}
    contents = read(zipped({"cat/a.png": PNG, "dog/b.jpg": PNG} | junk))
    assert [item.name for item in contents.classes] == ["cat", "dog"]
    assert dict(contents.skipped) == {
        "__MACOSX/cat/._a.png": "a hidden or system file",
        "cat/.ipynb_checkpoints/a.png": "a hidden or system file",
        "cat/x.jpg": "the file is empty",
        "notes.txt": "not an image, and not labels: it names none of the images",
    }


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:bz2", "w:xz"])
def test_every_container_gives_the_same_images(mode, tmp_path):
    files, pack = colour_files(3, 0), io.BytesIO()
    from_tar = read(tarred(dict(reversed(files.items())), mode), pack)
    from_folder = ingest(folder_members(write_files(tmp_path / "set", files)), Limits(), io.BytesIO(), lambda _: None)
    for other in (from_folder, read(zipped(files))):
        assert [image[:4] for image in other.images] == [image[:4] for image in from_tar.images]
    assert {image.file: pack.getvalue()[image.offset :][: image.size] for image in from_tar.images} == files


def test_links_in_a_local_folder(tmp_path):
    root = write_files(tmp_path / "set", {"cat/a.png": PNG})
    (root / "dog").symlink_to(write_files(tmp_path / "elsewhere", {"b.png": PNG}))
    (root / "cat" / "circle").symlink_to(root)
    (root / "cat" / "gone.png").symlink_to(tmp_path / "nothing")
    contents = ingest(folder_members(root), Limits(), io.BytesIO(), lambda _: None)
    assert [image.file for image in contents.images] == ["cat/a.png", "dog/b.png"]
    assert [skip.file for skip in contents.skipped] == ["cat/gone.png"]


def encrypted():
    archive = bytearray(zipped({"cat/a.png": PNG}))
    archive[archive.index(b"PK\x01\x02") + 8] |= 1
    return bytes(archive)


def bzipped():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("cat/a.png", PNG)
    return stream.getvalue()


REFUSED = {
    "parent": (zipped({"../cat/a.png": PNG}), "leaves the archive"),
    "absolute": (tarred({"/cat/a.png": PNG}), "leaves the archive"),
    "link": (tarred({"cat/a.png": b""}, type=tarfile.SYMTYPE, linkname="b.png"), "is a link"),
    "encrypted": (encrypted(), "encrypted"),
    "bzip2": (bzipped(), "other than deflate"),
    "legacy names": (zipped({"cafX/a.png": PNG}).replace(b"cafX", b"caf\x82"), "not UTF-8"),
    "empty": (b"", "not a whole zip or tar"),
    "text": (b"just words", "not a whole zip or tar"),
    "cut zip": (zipped(colour_files(3))[:9000], "not a whole zip or tar"),
    "cut tar": (tarred(colour_files(3))[:9000], "not a whole zip or tar"),
    "tar cut between files": (tarred({"a/1": b"x" * 512, "a/2": b"x"})[:1024], "not a whole zip or tar"),
    "cut tar.gz": (tarred(colour_files(3), "w:gz")[:9000], "not a whole zip or tar"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refused_archives(case):
    with pytest.raises(InputError, match=REFUSED[case][1]):
        read(REFUSED[case][0])


@pytest.mark.parametrize("limit", ["max_files", "max_dataset_bytes", "max_classes"])
def test_limits(limit):
    with pytest.raises(LimitError, match=f"CARE_{limit.upper()}"):
        read(colour_files(2), limits={limit: 2}).check(Limits(**{limit: 2}))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "it is empty"),
        ({"cat/a.png": b"x"}, "not an image"),
        ({"cat/a.png": PNG, "b.png": PNG}, "only 'cat'"),
        ({"test/cat/a.png": PNG, "test/dog/a.png": PNG}, "training images"),
    ],
)
def test_datasets_that_cannot_be_cleaned(files, cause):
    with pytest.raises(InputError, match=cause):
        read(zipped(files)).check(Limits())


paths = st.lists(st.sampled_from(["train", "test", "cat", "é", ".git", "a b"]), max_size=3).map(
    lambda folders: "/".join([*folders, "x.png"])
)


@given(st.dictionaries(paths, st.sampled_from([PNG, b"", b"text"])))
def test_every_file_is_accounted_for_once(files):
    try:
        contents = read(zipped(files))
    except InputError as error:
        assert "could be a split" in str(error)
    else:
        listed = [entry.file for entry in [*contents.images, *contents.skipped]]
        assert sorted(listed) == sorted(path.removeprefix(contents.root) for path in files)
