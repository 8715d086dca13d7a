"""The application, as a factory for uvicorn."""

import mimetypes
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from app import problems
from app.metrics import Metrics
from app.middleware.access import Access
from app.middleware.body_limit import BodyLimit
from app.middleware.guard import SameSiteOnly
from app.middleware.observing import Observed
from app.routes import datasets, health, jobs, models, page, predictions, results, review, session, uploads
from care_core.datasets.images.pixel_limit import lift_pillows_limit
from care_core.service.health import Readiness
from care_core.service.queue.broker import Queue
from care_core.service.settings import Settings
from care_core.service.storage.store import Store

DESCRIPTION = """
Cleans the labels of image datasets.

1. `POST /v1/datasets` with a zip, a tar or a Parquet file.
2. `POST /v1/jobs` with the dataset's `id`.
3. Poll `GET /v1/jobs/{id}` until its `status` is `succeeded`.
4. Download `labels.csv`, `report.json` and `adapter.safetensors`.
"""


def create_app(settings: Settings | None = None) -> FastAPI:
    settings = settings or Settings.load()
    lift_pillows_limit()
    for suffix, kind in ((".js", "text/javascript"), (".css", "text/css")):
        mimetypes.add_type(kind, suffix)  # Windows' registry may say text/plain, which browsers refuse to run.
    app: FastAPI = FastAPIOffline(
        title="CARE",
        version=version("care-labels"),
        description=DESCRIPTION,
        redoc_url=None,
        responses=problems.DOCUMENTED,
    )
    app.state.store = Store(settings)
    app.state.queue = Queue(app.state.store)
    app.state.metrics = Metrics(app.state.store)
    app.state.readiness = Readiness(app.state.store)
    app.add_middleware(BodyLimit, settings=settings)
    app.add_middleware(Access, store=app.state.store)
    app.add_middleware(SameSiteOnly, settings=settings)
    app.add_middleware(Observed, metrics=app.state.metrics)
    app.add_middleware(uploads.Tus)
    problems.install(app)
    for routes in (datasets, uploads, jobs, results, review, predictions, models, session, page, health):
        app.include_router(routes.router)
    return app
