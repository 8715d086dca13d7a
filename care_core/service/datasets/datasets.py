"""Datasets in the store."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from care_core.errors import ConflictError, NotFoundError
from care_core.schemas.formats import EXPORTS
from care_core.schemas.reading import ReadAgain, ReadOptions
from care_core.schemas.resources import DatasetInfo, DatasetSummary, FileInfo, SkippedFile, UnmatchedRow
from care_core.service import idempotency
from care_core.service.accounts import quotas
from care_core.service.datasets import contents, lineage
from care_core.service.db.tables import Dataset, Item, Mismatch, Skip, Upload, Work
from care_core.service.queue import work
from care_core.service.queue.estimate import estimate_seconds
from care_core.service.storage.store import Store, find


def add(store: Store, dataset: Dataset, files: Sequence[str], table: str | None, *others: Work) -> bool:
    """Adds a dataset that takes the uploads `files` and `table`, with other work. False if the request is a repeat."""
    with store.db.write() as session:
        if dataset.id and (earlier := session.get(Dataset, dataset.id)):
            idempotency.check_repeat(earlier.request == dataset.request)
            return False
        if dataset.parent_id:
            lineage.continue_from(session, readable(session, dataset.parent_id, lock=True), dataset)
        if files and not dataset.name:
            dataset.name = ", ".join(find(session, Upload, file).name for file in files)[:255]
        dataset.stored_bytes = quotas.size_of(dataset.options, dataset.change, dataset.job_options)
        for row in (dataset, *others):
            quotas.admit(session, store.settings, row)
        for upload_id in filter(None, (*files, table)):
            take(session, dataset, upload_id, is_table=upload_id == table)
    return True


def take(session: Session, dataset: Dataset, upload_id: str, is_table: bool) -> None:
    upload = find(session, Upload, upload_id, lock=True)
    if upload.dataset_id:
        raise ConflictError(f"The dataset {upload.dataset_id} has taken this upload.")
    if upload.length not in (None, upload.received):
        raise ConflictError(f"The upload has only {upload.received} of its {upload.length} bytes.")
    upload.dataset_id, upload.is_table = dataset.id, is_table


def create(store: Store, dataset: Dataset, file: str | None = None, table: str | None = None) -> DatasetInfo:
    add(store, dataset, [file] if file else [], table)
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
        kept = select(Upload).where(Upload.dataset_id == dataset_id).order_by(Upload.created_at)
        return DatasetInfo(
            **dict(DatasetSummary.model_validate(dataset)),
            classes=[one for one in contents.class_counts(session, dataset_id) if one.count],
            splits=dict(session.execute(splits).all()),
            skipped=skipped(session, dataset_id),
            unmatched=unmatched(session, dataset_id),
            notes=dataset.notes,
            exports=[name for name in EXPORTS[dataset.task] if name != "table" or dataset.tables],
            has_table=bool(dataset.tables),
            options=ReadOptions.checked(**dataset.options).model_dump(exclude_defaults=True),
            job_options=dataset.job_options,
            files=[FileInfo(id=one.id, name=one.name, size=one.received) for one in session.scalars(kept)]
            if dataset.status == "succeeded"
            else [],
            versions=list(map(DatasetSummary.model_validate, lineage.whole(session, dataset))),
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


def read_again(store: Store, dataset_id: str, request: ReadAgain, version_id: str) -> DatasetInfo:
    """A dataset that failed keeps its upload, and is read again. One that was read gets a new version."""
    given = request.model_dump(exclude_unset=True, exclude={"table_upload"})
    with store.db.write() as session:
        dataset = listed(session, dataset_id, lock=True)
        before = ReadOptions.checked(**dataset.options)
        same = before == ReadOptions.checked(**dataset.options | given) and not request.table_upload
        whole_upload = dataset.version == 1 or dataset.change.get("kind") in ("replace", "reread")
        if failed := dataset.status == "failed":
            _read_in_place(session, store, dataset, given, request.table_upload)
    if failed or same:
        return describe(store, dataset_id)
    if not whole_upload:
        raise ConflictError(
            "This version is made of several uploads. Upload the whole dataset again, with these options."
        )
    version = Dataset(id=version_id, parent_id=dataset_id, name=dataset.name, options=given, change={"kind": "reread"})
    version.request = idempotency.fingerprint(request.model_dump())
    return create(store, version, table=request.table_upload)


def _read_in_place(session: Session, store: Store, dataset: Dataset, given: dict[str, Any], table: str | None) -> None:
    if dataset.parent_id and (parent := session.get(Dataset, dataset.parent_id, with_for_update=True)):
        lineage.check_latest(session, parent)
    own = select(Upload).where(Upload.dataset_id == dataset.id)
    if dataset.version == 1 and not dataset.source and not session.scalar(own):
        raise ConflictError("This dataset's upload is no longer stored. Upload it again.")
    if table:
        for old in session.scalars(own.where(Upload.is_table)):
            old.dataset_id = None  # It then expires.
        take(session, dataset, table, is_table=True)
    dataset.options = dataset.options | given
    if inherited := dataset.change.get("inherited"):
        dataset.change = dataset.change | {"inherited": [name for name in inherited if name not in given]}
    size = quotas.size_of(dataset.options, dataset.change, dataset.job_options)
    if size > dataset.stored_bytes:
        quotas.check_storage(session, store.settings, size - dataset.stored_bytes)
    dataset.stored_bytes, dataset.attempts = size, 0
    work.requeue(dataset)
