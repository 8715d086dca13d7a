from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import APIRouter, BackgroundTasks, Body, Query, Response
from fastapi.openapi.models import Example
from fastapi.responses import StreamingResponse

from app.dependencies import PagingDep, QueueDep, StoreDep
from care_core.errors import InputError
from care_core.schemas.config import JobConfig, JobRequest
from care_core.schemas.encoders import EncoderSpec
from care_core.schemas.report import Report
from care_core.schemas.resources import Frequencies, JobInfo, Page, Status
from care_core.service import jobs, results
from care_core.service.models import Job
from care_core.service.settings import Settings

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


@router.post("", status_code=201)
def create_job(
    body: Annotated[JobRequest, Body(openapi_examples=EXAMPLES)],
    response: Response,
    store: StoreDep,
    queue: QueueDep,
    afterwards: BackgroundTasks,
) -> JobInfo:
    """Queues a job. Only `dataset_id` is required."""
    _check_model_folders(body, store.settings)
    job = jobs.create(store, body.dataset_id, body)
    afterwards.add_task(queue.dispatch)
    response.headers["Location"] = f"{router.prefix}/{job.id}"
    return job


def _check_model_folders(config: JobConfig, settings: Settings) -> None:
    for name in config.encoders:
        folder = EncoderSpec.parse(name).folder
        if folder and not (settings.model_dir and folder.resolve().is_relative_to(settings.model_dir)):
            raise InputError(
                f"The server loads models only from folders below CARE_MODEL_DIR, and {folder} is not one."
            )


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


@router.get("/{id}/frequencies")
def get_frequencies(id: str, store: StoreDep) -> Frequencies:
    """Class counts after each epoch or round so far, the given counts first."""
    return jobs.frequencies(store, id)


def _attachment(chunks: Iterator[bytes], name: str, media_type: str) -> StreamingResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "X-Content-Type-Options": "nosniff"}
    return StreamingResponse(chunks, headers=headers, media_type=media_type)


@router.get("/{id}/labels.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def download_labels(id: str, store: StoreDep) -> Response:
    """One row for each usable image."""
    return _attachment(results.labels(store, id), "labels.csv", "text/csv")


@router.get("/{id}/report.json", response_model=Report)
def download_report(id: str, store: StoreDep) -> Response:
    """Estimated noise, class counts, confused pairs, expert weights and advice."""
    return StreamingResponse(results.report(store, id), media_type="application/json")


@router.get(
    "/{id}/adapter.safetensors", response_class=Response, responses={200: {"content": {"application/octet-stream": {}}}}
)
def download_adapter(id: str, store: StoreDep) -> Response:
    """The adapter and classifier, trained on the corrected labels."""
    return _attachment(results.adapter(store, id), "adapter.safetensors", "application/octet-stream")


@router.post("/{id}/cancel")
def cancel_job(id: str, store: StoreDep) -> JobInfo:
    """Stops a queued or running job."""
    return jobs.cancel(store, id)


@router.delete("/{id}", status_code=204)
def delete_job(id: str, store: StoreDep) -> None:
    """Stops the job, and removes it with its results."""
    jobs.remove(store, id)
