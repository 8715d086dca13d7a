"""The form that brings a dataset, its next version, or a batch to predict."""

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from app.form import HOW, documented_form, received
from care_core.errors import InputError
from care_core.schemas.reading import FileName, Name, ReadOptions
from care_core.service import idempotency
from care_core.service.datasets import datasets, sources
from care_core.service.db.tables import Dataset, Upload, Work
from care_core.service.storage.store import Store

FILES = {
    "file": "A zip, a tar, or a Parquet or .npz file. It may be given several times.",
    "table": "A label table, if the archive does not hold it.",
}


class Fields(ReadOptions):
    upload: Name | None = Field(None, description="In place of `file`: the id of a finished upload at /v1/uploads.")
    source: Name | None = Field(None, description="In place of `file`: a server folder or an s3:// prefix.")
    table_upload: Name | None = Field(None, description="In place of `table`: the id of a finished upload.")


class VersionFields(Fields):
    replace: bool = Field(False, description="The upload is the whole dataset, so images that it lacks are removed.")
    remove: list[FileName] = Field([], description="Files or folders to remove.")


FORM, VERSION_FORM = documented_form(FILES, Fields), documented_form(FILES, VersionFields)


async def receive_dataset(request: Request, store: Store, dataset: Dataset, *others: Work) -> None:
    """Stores the form as `dataset`, in one transaction with the other work. A repeated request stores nothing."""
    async with received(request, store, FILES, VersionFields if dataset.parent_id else Fields) as (files, fields):
        await run_in_threadpool(_add, store, files, fields, dataset, *others)


def _add(store: Store, files: dict[str, Upload], fields: Fields, dataset: Dataset, *others: Work) -> None:
    ids = {name: upload.id for name, upload in files.items()}
    parts = [id for name, id in ids.items() if name != "table"] or list(filter(None, [fields.upload]))
    table = ids.get("table", fields.table_upload)
    origins = sum(map(bool, (ids.get("file"), fields.upload, fields.source)))
    if isinstance(fields, VersionFields):
        kind = "replace" if fields.replace else "add" if origins else "labels"
        dataset.change = {"kind": kind, "remove": fields.remove}
        origins += kind == "labels" and bool(table or fields.remove)
    if origins != 1:
        alone = " A version may instead have just a 'table', or files to 'remove'." * bool(dataset.parent_id)
        raise InputError(f"The form needs one of 'file', 'upload' and 'source'.{alone} {HOW}")
    if fields.source:
        sources.check(store.settings, fields.source)
        dataset.source, dataset.name = fields.source, dataset.name or fields.source.rstrip("/").rpartition("/")[2]
    options = fields.for_model(dataset.task) if dataset.batch else fields
    dataset.options = options.model_dump(include=set(ReadOptions.model_fields), exclude_defaults=True)
    sent = {name: (upload.name, upload.received) for name, upload in files.items()}
    dataset.request = idempotency.fingerprint(fields.model_dump(), sent)
    datasets.add(store, dataset, parts, table, *others)
