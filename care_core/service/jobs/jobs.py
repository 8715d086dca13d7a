"""Jobs in the store."""

from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from care_core.errors import ConflictError, InputError
from care_core.schemas.config import JobConfig, JobOptions
from care_core.schemas.encoders import EncoderSpec
from care_core.schemas.resources import ACTIVE, Frequencies, JobInfo
from care_core.service import idempotency
from care_core.service.accounts import quotas
from care_core.service.datasets import contents, datasets
from care_core.service.db.tables import Assist, Frequency, Job, new_id
from care_core.service.jobs.class_map import ClassMap
from care_core.service.queue import work
from care_core.service.settings import Settings
from care_core.service.storage.store import Store, find


def create(store: Store, dataset_id: str, options: JobOptions, job_id: str | None = None) -> JobInfo:
    config, tables = options.parts()
    with store.db.write() as session:
        dataset = datasets.listed(session, dataset_id, lock=True)
        if job_id and (earlier := session.get(Job, job_id)):
            idempotency.check_repeat(
                (earlier.dataset_id, earlier.config, earlier.tables) == (dataset_id, config, tables)
            )
            return JobInfo.model_validate(earlier)
        if dataset.status == "failed":
            raise ConflictError(f"This dataset cannot be cleaned. {dataset.error}")
        job = Job(id=job_id or new_id(), dataset_id=dataset_id, config=config, tables=tables)
        job.stored_bytes = quotas.size_of(config, tables)
        quotas.admit(session, store.settings, job)
    return JobInfo.model_validate(job)


def changed_options(store: Store, job_id: str, changes: dict[str, Any]) -> tuple[str, JobOptions]:
    """A job's dataset, and its options with some changed."""
    with store.db.read() as session:
        job = find(session, Job, job_id)
        kept = JobOptions.checked(**job.config, **job.tables).choices()
    return job.dataset_id, JobOptions.checked(**kept | changes)


def check_model_folders(config: JobConfig, settings: Settings) -> None:
    for name in config.encoders:
        folder = EncoderSpec.parse(name).folder
        if folder and not (settings.model_dir and folder.resolve().is_relative_to(settings.model_dir)):
            raise InputError(
                f"The server loads models only from folders below CARE_MODEL_DIR, and {folder} is not one."
            )


def describe(store: Store, job_id: str) -> JobInfo:
    with store.db.read() as session:
        return JobInfo.model_validate(find(session, Job, job_id))


def succeeded(session: Session, job_id: str) -> Job:
    job = find(session, Job, job_id)
    if job.status != "succeeded":
        raise ConflictError(f"The job has no results, because its status is {job.status}. {job.error or ''}".strip())
    return job


def class_map(session: Session, job: Job) -> ClassMap:
    return ClassMap(contents.class_names(session, job.dataset_id), job.config.get("class_map", {}), job.known_classes)


def frequencies(store: Store, job_id: str) -> Frequencies:
    with store.db.read() as session:
        classes = class_map(session, find(session, Job, job_id)).classes
        counts = session.scalars(select(Frequency.counts).where(Frequency.job_id == job_id).order_by(Frequency.epoch))
        return Frequencies(classes=classes, counts=list(counts))


def cancel(store: Store, job_id: str) -> JobInfo:
    with store.db.write() as session:
        job = find(session, Job, job_id, lock=True)
        if job.status in ACTIVE:
            work.finish(job, "cancelled")
            session.execute(delete(Assist).where(Assist.job_id == job_id))
        elif job.status != "cancelled":
            raise ConflictError(f"The job has already {job.status}.")
    store.checkpoints.remove(job_id)
    return JobInfo.model_validate(job)
