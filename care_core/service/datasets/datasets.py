"""Datasets in the store."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from care_core.errors import ConflictError, NotFoundError
from care_core.schemas.reading import ReadOptions
from care_core.schemas.resources import DatasetInfo, DatasetSummary, SkippedFile, UnmatchedRow
from care_core.service import idempotency
from care_core.service.accounts import quotas
from care_core.service.datasets import contents
from care_core.service.db.tables import Dataset, Item, Mismatch, Skip, Upload, Work
from care_core.service.queue import work
from care_core.service.queue.estimate import estimate_seconds
from care_core.service.storage.store import Store, find


def add(store: Store, dataset: Dataset, file: str | None, table: str | None, *others: Work) -> bool:
    """Adds a dataset that takes the uploads `file` and `table`, with other work. False if the request is a repeat."""
    with store.db.write() as session:
        if dataset.id and (earlier := session.get(Dataset, dataset.id)):
            idempotency.check_repeat(earlier.request == dataset.request)
            return False
        if dataset.parent_id:
            dataset.version = readable(session, dataset.parent_id, lock=True).version + 1
        if file and not dataset.name:
            dataset.name = find(session, Upload, file).name
        dataset.stored_bytes = quotas.size_of(dataset.options)
        for row in (dataset, *others):
            quotas.admit(session, store.settings, row)
        for upload_id in filter(None, (file, table)):
            upload = find(session, Upload, upload_id, lock=True)
            if upload.dataset_id:
                raise ConflictError(f"The dataset {upload.dataset_id} has taken this upload.")
            if upload.length not in (None, upload.received):
                raise ConflictError(f"The upload has only {upload.received} of its {upload.length} bytes.")
            upload.dataset_id, upload.is_table = dataset.id, upload_id == table
    return True


def create(store: Store, dataset: Dataset, file: str | None = None, table: str | None = None) -> DatasetInfo:
    add(store, dataset, file, table)
    return describe(store, dataset.id)


def listed(session: Session, dataset_id: str, lock: bool = False) -> Dataset:
    dataset = find(session, Dataset, dataset_id, lock)
    if dataset.batch:
        raise NotFoundError(f"There is no dataset with the id {dataset_id!r}.")
    return dataset


def readable(session: Session, dataset_id: str, lock: bool = False) -> Dataset:
    dataset = listed(session, dataset_id, lock)
    if dataset.status != "succeeded":
        raise ConflictError(f"The dataset {dataset.id} has not been read: its status is {dataset.status}.")
    return dataset


def state(store: Store, dataset_id: str) -> DatasetSummary:
    with store.db.read() as session:
        return DatasetSummary.model_validate(listed(session, dataset_id))


def describe(store: Store, dataset_id: str) -> DatasetInfo:
    with store.db.read() as session:
        dataset = listed(session, dataset_id)
        splits = select(Item.split, func.count()).where(Item.dataset_id == dataset_id).group_by(Item.split)
        return DatasetInfo(
            **dict(DatasetSummary.model_validate(dataset)),
            classes=contents.class_counts(session, dataset_id),
            splits=dict(session.execute(splits).all()),
            skipped=skipped(session, dataset_id),
            unmatched=unmatched(session, dataset_id),
            notes=dataset.notes,
            has_table=bool(dataset.tables),
            estimated_seconds=estimate_seconds(session, dataset) if dataset.status == "succeeded" else None,
        )


def _listing[Shape: (SkippedFile, UnmatchedRow)](
    session: Session, model: type[Skip | Mismatch], shape: type[Shape], dataset_id: str
) -> list[Shape]:
    names = list(shape.model_fields)
    rows = select(*(getattr(model, name) for name in names)).where(model.dataset_id == dataset_id)
    found = session.connection().execute(rows.order_by(model.position)).all()
    return [shape(**dict(zip(names, row, strict=True))) for row in found]


def skipped(session: Session, dataset_id: str) -> list[SkippedFile]:
    return _listing(session, Skip, SkippedFile, dataset_id)


def unmatched(session: Session, dataset_id: str) -> list[UnmatchedRow]:
    return _listing(session, Mismatch, UnmatchedRow, dataset_id)


def read_again(store: Store, dataset_id: str, options: ReadOptions) -> DatasetInfo:
    """A dataset that failed keeps its upload, so that an option can settle what was ambiguous."""
    with store.db.write() as session:
        dataset = listed(session, dataset_id, lock=True)
        wanted = dataset.options | options.model_dump(exclude_unset=True)
        if dataset.status == "failed":
            if not dataset.source and not session.scalar(select(Upload.id).where(Upload.dataset_id == dataset_id)):
                raise ConflictError("This dataset's upload is no longer stored. Upload it again.")
            if (size := quotas.size_of(wanted)) > dataset.stored_bytes:
                quotas.check_storage(session, store.settings, size - dataset.stored_bytes)
            dataset.options, dataset.stored_bytes, dataset.attempts = wanted, size, 0
            work.requeue(dataset)
        elif wanted != dataset.options:
            raise ConflictError("Only a dataset that failed can be read again. Upload it again with these options.")
    return describe(store, dataset_id)
