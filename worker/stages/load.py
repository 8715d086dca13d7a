"""Reads a job's images from SQL, and checks its options against them before any time is spent."""

from dataclasses import dataclass, field

from sqlalchemy import delete, select

from care_core.datasets.ingest import Entry
from care_core.errors import InputError
from care_core.method.cleaning import Cleaned, Features
from care_core.method.devices import Compute, choose
from care_core.method.encoders.base import Encoder
from care_core.schemas.config import JobConfig
from care_core.service.models import Dataset, Frequency, Image, Job
from care_core.service.store import find
from care_core.service.work import Lease
from worker.options import Resolved, resolve
from worker.progress import Reporter


@dataclass
class JobState:
    """What the stages hand on to each other."""

    lease: Lease[Job]
    reporter: Reporter
    config: JobConfig = field(init=False)
    compute: Compute = field(init=False)
    dataset: Dataset = field(init=False)
    classes: list[str] = field(init=False)
    images: list[Entry] = field(init=False)
    options: Resolved = field(init=False)
    tuned: Encoder | None = None
    features: dict[str, Features] = field(default_factory=dict)
    cleaned: Cleaned = field(init=False)


def run(state: JobState) -> None:
    store = state.lease.store
    with state.lease.write() as (session, job):
        session.execute(delete(Frequency).where(Frequency.job_id == job.id))  # An earlier attempt's.
        config = JobConfig.checked(**job.config)
    with store.db.read() as session:
        state.dataset = find(session, Dataset, job.dataset_id)
        if state.dataset.error:
            raise InputError(state.dataset.error)
        state.classes = [item["name"] for item in state.dataset.classes]
        rows = select(*(getattr(Image, name) for name in Entry._fields)).where(Image.dataset_id == job.dataset_id)
        state.images = [Entry(*row) for row in session.execute(rows.order_by(Image.position))]

    state.config, state.options = config, resolve(config, state.images, state.classes)
    state.compute = choose(store.settings.device, store.settings.precision)
