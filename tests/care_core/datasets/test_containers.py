"""Datasets in NumPy archives, Arrow files and several archives."""

import io

import datasets
import numpy as np
import pytest

from benchmarks.harness.samples import write_files, zipped
from care_core.datasets.images.decoding import decode
from care_core.datasets.limits import Limits
from care_core.datasets.sources import opened
from care_core.errors import InputError, LimitError
from care_core.schemas.reading import ReadOptions
from tests.care_core.datasets.support import PNG, Cleaned, labels, pictures, places, read, tarred

PIXELS = np.random.default_rng(0).integers(0, 256, (4, 8, 9, 3), np.uint8)
NUMBERS = np.array([0, 1, 1, 0])


def npz(**arrays):
    np.savez_compressed(stream := io.BytesIO(), **arrays)
    return stream.getvalue()


def local(*paths):
    with opened(paths, None, Limits(), ReadOptions()) as (contents, _):
        return contents


@pytest.mark.parametrize(
    "arrays",
    [
        {"x": PIXELS, "y": NUMBERS},
        {"arr_0": PIXELS.transpose(0, 3, 1, 2).copy(), "arr_1": NUMBERS[:, None]},
        {"images": np.asfortranarray(PIXELS), "labels": np.eye(2)[NUMBERS], "ids": np.arange(4)},
        {"images": PIXELS / 255, "labels": NUMBERS.astype("S1")},
    ],
)
def test_npz(arrays):
    cleaned = Cleaned(npz(**arrays))
    assert [row.label for row in cleaned.rows] == ["0", "1", "1", "0"]
    assert (np.stack([decode(cleaned.image(row), 8) for row in cleaned.rows]) == PIXELS).all()


def test_npz_with_splits_and_names():
    data = npz(x_train=PIXELS, y_train=NUMBERS, x_test=PIXELS[:1, ..., 0], y_test=[1], class_names=["cat", "dog"])
    cleaned = Cleaned({"pets.npz": data}, {"train/00000001.png": "cat"})
    assert list(places(cleaned.contents).values())[:3] == [("test", "dog"), ("train", "cat"), ("train", "dog")]
    assert b"train/00000001.png,train,cat" in cleaned.export("table")


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x": PIXELS, "y": np.array(["a", None] * 2)}, "pickled objects"),
        ({"images": PIXELS, "masks": PIXELS, "y": NUMBERS}, "file_column"),
        ({"x": PIXELS, "y": np.ones((4, 2))}, "several labels"),
        ({"x": np.ones((4, 64)), "y": NUMBERS}, "no array of images"),
    ],
)
def test_npz_refusals(arrays, cause):
    with pytest.raises(InputError, match=cause):
        read(npz(**arrays)).check(Limits())


def test_expansion_is_limited_inside_arrays_and_inner_zips():
    inner = zipped({f"cat/{number}.png": bytes(2**24) for number in range(8)})
    for source in (npz(x=np.zeros((128, 1024, 1024), np.uint8)), {"train.zip": inner}):
        with pytest.raises(LimitError, match="CARE_MAX_EXPANSION"):
            read(source)


def test_save_to_disk(tmp_path):
    features = datasets.Features({"image": datasets.Image(), "label": datasets.ClassLabel(names=["cat", "dog"])})
    part = datasets.Dataset.from_dict({"image": [{"bytes": PNG}] * 2, "label": [1, 0]}, features)
    datasets.DatasetDict(train=part, test=part.select([0])).save_to_disk(tmp_path / "saved")
    datasets.load_from_disk(tmp_path / "saved")["train"].map(lambda row: row)  # Leaves a cache beside the data.
    (contents := local(tmp_path / "saved")).check(Limits())
    assert (list(places(contents).values()), contents.notes) == (
        [("test", "dog"), ("train", "dog"), ("train", "cat")],
        [],
    )


def test_several_archives(tmp_path):
    train, test = pictures("train/cat/1.jpg", "train/dog/2.jpg"), pictures("cat/3.jpg")
    write_files(tmp_path / "both", {"train.zip": zipped(train), "test.zip": zipped(test)})
    write_files(tmp_path / "mixed", train | {"test.zip": zipped(test), "backup.zip": zipped(train)})
    write_files(tmp_path, {"test.tgz": tarred(test, "w:gz")})
    for contents in (
        local(tmp_path / "both"),
        local(tmp_path / "mixed"),
        local(tmp_path / "both/train.zip", tmp_path / "both/test.zip"),
        local(tmp_path / "mixed/train", tmp_path / "test.tgz"),
        read(tarred({"train.zip": zipped(train), "test.zip": zipped(test)})),
    ):
        assert list(places(contents).values()) == [("test", "cat"), ("train", "cat"), ("train", "dog")]
    parts = {"part1.zip": zipped(pictures("a.jpg")), "part2.zip": zipped(pictures("b.jpg"))}
    assert list(labels(read(parts | {"t.csv": "id,label\na,cat\nb,dog\n"})).values()) == ["cat", "dog"]
    with pytest.raises(InputError, match=r"In 'test\.zip'.*not a whole zip"):
        read({"train.zip": zipped(train), "test.zip": zipped(test)[:-30]})


def test_a_table_of_local_paths(tmp_path):
    write_files(tmp_path, pictures("disk/a/1.jpg", "disk/b/1.jpg", "disk/b/unlisted.jpg") | {"secret.txt": b"x"})
    rows = f"path;pet\n{tmp_path}/disk/a/1.jpg;cat\n..\\disk\\b\\1.jpg;dog\n../secret.txt;cat\n../disk/gone.jpg;dog\n"
    contents = local(write_files(tmp_path / "lists", {"t.csv": rows.encode()}) / "t.csv")
    assert (labels(contents), contents.skipped) == ({"a/1.jpg": "cat", "b/1.jpg": "dog"}, [])
    assert [row.row for row in contents.unmatched] == [4, 5]
