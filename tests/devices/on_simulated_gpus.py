"""Tests that `test_simulated.py` runs in a process of their own, where `auto` finds two simulated GPUs."""

import hashlib
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest
import torch

from benchmarks.devices.workloads import WORKLOADS, noisy_features
from benchmarks.harness.samples import picture
from care_core import parallel
from care_core.cleaning.calibrated import fitting, grid, inference
from care_core.cleaning.calibrated.chains import LOOK_ALIKES
from care_core.cleaning.calibrated.noise import patterns
from care_core.datasets.images.picture import Picture
from care_core.encoders import devices
from care_core.encoders.loading import load_encoder
from care_core.tensors import search
from tests.devices import simulated
from tests.devices.simulated import CPU, DEVICES
from worker import decoders, embedding

MOST_SYNCS = 1700  # Of a default `relabel`.
FILES = [picture(seed=seed, side=24 + seed % 2 * 16) for seed in range(200)]


@pytest.fixture(autouse=True)
def gpus(monkeypatch):
    monkeypatch.setattr(devices, "_present", lambda: [*DEVICES, CPU])
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    for record in (simulated.syncs, simulated.operations, simulated.broken):
        record.clear()


@pytest.mark.parametrize(
    "misuse",
    [
        lambda own: own + torch.ones(2),
        lambda own: own + own.to(DEVICES[1]),
        lambda own: own.numpy(),
        lambda own: own.double(),
        lambda own: own.long().scatter_reduce(0, own.long(), own.long(), "amax"),
    ],
)
def test_the_simulation_refuses_what_a_gpu_would(misuse):
    own = torch.ones(2, device=DEVICES[0])
    with pytest.raises((RuntimeError, TypeError)):
        misuse(own)


def test_the_default_method_seldom_waits_for_the_device():
    assert WORKLOADS["calibrated"]("auto") == pytest.approx(WORKLOADS["calibrated"]("cpu"), abs=1e-4)
    assert 0 < simulated.syncs.total() < MOST_SYNCS


@pytest.mark.parametrize("name", ["annotators", "tags", "head", "adaptformer"])
def test_other_work_agrees_with_the_cpu(name, monkeypatch):
    """The last two run `care` and `ibc`, and predict. The default method is cut short: the test above has it whole."""
    monkeypatch.setattr(patterns, "STRENGTHS", [1, 10])
    monkeypatch.setattr(grid, "SHARPNESSES", grid.SHARPNESSES[::5])
    monkeypatch.setattr(fitting, "COPYING", (0, 0.3))
    monkeypatch.setattr(fitting, "ROUNDS", 2 if name == "annotators" else 1)
    monkeypatch.setattr(fitting, "HELD_OUT", 10)
    monkeypatch.setattr(fitting, "FOLDS", 2)
    monkeypatch.setattr(inference, "CHAINS", [LOOK_ALIKES._replace(dependences=(0.2,))])
    assert WORKLOADS[name]("auto") == pytest.approx(WORKLOADS[name]("cpu"), abs=2e-3)
    assert simulated.operations[DEVICES[0]] > 1000


def test_the_index_agrees_with_the_cpu(monkeypatch):
    monkeypatch.setattr(search, "EXACT_PAIRS", 0)
    points, rows = torch.tensor(noisy_features()[1]).float(), torch.arange(400)
    found = search.search(*(one.to(DEVICES[0]) for one in (points, points, rows, rows)), 5)[1]
    assert torch.equal(found.cpu(), search.search(points, points, rows, rows, 5)[1])


def test_a_device_that_cannot_compute_is_passed_over():
    assert devices.choose() == devices.Compute(DEVICES[0], torch.float32, (DEVICES[1],))
    simulated.broken.add(DEVICES[0])
    assert devices.choose() == devices.Compute(DEVICES[1], torch.float32)
    simulated.broken.add(DEVICES[1])
    assert devices.choose().device == CPU


def embed(store, name, device):
    """The encoder twice, loaded side by side as a job's are. The simulation fails if two threads use a GPU at once."""
    _, (_, *makers) = embedding.load_for_embedding([name, f"{name}@48"], devices.choose(device, "float32"), ())
    digests = [hashlib.sha256(data).digest() for data in FILES]
    embedding.fill(store.feature_db, makers, digests, read := lambda position: Picture(FILES[position]))
    return np.hstack([embedding.vectors(store.feature_db, maker, digests, read) for maker in makers])


def test_threads_take_turns_and_small_images_are_enlarged_on_the_device(store, tiny_clip, monkeypatch):
    monkeypatch.setattr(decoders, "can_start", lambda: True)
    assert embed(store, tiny_clip, "auto") == pytest.approx(embed(store, tiny_clip, "cpu"), abs=2e-3)


@pytest.mark.parametrize("works", [True, False])
def test_a_second_gpu_embeds_once_the_first_is_busy_if_it_works(tiny_clip, works):
    encoder = load_encoder(tiny_clip, devices.choose())
    pixels = np.random.default_rng(0).integers(256, size=(3, 32, 32, 3), dtype=np.uint8)
    alone = encoder.embed_images(pixels)
    assert not simulated.operations[DEVICES[1]]
    simulated.broken.update([] if works else DEVICES[1:])
    with encoder._replicas.free(), encoder._replicas.free():  # Two batches are on the first.
        pool = ThreadPoolExecutor(1)
        third = pool.submit(encoder.embed_images, pixels)
        assert bool(wait([third], 30 if works else 0.3).done) == works
    assert np.array_equal(third.result(30), alone)
    assert bool(simulated.operations[DEVICES[1]]) == works
