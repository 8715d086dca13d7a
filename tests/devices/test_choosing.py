"""A GPU that is listed and does not work, and one that runs out of memory."""

import numpy as np
import pytest
import torch

from benchmarks.devices.workloads import noisy_features
from benchmarks.harness.samples import colour_files, write_files
from care_core import relabel
from care_core.cli.main import main
from care_core.cli.service import worker
from care_core.encoders.devices import choose
from care_core.encoders.loading import load_encoder
from care_core.errors import InputError, ModelError
from care_core.service.db.tables import Job
from care_core.service.queue import gpus, runner
from care_core.service.queue.broker import Queue
from care_core.service.settings import Settings
from worker.runtime import tasks

ABSENT = "cuda:99"
MPS_IS_FULL = RuntimeError("MPS backend out of memory (MPS allocated: 9.02 GiB, other allocations: 384.00 KiB)")


@pytest.mark.skipif(torch.cuda.is_available() or torch.backends.mps.is_available(), reason="this machine's GPU works")
def test_a_card_that_torch_lists_must_also_compute(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert choose().device.type == "cpu"
    with pytest.raises(ModelError, match="cuda:0 fails a small computation"):
        choose("cuda")


def test_a_worker_does_not_start_on_a_gpu_that_does_not_work():
    with pytest.raises(ModelError, match=f"{ABSENT} cannot be used"), worker.supervised_worker(Settings(device=ABSENT)):
        pass


@pytest.mark.parametrize(("proof", "works"), [("print('cuda')", True), ("import os; os._exit(139)", False)])
def test_a_lane_ends_once_its_gpu_is_lost(store, monkeypatch, proof, works):
    stops = []
    monkeypatch.setattr(gpus, "_PROOF", proof)
    monkeypatch.setattr(runner, "attempt", lambda *_: Job(status="failed"))
    monkeypatch.setattr(tasks, "stop_in_order", lambda: stops.append(True))
    store.settings.device = "cuda"
    (lane := tasks.Tasks(store, Queue(store), "large", gpu=True)).run("job", "failing")
    assert (lane.stopping.is_set(), bool(stops)) == (not works, not works)


def test_relabel_and_corrupt_use_the_device_that_is_named(monkeypatch, tmp_path, capsys):
    labels, features, *_ = noisy_features(60)
    with pytest.raises(ModelError, match=ABSENT):
        relabel(labels, features, device=ABSENT)
    with pytest.raises(InputError, match="cuda:N"):
        relabel(labels, features, device="gpu")
    monkeypatch.setenv("CARE_DEVICE", ABSENT)
    with pytest.raises(ModelError, match=ABSENT):
        relabel(labels, features)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    clean = write_files(tmp_path / "clean", colour_files(4))
    assert main(["corrupt", str(clean), "--out", str(tmp_path / "out"), "--noise", "pair-flip"]) == 1
    assert ABSENT in capsys.readouterr().err


@pytest.mark.parametrize("error", [torch.OutOfMemoryError(), MPS_IS_FULL])
def test_embedding_goes_on_in_smaller_passes(tiny_clip, error):
    def refuse(_, inputs):
        if len(inputs[0]) > most:
            raise error

    encoder, most = load_encoder(tiny_clip, choose("cpu", "float32")), 16
    encoder.visual.register_forward_pre_hook(refuse)
    pixels = np.random.default_rng(0).integers(256, size=(13, 32, 32, 3), dtype=np.uint8)
    whole, most = encoder.embed_images(pixels), 5
    assert encoder.embed_images(pixels) == pytest.approx(whole, abs=1e-3)
    assert encoder.pass_size == 4
    most = 0
    with pytest.raises(InputError, match="CARE_DEVICE=cpu"):
        encoder.embed_images(pixels)
    error = RuntimeError("something else")
    with pytest.raises(RuntimeError, match="something else"):
        encoder.embed_images(pixels)


def test_a_dataset_that_does_not_fit_says_what_to_do(monkeypatch):
    def refuse(*_):
        raise MPS_IS_FULL

    monkeypatch.setattr("care_core.tensors.nearest.search", refuse)
    with pytest.raises(InputError, match=r"does not fit.*CARE_DEVICE=cpu"):
        relabel(*noisy_features(60)[:2])
