from collections.abc import AsyncIterable
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse
from pydantic import Field

from app.dependencies import QUEUES_WORK, NewId, PagingDep, StoreDep
from app.events import changes
from app.form import documented_form, received
from app.receiving import FORM, VERSION_FORM, receive_dataset
from care_core.errors import InputError
from care_core.schemas.config import JobOptions
from care_core.schemas.options import Options
from care_core.schemas.reading import Name, ReadAgain
from care_core.schemas.resources import DatasetInfo, DatasetSummary, FileInfo, MergedClass, Page
from care_core.service.datasets import attachments, datasets, demo, images, removal
from care_core.service.db.tables import Dataset
from care_core.service.jobs import jobs
from care_core.service.storage.store import Store

router = APIRouter(prefix="/v1", tags=["datasets"])


SUPPLIED = {"file": "A .npz or a table with a vector for each image."}


class FileFields(Options):
    upload: Name | None = Field(None, description="In place of `file`: the id of a finished upload at /v1/uploads.")


def _state(id: str, store: StoreDep) -> DatasetSummary:
    return datasets.state(store, id)


Found = Annotated[DatasetSummary, Depends(_state)]


async def _created(store: Store, response: Response, dataset_id: str) -> DatasetInfo:
    response.headers["Location"] = f"/v1/datasets/{dataset_id}"
    return await run_in_threadpool(datasets.describe, store, dataset_id)


@router.post("/datasets", status_code=201, openapi_extra=FORM, dependencies=QUEUES_WORK)
async def upload_dataset(request: Request, response: Response, store: StoreDep, new_id: NewId) -> DatasetInfo:
    """Stores the dataset, which a worker then reads. A job may be posted for it at once."""
    await receive_dataset(request, store, Dataset(id=new_id))
    return await _created(store, response, new_id)


@router.post("/datasets/{id}/versions", status_code=201, openapi_extra=VERSION_FORM, dependencies=QUEUES_WORK)
async def add_version(
    parent: Found, request: Request, response: Response, store: StoreDep, new_id: NewId
) -> DatasetInfo:
    """Makes the dataset's next version. Its decisions and settings carry over, and images are matched by content."""
    await receive_dataset(request, store, Dataset(id=new_id, parent_id=parent.id, name=parent.name))
    return await _created(store, response, new_id)


@router.post("/demo", status_code=201, dependencies=QUEUES_WORK)
async def make_demo(response: Response, store: StoreDep, new_id: NewId) -> DatasetInfo:
    """Makes a dataset of handwritten digits, with a long tail and wrong labels added."""
    await run_in_threadpool(demo.create, store, new_id)
    return await _created(store, response, new_id)


@router.get("/datasets")
def list_datasets(paging: PagingDep) -> Page[DatasetSummary]:
    """Newest first."""
    return paging.newest_first(Dataset, DatasetSummary, ~Dataset.batch)


@router.get("/datasets/{id}")
def get_dataset(id: str, store: StoreDep) -> DatasetInfo:
    """The status, layout, classes with their counts, and every skipped file and unmatched row with its reason."""
    return datasets.describe(store, id)


@router.get("/datasets/{id}/events", response_class=EventSourceResponse)
async def watch_dataset(dataset: Found, store: StoreDep) -> AsyncIterable[DatasetSummary]:
    """The state as server-sent events, until the dataset has been read."""
    async for info in changes(dataset, partial(datasets.state, store, dataset.id)):
        yield info


@router.post("/datasets/{id}/read", dependencies=QUEUES_WORK)
def read_again(dataset: Found, store: StoreDep, options: ReadAgain, new_id: NewId) -> DatasetInfo:
    """Reads a dataset again, with other options or a table. Unless it had failed, that makes its next version."""
    return datasets.read_again(store, dataset.id, options, new_id)


@router.post("/datasets/{id}/preview")
def preview_classes(dataset: Found, store: StoreDep, options: JobOptions) -> list[MergedClass]:
    """The classes that a job with these options would have. A class name that would fail the job is refused."""
    return jobs.preview(store, dataset.id, options)


@router.post("/datasets/{id}/files", status_code=201, openapi_extra=documented_form(SUPPLIED, FileFields))
async def add_file(dataset: Found, request: Request, store: StoreDep) -> FileInfo:
    """Keeps your own embeddings or predictions. A job takes the `id` as `embeddings_file` or `predictions_file`."""
    async with received(request, store, SUPPLIED, FileFields) as (files, fields):
        if len(ids := [*(file.id for file in files.values()), *filter(None, [fields.upload])]) != 1:
            raise InputError("The form needs one 'file', or an 'upload'.")
        return await run_in_threadpool(attachments.attach, store, dataset.id, ids[0])


@router.delete("/datasets/{id}/files/{file}", status_code=204)
def delete_file(dataset: Found, file: str, store: StoreDep) -> None:
    """Removes a file of embeddings or predictions. The results of jobs that used it stay."""
    attachments.detach(store, dataset.id, file)


@router.get(
    "/datasets/{id}/images/{position}", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}}
)
def get_image(
    id: str,
    position: Annotated[int, Path(ge=0, lt=2**31)],
    store: StoreDep,
    size: Annotated[int, Query(ge=32, le=2048, description="The most pixels on a side.")] = 256,
    whole: Annotated[bool, Query(description="For a box, its whole image in place of its crop.")] = False,
) -> Response:
    """An image or a box as the encoders saw it, as a JPEG."""
    headers = {"Cache-Control": "private, max-age=3600", "Vary": "Cookie, Authorization"}
    return Response(images.thumbnails(store, id, [position], size, whole)[0], headers=headers, media_type="image/jpeg")


@router.delete("/datasets/{id}", status_code=204)
def delete_dataset(dataset: Found, store: StoreDep) -> None:
    """Removes the dataset with its images, cached features, decisions, jobs and results."""
    removal.remove(store, Dataset, dataset.id)
