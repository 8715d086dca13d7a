"""The checks of `gpu.py`. Each yields what it measured, beside its target."""

import gc
import json
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import open_clip
import torch
from safetensors.torch import save_file

from benchmarks.devices import plain_loop
from benchmarks.devices.jobs import jpegs, stored_job
from benchmarks.devices.workloads import WORKLOADS, noisy_features
from benchmarks.harness.samples import timm_folder, write_files
from care_core import relabel
from care_core.datasets.images.picture import Picture
from care_core.encoders.base import Encoder
from care_core.encoders.devices import Compute, choose
from care_core.encoders.loading import load_encoder
from care_core.errors import InputError
from care_core.models.training.pixels import Pixels
from care_core.models.training.setup import Setup
from care_core.models.training.supervised import TrainingSet, train
from care_core.schemas.config import JobConfig
from care_core.schemas.encoders import PRESETS, EncoderSpec
from care_core.tensors.views import View
from worker.embedding import image_maker, load_for_embedding

LEAST_COSINE, MOST_DIFFERENCE, LEAST_GAIN = 0.998, 0.01, 2
SIZES = {"32 by 32": ((32, 32), 40_000), "500 by 375": ((500, 375), 20_000)}  # And the most images of each.
SECONDS_EACH = 10  # A slower GPU gets as many images as it embeds in this time.


class Row(NamedTuple):
    what: str
    found: str
    passed: bool | None = None  # None where there is no target.


def untrained_encoders(folder: Path) -> list[str]:
    """The default encoders' architectures, with random weights."""
    clip, dino = map(EncoderSpec.parse, PRESETS["balanced"])
    config = open_clip.get_model_config(clip.name.partition("/")[0])
    write_files(folder, {"clip/open_clip_config.json": json.dumps({"model_cfg": config}).encode()})
    torch.manual_seed(0)
    save_file(open_clip.CLIP(**config).state_dict(), folder / "clip/open_clip_model.safetensors")
    # Untrained, DINOv2's blocks are scaled to nothing, which would hide their errors.
    return [f"open_clip:dir={folder / 'clip'}", f"{timm_folder(folder, dino.name, init_values=0.3)}@{dino.size}"]


