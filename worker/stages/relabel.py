"""Runs the job's method, and records the class counts of each epoch or round as they come."""

from itertools import count

from care_core.method.cleaning import clean, pose
from care_core.service.models import Frequency
from worker.stages.load import JobState


def run(state: JobState) -> None:
    epochs = count()

    def on_round(fraction: float, counts: list[int]) -> None:
        with state.lease.write() as (session, job):
            session.add(Frequency(job_id=job.id, epoch=next(epochs), counts=counts))
        state.reporter(fraction)

    state.cleaned = clean(
        pose(state.classes, state.features, {}, state.compute, **state.columns), state.config, on_round
    )
