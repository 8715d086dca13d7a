"""FiftyOne itself loads our export. docs/development.md says how to run this."""

import os
from pathlib import Path

import pytest

from benchmarks.harness.samples import write_files
from tests.care_core.datasets.support import Cleaned, pictures, unzipped

os.environ["FIFTYONE_DO_NOT_TRACK"] = "true"
fo = pytest.importorskip("fiftyone")

NAMES = [
    "007/a.png",
    "007/a.jpg",
    "NA/a.png",
    "NA/v1.2.png",
    "NA/v1.3.png",
    "NA/no ending",
    "猫/cam 10:03.png",
    "b.png",
]


def loaded(folder):
    dataset = fo.Dataset.from_dir(folder, fo.types.FiftyOneImageClassificationDataset)
    labels = {Path(one.filepath).read_bytes(): one.ground_truth and one.ground_truth.label for one in dataset}
    return labels, dataset.default_classes


@pytest.mark.parametrize("changed_only", [False, True])
@pytest.mark.parametrize("more", [[], ["test/NA/a.png", "test/猫/c.png"]])
def test_every_image_has_its_label_and_every_split_the_same_classes(tmp_path, more, changed_only):
    files = pictures(*(f"train/{name}" for name in NAMES), *more)
    cleaned = Cleaned(files, {"train/NA/a.png": "007", "test/NA/a.png": "猫"}, ["train/007/a.jpg"])
    write_files(tmp_path, unzipped(cleaned.export("fiftyone", changed_only)))
    rows = [row for row in cleaned.rows if not row.dropped and (row.changed or not changed_only)]
    for split in ("train", "test") if more else ("train",):
        labels = {files[row.file]: row.label for row in rows if row.split == split}
        assert loaded(str(tmp_path / split if more else tmp_path)) == (labels, ["007", "NA", "猫"])


def test_a_split_in_which_nothing_changed_is_left_out(tmp_path):
    cleaned = Cleaned(pictures("train/cat/a.png", "train/dog/b.png", "test/dog/c.png"), {"train/cat/a.png": "dog"})
    write_files(tmp_path, unzipped(cleaned.export("fiftyone", changed_only=True)))
    assert [len(loaded(str(path.parent))[0]) for path in sorted(tmp_path.glob("*/labels.json"))] == [1]
