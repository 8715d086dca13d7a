import pytest

from benchmarks.harness.samples import timm_folder
from tests.adapters import train


@pytest.fixture(scope="package")
def tiny_vit(tmp_path_factory):
    return timm_folder(tmp_path_factory.mktemp("vit"), "test_vit") + "@48"


@pytest.fixture(scope="package")
def trained(tmp_path_factory, tiny_clip, tiny_vit):
    folder = tmp_path_factory.mktemp("adapters")
    return {
        "head": train(folder / "head", [tiny_clip, tiny_vit], {"crimson": "red"}),
        "three classifiers": train(folder / "ibc", [tiny_vit], method="ibc"),
        "tuned clip": train(folder / "clip", [tiny_clip], method="ibc", tuning="adaptformer"),
        "tuned timm": train(folder / "timm", [tiny_vit], method="ibc", tuning="adaptformer"),
    }
