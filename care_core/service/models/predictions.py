"""A job's model applied to a new batch of images. The batch is a dataset that is never listed."""

from care_core.errors import ConflictError
from care_core.schemas.predictions import PredictionInfo
from care_core.schemas.resources import WorkInfo
from care_core.service import idempotency
from care_core.service.datasets import datasets
from care_core.service.db.tables import Conversion, Dataset, Prediction
from care_core.service.jobs import jobs
from care_core.service.storage.downloads import Download
from care_core.service.storage.store import Store, find

FILE = "labels.csv"


def prepare(store: Store, job_id: str, prediction_id: str) -> tuple[Dataset, Prediction]:
    """The rows to add once the batch has arrived. A job with no model is refused before that."""
    with store.db.read() as session:
        task = session.get_one(Dataset, jobs.with_model(session, job_id).dataset_id).task
    batch = Dataset(id=idempotency.fingerprint("batch", prediction_id), batch=True, task=task)
    return batch, Prediction(id=prediction_id, job_id=job_id, dataset_id=batch.id)


def describe(store: Store, prediction_id: str) -> PredictionInfo:
    with store.db.read() as session:
        prediction = find(session, Prediction, prediction_id)
        return PredictionInfo(
            **dict(WorkInfo.model_validate(prediction)),
            **prediction.summary or {},
            job_id=prediction.job_id,
            skipped=datasets.skipped(session, prediction.dataset_id),
            unmatched=datasets.unmatched(session, prediction.dataset_id),
        )


def labels(store: Store, prediction_id: str) -> tuple[str, Download]:
    """The job's id, and the file."""
    with store.db.read() as session:
        prediction = find(session, Prediction, prediction_id)
    return prediction.job_id, result_of(store, prediction, FILE, "text/csv")


def result_of(store: Store, row: Prediction | Conversion, name: str, media_type: str) -> Download:
    if row.status != "succeeded":
        raise ConflictError(
            f"The {row.kind} has no {name}, because its status is {row.status}. {row.error or ''}".strip()
        )
    return Download.of_blob(store, row.blob_key(row.id, row.token, name), name, media_type)
