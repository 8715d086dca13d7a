import io
import json
import shutil
from dataclasses import asdict

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from benchmarks.harness.samples import COLOURS, encoded, timm_folder
from care_core import load_adapter
from care_core.encoders.devices import choose
from care_core.encoders.loading import load_encoder
from care_core.errors import InputError
from care_core.schemas.encoders import EncoderSpec
from tests.adapters import FILES, train

KINDS = ["head", "three classifiers", "tuned clip", "tuned timm"]


def exact(path, **options):
    return load_adapter(path, device="cpu", precision="float32", **options)


@pytest.fixture(scope="module")
def adapter(trained):
    return exact(trained["head"].path)


def altered(source, target, tensors=(), **facts):
    with safe_open(source, "pt") as file:
        metadata = file.metadata() | facts
    kept = {name: tensor for name, tensor in (load_file(source) | dict(tensors)).items() if tensor is not None}
    save_file(kept, target, {name: text for name, text in metadata.items() if text is not None})
    return target


@pytest.mark.parametrize("kind", KINDS)
def test_the_file_predicts_what_the_trained_model_does(trained, kind):
    adapter, wanted = exact(trained[kind].path), trained[kind].probabilities
    found = adapter.predict(FILES)
    assert wanted.max(1).min() < 0.95
    assert found.probabilities == pytest.approx(wanted, abs=0.01 if "tuned" in kind else 1e-5)
    assert found.labels == [adapter.classes[best] for best in found.probabilities.argmax(1)]
    assert np.array_equal(found.confidence, found.probabilities.max(1))


@pytest.mark.parametrize("kind", ["head", "tuned clip"])
def test_files_that_were_trained_on_centre_crops_still_crop(trained, kind, tmp_path):
    whole = exact(trained[kind].path)
    cropping = json.dumps([asdict(each) | {"squash": False} for each in whole.description.preprocessing])
    centres = [Image.open(io.BytesIO(data)).crop((8, 0, 48, 40)) for data in FILES]
    second = exact(altered(trained[kind].path, tmp_path / "cropping", preprocessing=cropping))
    assert np.array_equal(second.predict(centres).probabilities, whole.predict(centres).probabilities)
    assert not np.array_equal(second.predict(FILES).probabilities, whole.predict(FILES).probabilities)


def test_tuned_features_have_a_fingerprint_of_their_own(trained, tiny_clip):
    plain = load_encoder(tiny_clip, choose("cpu", "float32"))
    assert exact(trained["head"].path).encoders[0].fingerprint == plain.fingerprint
    assert exact(trained["tuned clip"].path).encoders[0].fingerprint != plain.fingerprint


def test_paths_bytes_and_pil_images_agree(adapter, tmp_path):
    upright, exif = Image.open(io.BytesIO(FILES[0])), Image.Exif()
    exif[0x0112] = 6
    path = tmp_path / "turned.png"
    path.write_bytes(encoded(upright.transpose(Image.Transpose.ROTATE_90).convert("RGBA"), "PNG", exif=exif))
    found = adapter.predict(iter([FILES[0], upright, path, str(path), Image.open(path)])).probabilities
    assert found == pytest.approx(np.repeat(found[:1], 5, axis=0), abs=1e-6)
    assert adapter.predict(str(path)).probabilities.shape == (1, 3)
    assert adapter.predict([]).probabilities.shape == (0, 3)


def test_a_pil_image_may_be_closed_once_it_has_passed(adapter):
    def opened():
        for data in FILES:
            with Image.open(io.BytesIO(data)) as image:
                yield image
                image.close()

    assert np.array_equal(adapter.predict(opened()).probabilities, adapter.predict(FILES).probabilities)


@settings(max_examples=10)
@given(st.lists(st.integers(0, 47), min_size=1, max_size=40))
def test_a_prediction_does_not_depend_on_the_other_images(adapter, trained, rows):
    found = adapter.predict(FILES[row] for row in rows).probabilities
    assert found == pytest.approx(trained["head"].probabilities[rows], abs=1e-5)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (b"text", "Image 1 cannot be read: not an image"),
        ("no.png", "'no.png' cannot be read"),
        (np.zeros(3), "ndarray"),
    ],
)
def test_a_bad_image_is_named(adapter, image, message):
    with pytest.raises(InputError, match=message):
        adapter.predict([FILES[0], image])


