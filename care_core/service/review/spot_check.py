"""A random sample of a job's labels, from which people's decisions give an estimate of the error that is left."""

import math
import random
from itertools import takewhile

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from care_core.schemas.review import Selection, SpotCheck
from care_core.service.datasets import lineage
from care_core.service.db.tables import Dataset, Decision, Job, Result, Step
from care_core.service.jobs import jobs
from care_core.service.review import filters
from care_core.service.review.view import STEP_OF, final, joined
from care_core.service.storage.store import Store

SIZE = 100
Z = 1.96


def draw(store: Store, job_id: str, seed: str) -> SpotCheck:
    """From the labelled training images that nobody has decided on. It takes the place of an earlier sample."""
    with store.db.write() as session:
        job = jobs.succeeded(session, job_id)
        undecided = session.scalars(select(Result.position).where(*_labelled(session, job, decided=False))).all()
        job.spot_check = random.Random(seed).sample(sorted(undecided), min(SIZE, len(undecided)))
    return estimate(store, job_id)


def estimate(store: Store, job_id: str) -> SpotCheck:
    """An image that is decided on in any other way leaves the sample, which stays a fair one of the rest."""
    with store.db.snapshot() as session:
        job = jobs.succeeded(session, job_id)
        class_map = jobs.class_map(session, job)
        rows = (
            joined(job, class_map)
            .add_columns(Step.spot_check)
            .outerjoin(Step, STEP_OF)
            .where(Result.position.in_(job.spot_check))
        )
        sample = [row for row in session.execute(rows) if row.spot_check or not row.verdict]
        wrong = [
            row.verdict == "drop" or final(row, class_map)[0] != class_map(row.label_id)
            for row in sample
            if row.verdict
        ]
        figures: list[float | None] = [None] * 3
        if wrong:
            # People's labels count as right, so only the rest can hold errors.
            rest = _count(session, job, decided=False) / _count(session, job, decided=None)
            figures = [round(rest * share, 4) for share in (sum(wrong) / len(wrong), *wilson(sum(wrong), len(wrong)))]
        middle, low, high = figures
        return SpotCheck(size=len(sample), decided=len(wrong), wrong=sum(wrong), estimate=middle, low=low, high=high)


def answered(session: Session, dataset: Dataset) -> set[int]:
    """The positions whose decision answers a spot check, of this dataset or of a version that it grew from.

    A sample is random only as far as it has been decided in its own order, so what lies past a gap does not count.
    """
    standing = select(Decision.position, Step.spot_check).join(Step, STEP_OF)
    is_answer = dict(session.execute(standing.where(Decision.dataset_id == dataset.id, Decision.live)).all())
    found: set[int] = set()
    for version in (dataset, *lineage.ancestors(session, dataset)):
        for sample in filter(None, session.scalars(select(Job.spot_check).where(Job.dataset_id == version.id)).all()):
            places = lineage.places(session, version, dataset, sample)
            kept = (places[position] for position in sample if position in places)
            found.update(position for position in takewhile(is_answer.__contains__, kept) if is_answer[position])
    return found


def wilson(hits: int, count: int) -> tuple[float, float]:
    centre, spread = hits + Z**2 / 2, Z * math.sqrt(hits * (count - hits) / count + Z**2 / 4)
    return max(0, (centre - spread) / (count + Z**2)), min(1, (centre + spread) / (count + Z**2))


def _labelled(session: Session, job: Job, decided: bool | None) -> list[ColumnElement[bool]]:
    selection, class_map = Selection(split="train", decided=decided), jobs.class_map(session, job)
    return [*filters.conditions(session, job, class_map, selection), class_map.columns[1].is_not(None)]


def _count(session: Session, job: Job, decided: bool | None) -> int:
    return session.execute(select(func.count()).where(*_labelled(session, job, decided))).scalar_one()
