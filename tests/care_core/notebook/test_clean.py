import io
import subprocess
import sys
from functools import partial

import datasets
import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torchvision import transforms
from torchvision.datasets import ImageFolder

import care_core
from benchmarks.harness.samples import COLOURS, colour_files, picture, true_colour, write_files, zipped
from care_core.datasets.objects import in_memory
from care_core.errors import InputError
from care_core.schemas.reading import ReadOptions

FILES = colour_files()
TRUTH = [true_colour(file) for file in FILES]
GIVEN = [file.partition("/")[0] for file in FILES]
NAMES = list(COLOURS)  # Not in alphabetical order.


@pytest.fixture
def clean(tiny_clip):
    return partial(care_core.clean, encoders=[tiny_clip], epochs=2, progress=False)


@pytest.fixture
def folder(tmp_path):
    return write_files(tmp_path / "colours", FILES)


def test_a_dataframe_keeps_its_order_index_and_types(clean, folder, capsys):
    frame = pd.DataFrame(
        {"path": [str(folder / file) for file in FILES], "label": pd.Categorical(GIVEN), "truth": TRUTH}
    )
    frame.loc[len(frame)] = [str(folder / "gone.png"), "red", "red"]
    frame.loc[5, "label"] = None
    frame = frame.astype({"label": "category"}).sample(frac=1, random_state=0).rename(index=lambda row: f"<b>{row}")
    before = frame.copy()
    result = clean(frame)
    assert frame.equals(before)
    assert "gone.png" in capsys.readouterr().err
    assert result.table.index.equals(frame.index)
    assert result.table["label"].tolist() == frame["truth"].tolist() == result.corrected["label"].tolist()
    assert result.corrected.dtypes.equals(frame.dtypes)
    assert result.table.loc["<b>90", ["action", "reason"]].tolist() == ["skipped", "there is no such image"]
    read = (result.table["action"] != "skipped").to_numpy()
    assert np.array(result.classes)[result.soft_labels.argmax(1)][read].tolist() == frame["truth"][read].tolist()
    assert (result.weights[read].min() > 0.5, result.weights[~read].tolist()) == (True, [0])
    gallery = result.gallery(5)._repr_html_()
    assert (gallery.count("<img"), "<b>" in gallery) == (5, False)
    assert "<script" not in result._repr_html_()


def test_a_hugging_face_dataset_dict(clean):
    features = datasets.Features({"image": datasets.Image(), "kind": datasets.ClassLabel(names=NAMES)})
    columns = {"image": [{"bytes": data} for data in FILES.values()], "kind": [NAMES.index(one) for one in GIVEN]}
    whole = datasets.Dataset.from_dict(columns, features)
    data = datasets.DatasetDict(train=whole.select(range(89, 0, -1)).with_format("torch"), test=whole.select([0]))
    result = clean(data)
    train = result.corrected["train"]
    assert (train.features, train.format["type"], result.classes) == (features, "torch", NAMES)
    assert [NAMES[label] for label in train["kind"]] == TRUTH[:0:-1]
    assert result.corrected["test"]["kind"][0] == columns["kind"][0]
    assert (result.soft_labels[:89].argmax(1).tolist(), result.weights[89]) == ([int(one) for one in train["kind"]], 0)


def test_a_torchvision_subset(clean, folder):
    whole = ImageFolder(folder, transforms.Compose([transforms.RandomCrop(4), transforms.ToTensor()]))
    rows, targets = list(range(len(whole) - 1, 0, -1)), list(whole.targets)
    corrected = clean(torch.utils.data.Subset(whole, rows)).corrected
    assert (type(corrected), type(corrected.dataset), whole.targets) == (torch.utils.data.Subset, ImageFolder, targets)
    assert [whole.classes[label] for _, label in corrected] == [true_colour(whole.samples[row][0]) for row in rows]
    assert corrected[0][0].shape == (3, 4, 4)


class Own(torch.utils.data.Dataset):
    def __len__(self):
        return 3

    def __getitem__(self, row):
        return torch.rand(3, 8, 8), torch.tensor(range(3)[row]), "extra"


