"""Every method, tuning and prediction, on made-up data. Each takes a device's name, and gives probabilities."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from benchmarks.harness.samples import COLOURS, clip_folder, encoded
from care_core import load_adapter, relabel
from care_core.arrays.pipeline import run_stages
from care_core.cleaning.building import build_problem
from care_core.cleaning.tags import clean_tags, fit_tagger
from care_core.datasets.images.picture import Picture
from care_core.datasets.images.pixel_statistics import measure
from care_core.encoders.devices import choose
from care_core.encoders.loading import load_encoder
from care_core.models.description import Origin
from care_core.models.training.pixels import Pixels
from care_core.models.training.setup import Setup
from care_core.schemas.config import JobConfig
from care_core.tensors.views import Features


def noisy_features(rows: int = 400, classes: int = 5, width: int = 32) -> tuple[np.ndarray, ...]:
    """Labels of which a fifth are drawn at random, features, the classes' centres and the truth."""
    random = np.random.default_rng(0)
    truth, centres = random.integers(classes, size=rows), random.normal(size=(classes, width))
    labels = np.where(random.random(rows) < 0.2, random.integers(classes, size=rows), truth)
    return labels, centres[truth] + 1.5 * random.normal(size=(rows, width)), centres, truth


def of_features(device: str, method: str = "calibrated") -> np.ndarray:
    labels, features, centres, _ = noisy_features()
    return relabel(labels, features, text_features=centres, method=method, epochs=3, device=device).probabilities


def of_a_team(device: str) -> np.ndarray:
    """Three annotators, with copies, groups, verified labels and held-out items."""
    _, features, _, truth = noisy_features(200, width=300)
    random, rows = np.random.default_rng(1), np.arange(len(truth))
    features[-10:], truth[-10:] = features[:10], truth[:10]
    votes = np.where(random.random((len(truth), 3)) < 0.2, random.integers(5, size=(len(truth), 3)), truth[:, None])
    columns = {"groups": np.where(rows // 50 == 1, rows // 5 - 100, rows), "verified": rows % 29 == 0}
    splits = np.where(rows % 11 == 0, "test", "train")
    return relabel(votes, features, splits=splits, device=device, **columns).probabilities


def of_tags(device: str) -> np.ndarray:
    """Four tags, each of which adds a direction to the features, and is missing from a fifth of its images."""
    random, rows = np.random.default_rng(2), np.arange(200)
    truth = random.random((len(rows), 4)) < 0.3
    features = {"made up": Features(truth @ np.eye(4, 24) + random.normal(0.5, 0.2, (len(rows), 24)))}
    columns = {"given": 0 * rows, "train": rows >= 0, "verified": rows < 0, "groups": rows}
    problem = build_problem(list("abcd"), features, {}, compute := choose(device), **columns)
    given = torch.tensor(truth & (random.random(truth.shape) > 0.2), device=compute.device)
    chances = clean_tags(problem, given, 0, lambda _: None).probabilities
    weights, biases = fit_tagger(problem, problem.rows, chances)
    return torch.cat([chances, (problem.joined(problem.rows) @ weights.T + biases).sigmoid()]).cpu().numpy()


def of_images(device: str, **options: str) -> np.ndarray:
    """An untrained encoder embeds, a job's stages run, and the adapter that they leave predicts."""
    truth, random = np.arange(48) % 3, np.random.default_rng(0)
    tints = 120 + 0.1 * np.array(list(COLOURS.values()))
    images = [Image.fromarray(random.normal(tints[one], 30, (40, 56, 3)).astype(np.uint8)) for one in truth]
    with tempfile.TemporaryDirectory() as folder:
        encoder = load_encoder(name := clip_folder(Path(folder, "clip")), choose(device, "float32"))
        resized = np.stack([encoder.preprocessing.resize(image) for image in images])
        vectors = np.concatenate([encoder.embed_images(part) for part in np.split(resized, 3)])
        problem = build_problem(
            list(COLOURS),
            {name: Features(vectors, encoder.embed_texts(list(COLOURS)))},
            {},
            encoder.compute,
            given=truth,
            train=truth >= 0,
            verified=truth < 0,
            groups=np.arange(len(truth)),
            pixel_statistics=np.stack([measure(Picture(encoded(image, "BMP"))) for image in images]),
        )
        setup = Setup(JobConfig(epochs=2, batch_size=16, **options), pixels=Pixels(encoder, lambda row, _: images[row]))
        facts = {name: encoder.preprocessing}, [16] * 3, {name: encoder.checksum}, {}
        (path := Path(folder, "adapter")).write_bytes(
            run_stages(problem, setup).model.serialise(Origin(list(COLOURS), *facts))
        )
        return load_adapter(path, device=device, precision="float32").predict(images).probabilities


WORKLOADS: dict[str, Callable[[str], np.ndarray]] = {
    "calibrated": of_features,
    "care": partial(of_features, method="care"),
    "ibc": partial(of_features, method="ibc"),
    "annotators": of_a_team,
    "tags": of_tags,
    "head": partial(of_images, method="care"),
    "adaptformer": partial(of_images, method="ibc", tuning="adaptformer"),
}
