"""Reads a job's images from SQL, and checks its options against them before any time is spent."""

from dataclasses import dataclass, field

from sqlalchemy import delete

from care_core.cleaning.methods import Cleaned, Features
from care_core.datasets.ingest import Entry
from care_core.encoders.base import Encoder, Vectors
from care_core.encoders.devices import Compute, choose
from care_core.errors import InputError
from care_core.schemas.config import JobConfig
from care_core.service.datasets import contents
from care_core.service.datasets.images import ImageReader
from care_core.service.db.tables import Assist, Dataset, Frequency, Job
from care_core.service.jobs import jobs
from care_core.service.queue.work import Lease
from care_core.service.review import decisions, spot_check
from care_core.service.storage.store import find
from worker.inputs import Resolved, resolve
from worker.runtime.progress import Reporter


@dataclass
class JobState:
    """What the stages hand on to each other."""

    lease: Lease[Job]
    reporter: Reporter
    config: JobConfig = field(init=False)
    compute: Compute = field(init=False)
    classes: list[str] = field(init=False)
    images: list[Entry] = field(init=False)
    reader: ImageReader = field(init=False)
    options: Resolved = field(init=False)
    encoders: list[Encoder] = field(init=False)
    embedded: int = 0
    pixel_statistics: Vectors = field(init=False)
    features: dict[str, Features] = field(default_factory=dict)
    cleaned: Cleaned = field(init=False)


def run(state: JobState) -> None:
    store = state.lease.store
    with state.lease.write() as (session, job):
        for model in (Frequency, Assist):  # An earlier attempt's.
            session.execute(delete(model).where(model.job_id == job.id))
        job.shared_out, state.config = 0, JobConfig.checked(**job.config)
    with store.db.read() as session:
        dataset = find(session, Dataset, job.dataset_id)
        if dataset.status != "succeeded":
            raise InputError(dataset.error or "The dataset failed, and is being read again. Post the job again.")
        class_map = jobs.class_map(session, find(session, Job, job.id))
        state.images = contents.entries(session, dataset.id)
        decided = decisions.standing(session, dataset.id)
        answered = spot_check.answered(session, dataset, {decision.position for decision in decided})

    state.classes, state.reader = class_map.classes, ImageReader(store, dataset)
    state.options = resolve(state.config, state.images, class_map, decided, answered)
    state.compute = choose(store.settings.device, store.settings.precision)