def _images(count: int) -> list[Picture]:
    return [Picture(data) for size in ((320, 240), (48, 32)) for _, data in jpegs(count // 2, size)]


def _embed(encoder: Encoder, pictures: list[Picture]) -> np.ndarray:
    """As a worker does on the encoder's device."""
    maker = image_maker(encoder)
    return maker.finish([maker.prepare(picture) for picture in pictures]).astype(np.float32)


def _agreeing(what: str, ours: np.ndarray, theirs: np.ndarray) -> Row:
    lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
    cosine = ((ours * theirs).sum(1) / lengths).min()
    return Row(what, f"least cosine {cosine:.5f} (target {LEAST_COSINE})", cosine >= LEAST_COSINE)


def agreement(compute: Compute, names: list[str]) -> Iterator[Row]:
    images, prompts = _images(16), ["a cat", "a photo of a " + "very " * 20 + "small dog"]
    for name in names:
        ours, theirs = load_encoder(name, compute), load_encoder(name, choose("cpu", "float32"))
        library = EncoderSpec.parse(name).library
        yield _agreeing(f"{library} images", _embed(ours, images), _embed(theirs, images))
        if ours.text:
            yield _agreeing(f"{library} prompts", *(one.embed_texts(prompts).astype("f4") for one in (ours, theirs)))
        yield Row(f"{library} checksum", ours.checksum, ours.checksum == theirs.checksum)
    for name, workload in WORKLOADS.items():
        difference = abs(workload(str(compute.device)) - workload("cpu")).max()
        found = f"probabilities within {difference:.1e} (target {MOST_DIFFERENCE})"
        yield Row(name, found, difference <= MOST_DIFFERENCE)


@contextmanager
def _leaving(device: torch.device, room: int) -> Iterator[None]:
    """Within it, this process may take only so many more bytes of the device."""
    gc.collect()
    (own := torch.get_device_module(device)).empty_cache()
    if device.type == "cuda":
        own.set_device(device)
        used, whole, usual = own.memory_reserved(), own.mem_get_info()[1], 1.0
    else:
        used, whole, usual = own.driver_allocated_memory(), own.recommended_max_memory(), 1.7
    own.set_per_process_memory_fraction((used + room) / whole)
    try:
        yield
    finally:
        own.set_per_process_memory_fraction(usual)


def memory(compute: Compute, names: list[str]) -> Iterator[Row]:
    encoder, device = load_encoder(names[1], compute), compute.device
    images = _images(encoder.batch_size)
    whole = _embed(encoder, images)
    with _leaving(device, 2**27):
        cramped = _embed(encoder, images)
    yield Row("embedding in 128 MB", f"passes of {encoder.pass_size}", encoder.pass_size < encoder.batch_size)
    yield _agreeing("its features", cramped, whole)

    rows, targets = torch.arange(64, device=device), torch.eye(4, device=device)
    data = TrainingSet([View(names[1], torch.tensor(whole[:64], device=device))], 4, rows, lambda at: targets[at % 4])
    setup = Setup(
        JobConfig(tuning="adaptformer", epochs=1), pixels=Pixels(encoder, lambda row, side: images[row].at(side))
    )
    roomy = train(data, setup, "roomy")
    with _leaving(device, 2**29):
        tuned = train(data, setup, "cramped")
    passes = tuned.trunk.micro_batch
    yield Row("tuning in 512 MB", f"passes of {passes}", passes < roomy.trunk.micro_batch)
    yield _agreeing("its logits", *(model.logits(rows).cpu().numpy() for model in (tuned, roomy)))

    try:
        with _leaving(device, 2**24):
            relabel(*noisy_features(20_000, width=2048)[:2], device=str(device))
        yield Row("relabelling in 16 MB", "no error", False)
    except InputError as error:
        yield Row("relabelling in 16 MB", str(error).partition(".")[0], True)


def cleaning(compute: Compute, _: list[str]) -> Iterator[Row]:
    labels, features, _, truth = noisy_features(20_000, 100, 512)
    for device in (str(compute.device), "cpu"):
        started = time.perf_counter()
        wrong = (relabel(labels, features, device=device).labels != truth).mean()
        yield Row(f"relabelling 20,000 on {device}", f"{time.perf_counter() - started:.1f} s, {wrong:.2%} left wrong")
    if compute.device.type == "cuda":
        with warnings.catch_warnings(record=True, action="always") as syncs:
            torch.cuda.set_sync_debug_mode("warn")
            WORKLOADS["calibrated"](str(compute.device))
            torch.cuda.set_sync_debug_mode("default")
        yield Row("relabelling 400", f"{len(syncs):,} host syncs")


def speed(compute: Compute, names: list[str]) -> Iterator[Row]:
    encoders, makers = load_for_embedding(names, compute, ())
    blank = [np.zeros((one.batch_size, *[one.preprocessing.size] * 2, 3), np.uint8) for one in encoders]
    for _ in range(2):
        started = time.perf_counter()
        for encoder, pixels in zip(encoders, blank, strict=True):
            encoder.embed_images(pixels)
    affordable = round(SECONDS_EACH * encoders[0].batch_size / (time.perf_counter() - started))
    for what, (size, most) in SIZES.items():
        with tempfile.TemporaryDirectory() as folder:
            files = dict(jpegs(count := min(most, affordable), size))
            embed, started = stored_job(Path(folder), iter(files.items())), time.perf_counter()
            embed(makers)
            ours = count / (time.perf_counter() - started)
            theirs = count / plain_loop.seconds(write_files(Path(folder, "plain"), files), names, compute.device)
        found = f"{ours:,.0f} a second against {theirs:,.0f}: {ours / theirs:.2f} times (target {LEAST_GAIN})"
        yield Row(f"{count:,} JPEGs of {what}", found, ours >= LEAST_GAIN * theirs)
