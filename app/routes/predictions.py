from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.dependencies import QUEUES_WORK, NewId, StoreDep
from app.downloads import documented, send
from app.receiving import FORM, receive_dataset
from care_core.schemas.predictions import PredictionInfo
from care_core.service.datasets import removal
from care_core.service.db.tables import Prediction
from care_core.service.models import predictions

router = APIRouter(prefix="/v1", tags=["predictions"])


@router.post("/jobs/{id}/predictions", status_code=201, openapi_extra=FORM, dependencies=QUEUES_WORK)
async def predict(id: str, request: Request, response: Response, store: StoreDep, new_id: NewId) -> PredictionInfo:
    """Has a worker label the form's images with the job's model, and check those that have a label."""
    await receive_dataset(request, store, *await run_in_threadpool(predictions.prepare, store, id, new_id))
    response.headers["Location"] = f"/v1/predictions/{new_id}"
    return await run_in_threadpool(predictions.describe, store, new_id)


@router.get("/predictions/{id}")
def get_prediction(id: str, store: StoreDep) -> PredictionInfo:
    """The status, the counts, and every skipped file with its reason."""
    return predictions.describe(store, id)


@router.get("/predictions/{id}/labels.csv", **documented("text/csv"))
def get_predicted_labels(id: str, request: Request, store: StoreDep) -> Response:
    """A row for each usable image, in the columns of a job's labels.csv."""
    return send(request, store, *predictions.labels(store, id))


@router.delete("/predictions/{id}", status_code=204)
def delete_prediction(id: str, store: StoreDep) -> None:
    """Stops the prediction, and removes it with its images and cached features."""
    removal.remove(store, Prediction, id)
