"""Tags in DataFrames and dataset objects."""

import io

import numpy as np
import pandas as pd
import pytest

from care_core.datasets.objects import in_memory
from care_core.errors import InputError
from care_core.schemas.reading import ReadOptions
from tests.care_core.datasets.support import read
from tests.care_core.datasets.tags.forms import IMAGES, NAMES, SETS, flag_rows, numbers, ordered, rows, tags

PICTURES, GIVEN = list(IMAGES.values()), list(ordered(SETS).values())
CHANGES = {0: ["cat", "owl"], 2: ["eel"], 4: []}
CHANGED = [CHANGES.get(row, own) for row, own in enumerate(GIVEN)]


def packed(data, **options):
    held, stream = in_memory(data, ReadOptions(**options)), io.BytesIO()
    _, own = held.pack(stream)
    contents = read(stream.getvalue(), **own.model_dump(exclude_defaults=True))
    return list(tags(contents).values()) if contents.task == "tags" else [image.label for image in contents.images]


def frame(write, heading="labels"):
    return pd.DataFrame({"image": PICTURES, heading: [write(own) for own in SETS.values()], "note": list("vwxyz")})


def in_columns(yes, no):
    return pd.DataFrame(flag_rows(SETS, yes, no), columns=["image", *NAMES]).assign(image=PICTURES)


FRAMES = {
    "lists": frame(list),
    "sets": frame(set, "tags"),
    "arrays": frame(lambda own: np.array(own, object)),
    "text": frame(";".join),
    "categories": frame(" ".join, "tags").astype({"tags": "category"}),
    "lists as text": frame(repr),
    "0 and 1": in_columns(1, 0),
    "true and false": in_columns(True, False),
}


@pytest.mark.parametrize("form", FRAMES)
def test_a_frame_comes_back_in_its_own_form(form):
    data = FRAMES[form].set_axis(list("pqrst"))
    held = in_memory(data, ReadOptions())
    assert (packed(data), list(held.classes()), held.has_votes) == (GIVEN, NAMES, False)
    pd.testing.assert_frame_equal(held.relabelled({}), data)
    new = held.relabelled(CHANGES)
    assert packed(new, task="tags", class_names=[*NAMES, "owl"]) == CHANGED
    assert (list(new.index), list(map(type, new.iloc[0, :2]))) == (list("pqrst"), list(map(type, data.iloc[0, :2])))


def test_a_frame_with_a_row_for_each_tag():
    data = pd.DataFrame([(IMAGES[file], tag or None) for file, tag in rows(SETS)], columns=["image", "tag"])
    assert packed(data) == GIVEN
    new = in_memory(data, ReadOptions()).relabelled({0: ["cat"], 2: ["dog", "owl"]})
    assert (list(new.index[:3]), list(new["tag"][:3])) == ([1, 2, 2], ["cat", "dog", "owl"])
    with pytest.raises(InputError, match="annotators vote"):
        in_memory(data, ReadOptions(task="tags", annotator_column="tag"))


def test_single_labels_stay_single_unless_tags_are_asked_for():
    data = pd.DataFrame({"image": PICTURES[:2], "tag": ["red fox", "owl"]})
    assert (packed(data), packed(data, task="tags")) == (["red fox", "owl"], [["red fox"], ["owl"]])
    assert list(in_memory(data, ReadOptions(task="tags")).relabelled({1: []})["tag"]) == [["red fox"], []]
    assert packed(FRAMES["text"], task="images")[0] == "dog;cat"


def test_hugging_face_keeps_its_features():
    import datasets

    features = datasets.Features(image=datasets.Image(), labels=datasets.List(datasets.ClassLabel(names=NAMES)))
    columns = {"image": [{"bytes": one} for one in PICTURES], "labels": list(map(numbers, SETS.values()))}
    data = datasets.Dataset.from_dict(columns, features)
    splits = datasets.DatasetDict(train=data.select(range(3)), test=data.select([3, 4]))
    assert packed(data) == packed(splits) == GIVEN
    new = in_memory(splits, ReadOptions()).relabelled({0: ["cat", "owl"], 3: ["cat", "eel"]})
    assert (new["train"]["labels"][0], new["test"]["labels"][0]) == ([0, 3], [0, 2])
    assert new["train"].features["labels"].feature.names == [*NAMES, "owl"]


def test_a_torch_dataset_of_0_and_1():
    import torch

    hot = torch.tensor([row[1:] for row in flag_rows(SETS, 1.0, 0.0)])
    data = torch.utils.data.TensorDataset(torch.rand(5, 3, 8, 8, generator=torch.Generator().manual_seed(0)), hot)
    assert packed(data, task="tags", class_names=NAMES) == GIVEN
    new = in_memory(data, ReadOptions(task="tags", class_names=NAMES)).relabelled({2: ["eel"]})
    assert torch.equal(new[2][1], torch.tensor([0.0, 0.0, 1.0]))