@pytest.mark.parametrize("data", [Own(), torch.utils.data.TensorDataset(torch.rand(3, 1, 8, 8), torch.arange(3))])
def test_any_torch_dataset_can_be_relabelled(data):
    corrected = in_memory(data, ReadOptions()).relabelled({1: 2})
    assert [[int(item[1]) for item in one] for one in (data, corrected)] == [[0, 1, 2], [0, 2, 2]]


def test_own_embeddings_and_predictions_are_experts(clean, tmp_path):
    random, truth = np.random.default_rng(0), np.array([NAMES.index(name) for name in TRUTH])
    frame = pd.DataFrame({"image": FILES.values(), "target": [NAMES.index(name) for name in GIVEN]})
    embeddings = np.eye(3, 16)[truth] + 0.1 * random.normal(size=(90, 16))
    chances = random.dirichlet(np.ones(3), 90) * 0.2 + 0.8 * np.eye(3)[truth]
    result = clean(frame, embeddings=embeddings, predictions=chances)
    assert result.corrected["target"].tolist() == truth.tolist()
    assert min(result.report.expert_weights[name] for name in ("linear supplied embeddings", "supplied file")) > 0.3
    adapter = care_core.load_adapter(result.save(tmp_path / "out")[2])
    assert adapter.predict(picture()).probabilities.shape == (1, 3)


def test_images_without_labels_are_audited(clean, tmp_path):
    images = [Image.open(io.BytesIO(data)) for data in FILES.values()]
    result = clean(pd.DataFrame({"photo": [*images, images[0], Image.new("RGB", (32, 32))]}))
    assert result.report.audit_only
    assert result.table["findings"].tail(2).tolist() == ["exact_duplicate", "blank"]
    assert (result.table["duplicate_of"][90], result.table["action"].tail(2).tolist()) == (0, ["drop", "drop"])
    assert [path.name for path in result.save(tmp_path / "out")] == ["labels.csv", "report.json", "report.html"]


def test_paths_come_back_as_paths(clean, folder, tmp_path):
    corrected = clean(folder).corrected
    assert {path.parent.name == true_colour(path.name) for path in corrected.rglob("*.png")} == {True}
    (table := tmp_path / "list.csv").write_text(
        "path,paint\n" + "".join(f"colours/{f},{f.partition('/')[0]}\n" for f in FILES)
    )
    assert pd.read_csv(clean(table).corrected)["paint"].tolist() == TRUTH


def test_a_script_needs_no_guard(tiny_clip, tmp_path):
    for name, files in (("train", FILES), ("test", colour_files(2, seed=1))):
        (tmp_path / f"{name}.zip").write_bytes(zipped(files))
    call = f"care_core.clean(['train.zip', 'test.zip'], encoders=[{tiny_clip!r}], epochs=1)"
    (tmp_path / "run.py").write_text(f"import care_core\nprint({call}.table['split'].value_counts().to_dict())")
    run = subprocess.run([sys.executable, "run.py"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert (run.stdout, "100%" in run.stderr) == ("{'train': 90, 'test': 6}\n", True)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (42, {}, "cannot be of the type int"),
        ("nowhere", {}, "no file or folder"),
        (pd.DataFrame({"a": [1]}), {}, "file_column"),
        (pd.DataFrame({"path": ["a.png"], "a": [1], "b": [2]}), {}, "'a', 'b' could each be meant.*label_column"),
        (pd.DataFrame({"path": ["a.png"], "label": [["a", "b"]]}), {"task": "images"}, "must be one class"),
        (pd.DataFrame({"path": ["a.png"], "label": ["a"]}), {"embeddings": np.ones((2, 3))}, r"shape \(1, D\)"),
        (pd.DataFrame({"path": [__file__], "label": ["a"]}), {"file_column": "path"}, "no readable image"),
    ],
)
def test_refusals(data, options, cause):
    with pytest.raises(InputError, match=cause):
        care_core.clean(data, progress=False, **options)
