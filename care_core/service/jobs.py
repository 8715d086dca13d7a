"""Jobs in the store."""

from sqlalchemy import select

from care_core.errors import ConflictError
from care_core.schemas.config import JobConfig
from care_core.schemas.resources import ACTIVE, Frequencies, JobInfo
from care_core.service import work
from care_core.service.models import Dataset, Frequency, Job, new_id
from care_core.service.store import Store, find


def create(store: Store, dataset_id: str, config: JobConfig, job_id: str | None = None) -> JobInfo:
    with store.db.write() as session:
        dataset = find(session, Dataset, dataset_id, lock=True)
        if dataset.status == "failed":
            raise ConflictError(f"This dataset cannot be cleaned. {dataset.error}")
        job = Job(
            id=job_id or new_id(),
            dataset_id=dataset_id,
            config=config.model_dump(mode="json", include=set(JobConfig.model_fields)),
        )
        session.add(job)
    return JobInfo.model_validate(job)


def describe(store: Store, job_id: str) -> JobInfo:
    with store.db.read() as session:
        return JobInfo.model_validate(find(session, Job, job_id))


def frequencies(store: Store, job_id: str) -> Frequencies:
    with store.db.read() as session:
        dataset = find(session, Dataset, find(session, Job, job_id).dataset_id)
        counts = session.scalars(select(Frequency.counts).where(Frequency.job_id == job_id).order_by(Frequency.epoch))
        return Frequencies(classes=[item["name"] for item in dataset.classes], counts=list(counts))


def cancel(store: Store, job_id: str) -> JobInfo:
    with store.db.write() as session:
        job = find(session, Job, job_id, lock=True)
        if job.status in ACTIVE:
            work.finish(job, "cancelled")
        elif job.status != "cancelled":
            raise ConflictError(f"The job has already {job.status}.")
    store.checkpoints.remove(job_id)
    return JobInfo.model_validate(job)


def remove(store: Store, job_id: str) -> None:
    with store.db.write() as session:
        session.delete(find(session, Job, job_id, lock=True))
    remove_files(store, job_id)


def remove_files(store: Store, job_id: str) -> None:
    store.blobs.remove(Job.blob_key(job_id))
    store.checkpoints.remove(job_id)
