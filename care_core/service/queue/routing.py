"""Which queue a piece of work goes to. Every worker has a lane for large work and a lane for small."""

import math
from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from care_core.schemas.config import JobConfig
from care_core.service.db.tables import Assist, Conversion, Dataset, DatasetClass, Job, Prediction, Upload, Work
from care_core.service.queue import workload
from care_core.service.settings import Settings

LARGE, SMALL, GPU, BRIEF = QUEUES = "care", "care.small", "care.gpu", "care.brief"
BRIEF_BYTES = 2**29  # An upload of this size is read in well under a minute.
REMEMBERED = 10_000

# Idle lanes ask about waiting work every second, and the answer does not change.
_verdicts: dict[tuple[str, datetime, int], bool] = {}


def lanes(gpu: bool) -> dict[str, list[str]]:
    """The queues that each of a worker's lanes takes from."""
    return {"large": [LARGE, BRIEF, *[GPU] * gpu], "small": [SMALL, BRIEF]}


def queue_for(session: Session, row: Work, settings: Settings, gpu: bool) -> str:
    """`gpu` is whether any GPU worker is alive. Without one, GPU work goes to the others."""
    if isinstance(row, Dataset):
        size = session.scalar(select(func.sum(Upload.received)).where(Upload.dataset_id == row.id))
        return BRIEF if not row.source and (size or 0) <= BRIEF_BYTES else LARGE
    if isinstance(row, Assist):
        return LARGE if row.compute.startswith("cpu") else GPU
    assert isinstance(row, (Job, Prediction, Conversion))
    if len(_verdicts) >= REMEMBERED:
        _verdicts.clear()
    if (small := _verdicts.get(key := (row.id, row.created_at, settings.small_job_images))) is None:
        small = _verdicts[key] = _is_small(session, row, settings)
    return SMALL if small else GPU if gpu and not isinstance(row, Conversion) else LARGE


def _is_small(session: Session, row: Job | Prediction | Conversion, settings: Settings) -> bool:
    """Whether it is no more work than a job with the default options on `small_job_images` images."""
    job = row if isinstance(row, Job) else session.get_one(Job, row.job_id)
    config, classes = JobConfig.model_construct(**job.config), 0
    if isinstance(row, Job):
        dataset = session.get_one(Dataset, row.dataset_id)
        classes = session.scalar(select(func.count()).where(DatasetClass.dataset_id == dataset.id)) or 0
        seconds = math.inf if config.tuning == "adaptformer" else workload.cleaning(config, dataset.images, classes)
    else:
        images = session.get_one(Dataset, row.dataset_id).images if isinstance(row, Prediction) else 0
        seconds = workload.predicting(config, images)
    return seconds <= workload.cleaning(JobConfig(), settings.small_job_images, classes)
