"""The form that brings a dataset, further images for one, or a batch to predict."""

from typing import Any

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from app.form import HOW, Form
from care_core.errors import InputError
from care_core.schemas.reading import Name, ReadOptions
from care_core.service import idempotency
from care_core.service.datasets import datasets, sources
from care_core.service.db.tables import Dataset, Work
from care_core.service.storage.store import Store

FILES = {"file": "A zip, a tar or a Parquet file.", "table": "A label table, if the archive does not hold it."}


class Fields(ReadOptions):
    upload: Name | None = Field(None, description="In place of `file`: the id of a finished upload at /v1/uploads.")
    source: Name | None = Field(None, description="In place of `file`: a server folder or an s3:// prefix.")


def _form_schema() -> dict[str, Any]:
    files = {name: {"type": "string", "format": "binary", "description": text} for name, text in FILES.items()}
    fields = {
        name: {**field.get("anyOf", [field])[0], "description": field["description"]}
        for name, field in Fields.model_json_schema()["properties"].items()
    }
    for field in fields.values():  # Otherwise the OpenAPI page fills in, and sends, made-up values.
        field |= {"default": [] if field["type"] == "array" else ""}
    return {"type": "object", "properties": files | fields}


# For a route's `openapi_extra`.
FORM = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _form_schema()}}}}


async def receive_dataset(request: Request, store: Store, dataset: Dataset, *others: Work) -> None:
    """Stores the form as `dataset`, in one transaction with the other work. A repeated request stores nothing."""
    form = Form(store, FILES, Fields.model_fields)
    try:
        await form.receive(request)
        await run_in_threadpool(_add, store, form, dataset, *others)
    finally:
        await run_in_threadpool(form.discard)


def _add(store: Store, form: Form, dataset: Dataset, *others: Work) -> None:
    fields, files = _fields(form), {name: file.upload for name, file in form.files.items()}
    if sum(map(bool, (files.get("file"), fields.upload, fields.source))) != 1:
        raise InputError(f"The form needs one of 'file', 'upload' and 'source'. {HOW}")
    if fields.source:
        sources.check(store.settings, fields.source)
        dataset.source, dataset.name = fields.source, fields.source.rstrip("/").rpartition("/")[2]
    dataset.options = fields.model_dump(include=set(ReadOptions.model_fields), exclude_defaults=True)
    sent = {name: (upload.name, upload.received) for name, upload in files.items()}
    dataset.request = idempotency.fingerprint(fields.model_dump(), sent)
    ids = {name: upload.id for name, upload in files.items()}
    datasets.add(store, dataset, ids.get("file", fields.upload), ids.get("table"), *others)


def _fields(form: Form) -> Fields:
    try:
        texts = {name: [value.decode() for value in values if value] for name, values in form.fields.items()}
    except UnicodeDecodeError:
        raise InputError("The form's fields must be UTF-8 text.") from None
    return Fields.checked(
        **{
            name: values if name == "class_names" or values[1:] else values[0]
            for name, values in texts.items()
            if values
        }
    )
