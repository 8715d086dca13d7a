"""Runs the job's method, and records the class counts of each epoch or round as they come."""

import hashlib
from itertools import count
from typing import Any

from care_core.cleaning.methods import clean, planned_images, pose
from care_core.datasets.images.decoding import decode
from care_core.models.training.pixels import Pixels
from care_core.models.training.setup import Session
from care_core.service.db.tables import Frequency
from care_core.service.queue.checkpoints import JobCheckpoints
from worker.stages.load import JobState


def run(state: JobState) -> None:
    options = state.options
    problem = pose(
        state.classes,
        state.features,
        options.predictions,
        state.compute,
        options.class_vectors,
        digests=[image.digest for image in state.images],
        pixel_statistics=state.pixel_statistics,
        **options.columns,
    )
    del state.features, state.pixel_statistics  # The problem has its own copies. For a million images, these are 6 GB.
    epochs, trained, planned = count(), 0, planned_images(problem, state.config)

    def on_round(labels: Any) -> None:
        counts = labels.bincount(minlength=len(state.classes)).tolist()
        with state.lease.write() as (session, job):
            session.add(Frequency(job_id=job.id, epoch=next(epochs), counts=counts))

    def advance(images: int) -> None:
        nonlocal trained
        trained += images
        state.reporter(trained / planned)

    pixels, checkpoints = None, None
    if state.config.tuning == "adaptformer":
        pixels = Pixels(state.encoders[0], lambda row, side: decode(state.reader(state.images[row]), side))
        checkpoints = JobCheckpoints(state.lease, _inputs_hash(state))
    state.cleaned = clean(problem, Session(state.config, on_round, advance, pixels, checkpoints), options.truth)


def _inputs_hash(state: JobState) -> str:
    digest = hashlib.sha256(state.encoders[0].fingerprint + state.config.model_dump_json().encode())
    for image in state.images:
        digest.update(image.digest + image.file.encode())
    for column in state.options.columns.values():  # People may have decided on more images since.
        digest.update(column.tobytes())
    return digest.hexdigest()[:32]
