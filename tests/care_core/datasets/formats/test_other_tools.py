"""Files written by the real tools are read, and the real tools load our exports."""

import io
import zipfile

import pytest
from PIL import Image

from benchmarks.harness.samples import write_files
from care_core.datasets.archives.members import folder_members
from care_core.datasets.ingest import ingest
from care_core.datasets.limits import Limits
from tests.care_core.datasets.support import Cleaned, pictures, places, read, unzipped

pytestmark = pytest.mark.filterwarnings("ignore")

FILES = pictures(
    "train/007/a.png", "train/NA/a.png", "train/NA/test_1.png", "train/b.png", "test/007/a.png", "test/NA/c.png"
)
PAIRS = [("test", "007"), ("test", "NA"), ("train", "007"), ("train", "007"), ("train", "NA")]


def read_folder(folder):
    return ingest(folder_members(folder), Limits(), io.BytesIO(), lambda _: None)


def exported(name, folder):
    return write_files(folder, unzipped(Cleaned(FILES, {"train/NA/a.png": "007"}).export(name)))


@pytest.fixture
def datasets(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    return datasets


def test_hugging_face_parquet(datasets, tmp_path):
    features = datasets.Features(
        {"img": datasets.Image(), "kind": datasets.ClassLabel(names=["cat", "dog"]), "age": datasets.Value("int8")}
    )
    images = [Image.open(io.BytesIO(data)) for data in list(FILES.values())[:3]]
    datasets.Dataset.from_dict({"img": images, "kind": [1, 0, -1], "age": [1, 2, 1]}, features).to_parquet(
        tmp_path / "a.parquet"
    )
    cleaned = Cleaned((tmp_path / "a.parquet").read_bytes(), {"a-00000003": "eel"}, name="a.parquet")
    assert [image.label for image in cleaned.contents.images] == ["dog", "cat", None]
    (tmp_path / "b.parquet").write_bytes(cleaned.export("table"))
    back = datasets.Dataset.from_parquet(str(tmp_path / "b.parquet"))
    assert [(back.features["kind"].int2str(row["kind"]), row["age"]) for row in back] == [
        ("dog", 1),
        ("cat", 2),
        ("eel", 1),
    ]
    assert back[2]["img"].tobytes() == images[2].tobytes()


def test_hugging_face_loads_imagefolder(datasets, tmp_path):
    loaded = datasets.load_dataset("imagefolder", data_dir=exported("imagefolder", tmp_path / "out"))
    rows = [(split, row["label"]) for split in loaded for row in loaded[split] if row["image"].size == (8, 8)]
    assert (sorted(row for row in rows if row[1]), len(rows)) == (PAIRS, 6)


def test_webdataset_shards(tmp_path):
    import webdataset

    with webdataset.ShardWriter(str(tmp_path / "train-%03d.tar"), maxcount=2, verbose=0) as shards:
        for number, data in enumerate(list(FILES.values())[:3]):
            shards.write({"__key__": f"sample{number}", "png": data, "cls": number % 2, "json": {"width": 8}})
    assert places(read_folder(tmp_path)) == {
        "train-000.tar/sample0.png": ("train", "0"),
        "train-000.tar/sample1.png": ("train", "1"),
        "train-001.tar/sample2.png": ("train", "0"),
    }


@pytest.mark.parametrize("name", ["cvat", "imagenet_with_subset_dirs", "imagenet_txt"])
def test_datumaro_writes(name, tmp_path):
    import datumaro as dm

    items = [
        dm.DatasetItem(f"x{at}", subset=split, media=dm.Image.from_bytes(data, ext=".png"), annotations=marks)
        for at, (split, marks, data) in enumerate(
            zip(
                ["train", "train", "test", "train"],
                [[dm.Label(0)], [dm.Label(1)], [dm.Label(1)], []],
                FILES.values(),
                strict=False,
            )
        )
    ]
    dm.Dataset.from_iterable(items, categories=["cat", "dog"]).export(str(tmp_path), name, save_media=True)
    found = {file[-6:]: place for file, place in places(read_folder(tmp_path)).items()}
    assert found == {
        "x0.png": ("train", "cat"),
        "x1.png": ("train", "dog"),
        "x2.png": ("test", "dog"),
        "x3.png": ("train", None),
    }


def test_datumaro_loads_cvat(tmp_path):
    import datumaro as dm

    def load(folder):
        loaded = dm.Dataset.import_from(str(folder), "cvat")
        classes = loaded.categories()[dm.AnnotationType.label]
        assert all(item.media.data.shape == (8, 8, 3) for item in loaded)
        return sorted((item.subset, classes[tag.label].name) for item in loaded for tag in item.annotations)

    assert load(exported("cvat", tmp_path / "project")) == PAIRS
    task = Cleaned(pictures("cat/a.png", "dog/a.png")).export("cvat")
    assert [label for _, label in load(write_files(tmp_path / "task", unzipped(task)))] == ["cat", "dog"]
    assert read(task).layout == "cvat"


def test_torchvision_loads_folders(tmp_path):
    from torchvision.datasets import ImageFolder

    splits = {split: ImageFolder(exported("folders", tmp_path) / split) for split in ("test", "train")}
    assert sorted((split, one.classes[label]) for split, one in splits.items() for _, label in one) == PAIRS


def test_torchvision_numbers_the_classes_alike_in_every_split(tmp_path):
    from torchvision.datasets import ImageFolder

    files = ["train/Dress/a.png", "train/Hat/a.png", "train/Hat/b.png", "train/Shoes/a.png", "val/Shoes/a.png"]
    cleaned = Cleaned(pictures(*files, "test/Bag/a.png"), {"train/Hat/b.png": "Shoes"})
    for folder, changed_only in (("whole", False), ("changed", True)):
        zipfile.ZipFile(io.BytesIO(cleaned.export("folders", changed_only))).extractall(tmp_path / folder)
    targets = {"whole/train": [1, 2, 3, 3], "whole/validation": [3], "whole/test": [0], "changed/train": [3]}
    for folder, wanted in targets.items():
        loaded = ImageFolder(tmp_path / folder, allow_empty=True)
        assert (loaded.class_to_idx, loaded.targets) == ({"Bag": 0, "Dress": 1, "Hat": 2, "Shoes": 3}, wanted)
    assert [item.name for item in read_folder(tmp_path / "whole").classes] == ["Bag", "Dress", "Hat", "Shoes"]
