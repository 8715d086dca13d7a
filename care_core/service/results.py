"""A finished job's files, made from the store. Each function checks the job at once, then streams."""

from collections.abc import Callable, Iterator, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from care_core.datasets import labels_csv
from care_core.errors import ConflictError
from care_core.schemas.report import Report
from care_core.service import datasets
from care_core.service.models import Dataset, Image, Job, Result
from care_core.service.store import Store, find

_ROWS_PER_PAGE = 5000


def _succeeded(session: Session, job_id: str) -> Job:
    job = find(session, Job, job_id)
    if job.status != "succeeded":
        raise ConflictError(f"The job has no results, because its status is {job.status}. {job.error or ''}".strip())
    return job


def labels(store: Store, job_id: str) -> Iterator[bytes]:
    with store.db.read() as session:
        dataset = find(session, Dataset, _succeeded(session, job_id).dataset_id)
    columns = Result.label, Result.suggested_label, Result.confidence, Result.action
    rows = (
        select(Image.file, Image.split, Image.label, *columns)
        .join(Result, (Result.job_id == job_id) & (Result.position == Image.position))
        .where(Image.dataset_id == dataset.id)
        .order_by(Image.position)
    )

    def page(start: int) -> Sequence[Sequence[object]]:
        with store.db.read() as session:
            found = session.execute(rows.where(Image.position.between(start, start + _ROWS_PER_PAGE - 1))).all()
        if not found:  # Breaking the download is better than a file that looks whole.
            raise ConflictError("The job was deleted during the download.")
        return found

    return labels_csv.write(map(page, range(0, dataset.images, _ROWS_PER_PAGE)))


def report(store: Store, job_id: str) -> Iterator[bytes]:
    with store.db.read() as session:
        job = _succeeded(session, job_id)
        whole = Report.model_validate(job.report)
        whole.skipped = datasets.skipped(session, job.dataset_id)
    return iter([whole.model_dump_json(indent=2).encode()])


def adapter(store: Store, job_id: str) -> Iterator[bytes]:
    with store.db.read() as session:
        return store.blobs.chunks(_succeeded(session, job_id).adapter_key)


FILES: dict[str, Callable[[Store, str], Iterator[bytes]]] = {
    "labels.csv": labels,
    "report.json": report,
    "adapter.safetensors": adapter,
}
