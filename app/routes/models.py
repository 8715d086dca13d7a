from fastapi import APIRouter, Request, Response

from app.dependencies import QUEUES_WORK, StoreDep
from app.downloads import documented, send
from care_core.schemas.predictions import ConversionInfo
from care_core.service import results
from care_core.service.models import conversions

router = APIRouter(prefix="/v1/jobs/{id}", tags=["results"])


@router.get("/model-card.md", **documented("text/markdown"))
def get_model_card(id: str, request: Request, store: StoreDep) -> Response:
    """What the job's model is, what it was trained on, how it scores, and its limits."""
    return send(request, store, id, results.model_card(store, id))


@router.post("/onnx", dependencies=QUEUES_WORK)
def start_onnx_export(id: str, store: StoreDep) -> ConversionInfo:
    """Has a worker export the model with its encoders. Asking again returns that export, or retries a failed one."""
    return conversions.start(store, id)


@router.get("/onnx")
def get_onnx_export(id: str, store: StoreDep) -> ConversionInfo:
    return conversions.describe(store, id)


@router.get("/model.onnx", **documented("application/octet-stream"))
def get_onnx_model(id: str, request: Request, store: StoreDep) -> Response:
    """The file, once the export has succeeded."""
    return send(request, store, id, conversions.model(store, id))
