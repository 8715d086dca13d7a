"""A job's model as ONNX. It holds the encoders and is large, so a worker makes it only on request."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from care_core.errors import NotFoundError
from care_core.schemas.predictions import ConversionInfo
from care_core.service.accounts import quotas
from care_core.service.db.tables import Conversion, Job, new_id
from care_core.service.jobs import jobs
from care_core.service.models.predictions import result_of
from care_core.service.queue import work
from care_core.service.storage.downloads import Download
from care_core.service.storage.store import Store, find

FILE = "model.onnx"


def start(store: Store, job_id: str) -> ConversionInfo:
    """A job has one export. Asking again returns it, and retries one that failed."""
    with store.db.write() as session:
        find(session, Job, job_id, lock=True)
        conversion = _of_job(session, job_id)
        if conversion is None:
            conversion = Conversion(id=new_id(), job_id=job_id)
            quotas.admit(session, store.settings, conversion)
        elif conversion.status == "failed":
            quotas.admit(session, store.settings, conversion)
            conversion.attempts = 0
            work.requeue(conversion)
    return ConversionInfo.model_validate(conversion)


def describe(store: Store, job_id: str) -> ConversionInfo:
    with store.db.read() as session:
        return ConversionInfo.model_validate(_started(session, job_id))


def model(store: Store, job_id: str) -> Download:
    with store.db.read() as session:
        return result_of(store, _started(session, job_id), FILE, "application/octet-stream")


def _of_job(session: Session, job_id: str) -> Conversion | None:
    return session.scalar(select(Conversion).where(Conversion.job_id == jobs.with_model(session, job_id).id))


def _started(session: Session, job_id: str) -> Conversion:
    if conversion := _of_job(session, job_id):
        return conversion
    raise NotFoundError(f"This job has no ONNX export. Start one with POST /v1/jobs/{job_id}/onnx.")