def test_an_encoders_folder_can_move_but_not_change(tmp_path):
    here, there, other = (tmp_path / name for name in ("here", "there", "other"))
    here.mkdir(), other.mkdir()
    trained = train(tmp_path / "adapter", [timm_folder(here, "test_vit") + "@48"])
    shutil.move(here, there)
    with pytest.raises(InputError, match="--encoders: timm:dir=FOLDER"):
        exact(trained.path)
    moved = exact(trained.path, encoders=[f"timm:dir={there}"])
    assert moved.predict(FILES).probabilities == pytest.approx(trained.probabilities, abs=1e-5)
    assert load_adapter(trained.path, encoders=[f"timm:dir={there}"], precision="bfloat16").classes == list(COLOURS)

    for encoders, message in [
        ([timm_folder(other, "test_vit", seed=1)], "weights differ"),
        ([f"timm:dir={there}@64"], "resolution differs"),
        ([f"timm:dir={there}"] * 2, "one encoder for each"),
    ]:
        with pytest.raises(InputError, match=message):
            exact(trained.path, encoders=encoders)


def test_one_changed_weight_is_noticed(trained, tiny_vit, tmp_path):
    folder = shutil.copytree(EncoderSpec.parse(tiny_vit).folder, tmp_path / "copy")
    weights = load_file(folder / "model.safetensors")
    weights["blocks.0.mlp.fc1.weight"][0, 0] *= 1.02
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(InputError, match="weights differ"):
        exact(trained["tuned timm"].path, encoders=[f"timm:dir={folder}"])


@pytest.mark.parametrize(
    ("kind", "tensors", "facts", "message"),
    [
        ("head", {}, {"format": None}, "some other model"),
        ("head", {}, {"format_version": "4"}, "Upgrade"),
        ("head", {}, {"classes": "[" * 10**5}, "metadata is damaged"),
        ("head", {}, {"classes": None}, "classes: Field required"),
        ("head", {}, {"tuning": "lora"}, "tuning"),
        ("head", {}, {"scale": "NaN"}, "scale"),
        ("head", {}, {"counts": "[1]"}, "counts"),
        ("head", {}, {"checksums": "[]"}, "checksums"),
        ("head", {}, {"encoders": '["hf-hub:a/b", "c"]'}, "does not name an encoder"),
        ("head", {}, {"dims": "[33, 127]"}, "another width"),
        ("head", {"up": None}, {}, "'up'"),
        ("head", {"down": torch.zeros(10**12, 0)}, {}, "'down'"),
        ("head", {"classifier": torch.zeros(2, 160)}, {}, "'classifier'"),
        ("head", {"centre": torch.full([160], torch.nan)}, {}, "'centre'"),
        ("head", {"centre": torch.zeros(160, dtype=torch.int8)}, {}, "'centre'"),
        ("tuned clip", {"branches.0.up": None}, {}, "branches do not fit"),
        ("tuned clip", {"branches.1.scale": torch.ones(())}, {}, "branches do not fit"),
    ],
)
def test_a_damaged_file_is_refused(trained, tmp_path, kind, tensors, facts, message):
    with pytest.raises(InputError, match=message):
        exact(altered(trained[kind].path, tmp_path / "bad", tensors, **facts))


@pytest.mark.parametrize("change", [{"size": 10**6}, {"std": [0, 1, 1]}, {"mean": [0]}, {"interpolation": "magic"}])
def test_impossible_preprocessing_is_refused(trained, tmp_path, change):
    own = {"size": 32, "mean": [0] * 3, "std": [1] * 3, "interpolation": "bicubic", "squash": False}
    with pytest.raises(InputError, match=r"preprocessing|resolution"):
        exact(altered(trained["tuned clip"].path, tmp_path / "bad", preprocessing=json.dumps([own | change])))


def test_what_is_no_safetensors_file_is_refused(trained, tmp_path):
    torch.save(load_file(trained["head"].path), tmp_path / "pickle")
    (tmp_path / "cut").write_bytes(trained["head"].path.read_bytes()[:-1])
    (tmp_path / "empty").touch()
    for name in ("pickle", "cut", "empty"):
        with pytest.raises(InputError, match="not a whole safetensors file"):
            exact(tmp_path / name)
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(InputError, match="no file"):
            exact(path)
