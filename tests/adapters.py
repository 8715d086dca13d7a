"""Adapters trained in the test's own process."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from benchmarks.harness.samples import COLOURS, encoded
from care_core.arrays.pipeline import run_stages
from care_core.cleaning.building import build_problem
from care_core.encoders.devices import choose
from care_core.encoders.loading import load_encoder
from care_core.models.description import Origin
from care_core.models.training.model import Model
from care_core.models.training.pixels import Pixels
from care_core.models.training.setup import Setup
from care_core.schemas.config import JobConfig
from care_core.tensors.views import Features

TRUTH = np.arange(48) % 3
# So faint that no probability is near 1, where every model would agree with every other.
PIXELS = [
    np.random.default_rng(row).normal(120 + 0.05 * np.array(list(COLOURS.values())[label]), 40, (40, 56, 3))
    for row, label in enumerate(TRUTH)
]
FILES = [encoded(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), "PNG") for pixels in PIXELS]


@dataclass
class Trained:
    path: Path
    model: Model

    @property
    def probabilities(self):
        """[48, 3], by the model that was trained, and not by its file."""
        return self.model.logits(torch.arange(48)).softmax(1).numpy()


def train(path, names, class_map=(), **options):
    images = [Image.open(io.BytesIO(data)).convert("RGB") for data in FILES]
    encoders = [load_encoder(name, choose("cpu", "float32")) for name in names]
    features = {}
    for encoder in encoders:
        resized = [encoder.preprocessing.resize(image) for image in images]
        features[encoder.name] = Features(
            np.concatenate([encoder.embed_images(part) for part in np.split(np.stack(resized), 3)])
        )
    columns = {"given": TRUTH, "train": np.ones(48, bool), "verified": np.zeros(48, bool), "groups": np.arange(48)}
    problem = build_problem(list(COLOURS), features, {}, encoders[0].compute, **columns)
    setup = Setup(JobConfig(epochs=3, batch_size=16, **options), pixels=Pixels(encoders[0], lambda row, _: images[row]))
    model = run_stages(problem, setup).model
    preprocessing, checksums = (
        {each.name: getattr(each, fact) for each in encoders} for fact in ("preprocessing", "checksum")
    )
    path.write_bytes(model.serialise(Origin(list(COLOURS), preprocessing, [16, 16, 16], checksums, class_map)))
    return Trained(path, model)
