"""Datasets in the store."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session, aliased

from care_core.schemas.resources import ClassCount, DatasetInfo, DatasetSummary, SkippedFile
from care_core.service import features, jobs
from care_core.service.models import Dataset, Image, Job, Skip
from care_core.service.store import Store, find


def create(store: Store, dataset: Dataset) -> DatasetInfo:
    with store.db.write() as session:
        session.add(dataset)
    return describe(store, dataset.id)


def describe(store: Store, dataset_id: str) -> DatasetInfo:
    with store.db.read() as session:
        dataset = find(session, Dataset, dataset_id)
        return DatasetInfo(
            **dict(DatasetSummary.model_validate(dataset)),
            classes=[ClassCount(**item) for item in dataset.classes],
            skipped=skipped(session, dataset_id),
        )


def skipped(session: Session, dataset_id: str) -> list[SkippedFile]:
    rows = select(Skip.file, Skip.reason).where(Skip.dataset_id == dataset_id).order_by(Skip.position)
    return [SkippedFile.model_validate(row) for row in session.execute(rows)]


def remove(store: Store, dataset_id: str) -> None:
    """Removes the dataset, its jobs, and the cached features of the images that no other dataset holds."""
    other = aliased(Image)
    shared = select(other.digest).where(other.digest == Image.digest, other.dataset_id != dataset_id).exists()
    with store.db.write() as session:
        find(session, Dataset, dataset_id, lock=True)
        job_ids = session.scalars(select(Job.id).where(Job.dataset_id == dataset_id).with_for_update()).all()
        digests = session.scalars(select(Image.digest).where(Image.dataset_id == dataset_id, ~shared)).all()
        session.execute(delete(Dataset).where(Dataset.id == dataset_id))
    features.forget(store.feature_db, digests)
    store.blobs.remove(Dataset.blob_key(dataset_id))
    for job_id in job_ids:
        jobs.remove_files(store, job_id)
