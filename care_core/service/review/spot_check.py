"""A random sample of a job's labels, from which people's decisions give an estimate of the error that is left."""

import math
import random
from collections.abc import Collection
from itertools import takewhile

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from care_core.schemas.review import Selection, SpotCheck
from care_core.service.db.tables import Dataset, Job, Result
from care_core.service.jobs import jobs
from care_core.service.review import grid
from care_core.service.review.view import final, joined
from care_core.service.storage.store import Store

SIZE = 100
Z = 1.96


def draw(store: Store, job_id: str, seed: str) -> SpotCheck:
    """From the labelled training images that nobody has decided on. It takes the place of an earlier sample."""
    with store.db.write() as session:
        job = jobs.succeeded(session, job_id)
        where = grid.conditions(job, jobs.class_map(session, job), Selection(split="train", decided=False))
        undecided = session.scalars(select(Result.position).where(*where, Result.label_id.is_not(None))).all()
        job.spot_check = random.Random(seed).sample(sorted(undecided), min(SIZE, len(undecided)))
    return estimate(store, job_id)


def estimate(store: Store, job_id: str) -> SpotCheck:
    with store.db.read() as session:
        job = jobs.succeeded(session, job_id)
        class_map = jobs.class_map(session, job)
        sample = session.execute(joined(job).where(Result.position.in_(job.spot_check)))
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
        return SpotCheck(
            size=len(job.spot_check), decided=len(wrong), wrong=sum(wrong), estimate=middle, low=low, high=high
        )


def answered(session: Session, dataset: Dataset, decided: Collection[int]) -> set[int]:
    """The `decided` positions that are answers to a spot check, of this dataset or of a version that it grew from.

    A sample is random only as far as it has been decided in its own order, so what lies past a gap does not count.
    """
    lineage = [dataset]
    while (parent_id := lineage[-1].parent_id) and (parent := session.get(Dataset, parent_id)):
        lineage.append(parent)
    samples = session.scalars(select(Job.spot_check).where(Job.dataset_id.in_([one.id for one in lineage])))
    return {position for sample in samples for position in takewhile(decided.__contains__, sample)}


def wilson(hits: int, count: int) -> tuple[float, float]:
    centre, spread = hits + Z**2 / 2, Z * math.sqrt(hits * (count - hits) / count + Z**2 / 4)
    return max(0, (centre - spread) / (count + Z**2)), min(1, (centre + spread) / (count + Z**2))


def _count(session: Session, job: Job, decided: bool | None) -> int:
    where = grid.conditions(job, jobs.class_map(session, job), Selection(split="train", decided=decided))
    return session.execute(select(func.count()).where(*where, Result.label_id.is_not(None))).scalar_one()
