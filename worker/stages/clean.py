"""Runs the job's method, and records the class counts of each epoch or round as they come."""

import hashlib
from dataclasses import replace
from itertools import count
from typing import Any

from care_core.cleaning.building import build_problem
from care_core.cleaning.methods import METHODS, clean
from care_core.datasets.images.decoding import decode
from care_core.models.training.pixels import Pixels
from care_core.models.training.setup import Setup
from care_core.service.db.tables import Frequency
from care_core.service.queue.checkpoints import JobCheckpoints
from worker.stages.state import JobState


def run(state: JobState) -> None:
    inputs, classes, epochs = state.inputs, state.class_map.classes, count()
    problem = build_problem(
        classes,
        state.features,
        inputs.predictions,
        state.compute,
        inputs.class_vectors,
        digests=[item.digest for item in state.items],
        pixel_statistics=state.pixel_statistics,
        **inputs.columns,
    )
    del state.features, state.pixel_statistics  # The problem has its own copies. For a million images, these are 6 GB.

    def on_round(labels: Any) -> None:
        counts = labels.bincount(minlength=len(classes)).tolist()
        with state.lease.write() as (session, job):
            session.add(Frequency(job_id=job.id, epoch=next(epochs), counts=counts))

    state.setup = _setup(state)
    planned = METHODS[state.config.method].trainings(state.config) * state.config.epochs * int(problem.labelled.sum())
    state.cleaned = clean(problem, replace(state.setup, advance=state.reporter.counting(planned)), on_round)


def _setup(state: JobState) -> Setup:
    if state.config.tuning == "head":
        return Setup(state.config)
    read = state.reader
    pixels = Pixels(state.encoders[0], lambda row, side: decode(read(state.items[row]), side, bands=read.bands))
    return Setup(state.config, pixels=pixels, checkpoints=JobCheckpoints(state.lease, _inputs_hash(state)))


def _inputs_hash(state: JobState) -> str:
    digest = hashlib.sha256(state.encoders[0].fingerprint + state.config.model_dump_json().encode())
    for image in state.items:
        digest.update(image.digest + image.file.encode())
    vectors = [] if state.inputs.class_vectors is None else [state.inputs.class_vectors]
    # People may have decided on more images since.
    for column in (*state.inputs.columns.values(), *state.inputs.predictions.values(), *vectors):
        digest.update(column.tobytes())
    return digest.hexdigest()[:32]
