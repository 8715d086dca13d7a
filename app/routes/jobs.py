from collections.abc import AsyncIterable
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Query, Response
from fastapi.openapi.models import Example
from fastapi.sse import EventSourceResponse

from app.dependencies import QUEUES_WORK, NewId, PagingDep, StoreDep
from app.events import changes
from care_core.schemas.config import JobOptions, JobRequest
from care_core.schemas.resources import Frequencies, JobInfo, Page, Status
from care_core.service.datasets import removal
from care_core.service.db.tables import Job
from care_core.service.jobs import jobs
from care_core.service.storage.store import Store

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

_OPTIONS: dict[str, dict[str, Any]] = {
    "The defaults": {},
    "The paper's method": {"method": "care", "rule": "rankwise", "epochs": 20, "seed": 1},
    "Only sure changes": {"min_confidence": 0.95},
    "Prompts for satellite images": {"templates": ["a satellite photo of {}.", "an aerial view of {}."]},
}
EXAMPLES = {
    title: Example(summary=title, value={"dataset_id": "paste the id of your dataset here", **options})
    for title, options in _OPTIONS.items()
}


def _create(store: Store, response: Response, dataset_id: str, config: JobOptions, job_id: str) -> JobInfo:
    jobs.check_model_folders(config, store.settings)
    response.headers["Location"] = f"{router.prefix}/{job_id}"
    return jobs.create(store, dataset_id, config, job_id)


@router.post("", status_code=201, dependencies=QUEUES_WORK)
def create_job(
    body: Annotated[JobRequest, Body(openapi_examples=EXAMPLES)], response: Response, store: StoreDep, new_id: NewId
) -> JobInfo:
    """Queues a job. Only `dataset_id` is required."""
    return _create(store, response, body.dataset_id, body, new_id)


@router.post("/{id}/again", status_code=201, dependencies=QUEUES_WORK)
def clean_again(
    id: str,
    response: Response,
    store: StoreDep,
    new_id: NewId,
    options: Annotated[
        dict[str, Any] | None, Body(description="The options to change. null brings a default back.", examples=[{}])
    ] = None,
) -> JobInfo:
    """Queues a job with this one's options. Like any job, it locks in people's decisions and learns from them."""
    return _create(store, response, *jobs.changed_options(store, id, options or {}), new_id)


@router.get("")
def list_jobs(
    paging: PagingDep, dataset_id: Annotated[str | None, Query(pattern=r"^\w+$")] = None, status: Status | None = None
) -> Page[JobInfo]:
    """Newest first."""
    filters = (Job.dataset_id, dataset_id), (Job.status, status)
    return paging.newest_first(Job, JobInfo, *(column == value for column, value in filters if value))


@router.get("/{id}")
def get_job(id: str, store: StoreDep) -> JobInfo:
    """The status, stage, progress, time left and error."""
    return jobs.describe(store, id)


@router.get("/{id}/options")
def get_options(id: str, store: StoreDep) -> dict[str, Any]:
    """The job's options that differ from the defaults."""
    return jobs.choices(store, id)


@router.get("/{id}/frequencies")
def get_frequencies(id: str, store: StoreDep) -> Frequencies:
    """Class counts after each epoch or round so far, the given counts first."""
    return jobs.frequencies(store, id)


@router.get("/{id}/events", response_class=EventSourceResponse)
async def watch_job(job: Annotated[JobInfo, Depends(get_job)], store: StoreDep) -> AsyncIterable[JobInfo]:
    """The state as server-sent events, until the job ends."""
    async for info in changes(job, partial(jobs.describe, store, job.id)):
        yield info


@router.post("/{id}/cancel")
def cancel_job(id: str, store: StoreDep) -> JobInfo:
    """Stops a queued or running job."""
    return jobs.cancel(store, id)


@router.delete("/{id}", status_code=204)
def delete_job(id: str, store: StoreDep) -> None:
    """Stops the job, and removes it with its results."""
    removal.remove(store, Job, id)
