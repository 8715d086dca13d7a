"""Runs the job's method, and records the class counts of each epoch or round as they come."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Any

from care_core.cleaning.methods import METHODS, clean
from care_core.models.training.pixels import Pixels
from care_core.models.training.setup import Setup
from care_core.schemas.config import SUPPLIED_FILES
from care_core.service.db.tables import Frequency
from care_core.service.queue.checkpoints import JobCheckpoints
from worker.pictures import pictures
from worker.stages.state import JobState


def recorder(state: JobState) -> Callable[[Any], None]:
    """Stores the class counts [C] that it is given, each time as those of the next epoch."""
    epochs = count()

    def record(counts: Any) -> None:
        with state.lease.write() as (session, job):
            session.add(Frequency(job_id=job.id, epoch=next(epochs), counts=counts.tolist()))

    return record


def run(state: JobState) -> None:
    problem, record = state.problem(), recorder(state)

    def on_round(labels: Any) -> None:
        record(labels.bincount(minlength=len(problem.classes)))

    state.setup = _setup(state)
    planned = METHODS[state.config.method].trainings(state.config) * state.config.epochs * int(problem.labelled.sum())
    state.cleaned = clean(problem, replace(state.setup, advance=state.reporter.counting(planned)), on_round)


def _setup(state: JobState) -> Setup:
    if state.config.tuning == "head":
        return Setup(state.config)
    picture = pictures(state.reader, state.items)
    pixels = Pixels(state.encoders[0], lambda row, side: picture(row).at(side))
    return Setup(state.config, pixels=pixels, checkpoints=JobCheckpoints(state.lease, _inputs_hash(state)))


def _inputs_hash(state: JobState) -> str:
    digest = hashlib.sha256(
        state.encoders[0].fingerprint + state.config.model_dump_json(exclude=set(SUPPLIED_FILES)).encode()
    )
    for image in state.items:
        digest.update(image.digest + image.file.encode())
    vectors = [table for table in (state.inputs.class_vectors, state.inputs.embeddings) if table is not None]
    vectors += state.inputs.votes[:3] if state.inputs.votes else []
    # People may have decided on more images since.
    for column in (*state.inputs.columns.values(), *state.inputs.predictions.values(), *vectors):
        digest.update(column.tobytes())
    return digest.hexdigest()[:32]
