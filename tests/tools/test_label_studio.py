"""Label Studio's own SDK checks our tasks. docs/development.md says how to run this."""

import json
import re
from pathlib import Path

import pytest

from tests.care_core.datasets.support import Cleaned, pictures, task

LabelInterface = pytest.importorskip("label_studio_sdk.label_interface").LabelInterface

DOCUMENTED = re.search(
    r"```xml\n(.*?)```", (Path(__file__).parents[2] / "docs/guides/export.md").read_text(), re.DOTALL
)[1]


def choices(config, exported):
    """Each task's predicted label, once the SDK has found that both fit the interface."""
    interface = LabelInterface(config)
    interface.validate()
    for one in json.loads(exported):
        assert interface.validate_task({"data": one["data"]})  # Given predictions too, the SDK raises a TypeError.
        (prediction,) = one["predictions"]
        assert interface.validate_prediction(prediction, return_errors=True) == []
        yield prediction["result"][0]["value"]["choices"]


def test_the_tasks_fit_the_documented_interface():
    cleaned = Cleaned(pictures("cat/a b.png", "cat/b.png", "dog/c.png"), {"cat/b.png": "dog"})
    assert list(choices(DOCUMENTED, cleaned.export("label-studio"))) == [["cat"], ["dog"], ["dog"]]
    with pytest.raises(AssertionError):  # The SDK does look at the labels.
        list(choices(DOCUMENTED.replace("dog", "eel"), cleaned.export("label-studio")))


def test_the_tasks_fit_the_project_that_they_came_from():
    config = DOCUMENTED.replace("$image", "$picture").replace('"image"', '"img"').replace('"choice"', '"kind"')
    tasks = [task(f"/data/upload/3/8f2a11bc-{name}.png", "cat", control="kind") for name in "ab"]
    cleaned = Cleaned(pictures("a.png", "b.png"), {"b.png": "dog"}, table=("t.json", json.dumps(tasks)))
    assert list(choices(config, cleaned.export("label-studio"))) == [["cat"], ["dog"]]
    for one, label in zip(json.loads(cleaned.export("table")), ("cat", "dog"), strict=True):
        assert LabelInterface(config).validate_annotation(one["annotations"][0])
        assert one["annotations"][0]["result"][0]["value"]["choices"] == [label]
