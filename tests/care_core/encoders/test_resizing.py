from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from PIL import Image

from benchmarks.harness.samples import encoded, timm_folder
from care_core.datasets.images.picture import Picture
from care_core.encoders.devices import choose
from care_core.encoders.devices.enlarging import enlarge
from care_core.encoders.loading import load_encoder
from care_core.encoders.resizing import Resizing


def noise(width, height):
    return Image.fromarray(np.random.default_rng(0).integers(256, size=(height, width, 3), dtype=np.uint8))


@pytest.mark.parametrize("resizing", [Resizing(168, "bicubic", True, 1), Resizing(64, "bilinear", True, 0.875)])
def test_enlarging_with_torch_gives_pillows_pixels(resizing):
    sizes = (32, 32), (1, 1), (17, 60), (64, 64), (128, 3), (129, 40), (300, 200)
    pictures = [Picture(encoded(noise(*size), "BMP")) for size in sizes]
    ours = enlarge(resizing, torch.from_numpy(np.stack([resizing.canvas(picture) for picture in pictures])))
    gaps = abs(ours.numpy().astype(int) - np.stack([resizing.of_picture(picture) for picture in pictures]))
    assert gaps.max() <= 2
    assert gaps.mean() < 0.1


def test_a_timm_model_sees_the_centre_that_it_was_evaluated_on(tmp_path):
    encoder = load_encoder(timm_folder(tmp_path, "test_vit"), choose("cpu", "float32"))
    config = timm.data.resolve_data_config(timm.get_pretrained_cfg("test_vit").to_dict())
    assert encoder.preprocessing.crop == config["crop_pct"] < 1
    image = noise(8, 8).resize((400, 400))
    theirs = timm.data.create_transform(**config, normalize=False)(image).permute(1, 2, 0).numpy().astype(int)
    assert abs(encoder.preprocessing.resize(image) - theirs).mean() < 1
    assert abs(replace(encoder.preprocessing, crop=1).resize(image) - theirs).mean() > 5
