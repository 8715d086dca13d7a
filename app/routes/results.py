from typing import Annotated

from fastapi import APIRouter, Path, Request, Response

from app.dependencies import StoreDep
from app.downloads import documented, send
from care_core.schemas.formats import FORMATS, ExportName
from care_core.schemas.report import Report
from care_core.service import results

router = APIRouter(prefix="/v1/jobs", tags=["results"])

DESCRIBED = [[one.name, one.title, one.about] for one in FORMATS if one.export]  # For the page.


@router.get("/{id}/labels.csv", **documented("text/csv"))
def download_labels(id: str, request: Request, store: StoreDep) -> Response:
    """One row for each usable image."""
    return send(request, store, id, results.labels(store, id))


@router.get("/{id}/report.json", response_model=Report)
def download_report(id: str, request: Request, store: StoreDep) -> Response:
    """Estimated noise, class counts, confused pairs, expert weights, the audit and advice."""
    return send(request, store, id, results.report(store, id))


@router.get("/{id}/report.html", **documented("text/html"))
def download_report_page(id: str, request: Request, store: StoreDep) -> Response:
    """The report in pictures, as one file that needs nothing else."""
    return send(request, store, id, results.report_page(store, id))


@router.get("/{id}/adapter.safetensors", **documented("application/octet-stream"))
def download_adapter(id: str, request: Request, store: StoreDep) -> Response:
    """The adapter and classifier, trained on the corrected labels."""
    return send(request, store, id, results.adapter(store, id))


@router.get("/{id}/exports/{name}", **documented("*/*"))
def download_export(
    id: str,
    name: Annotated[ExportName, Path(json_schema_extra={"x-formats": DESCRIBED})],
    request: Request,
    store: StoreDep,
    changed_only: bool = False,
) -> Response:
    """The corrected dataset in another format."""
    return send(request, store, id, results.export(store, id, name, changed_only))
