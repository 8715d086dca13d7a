"""Exports a job's model to ONNX."""

from care_core.models.to_onnx import to_onnx
from care_core.service.accounts import quotas
from care_core.service.db.tables import Conversion
from care_core.service.models import conversions
from care_core.service.queue import work
from worker.runtime.progress import Reporter
from worker.stored_model import stored_weights


def run(lease: work.Lease[Conversion], reporter: Reporter) -> None:
    store = lease.store
    with lease.write() as (_, conversion):
        job_id = conversion.job_id
    data = to_onnx(stored_weights(store, job_id))
    reporter(0.9)
    with store.blobs.create(Conversion.blob_key(lease.id, lease.token, conversions.FILE)) as stream:
        stream.write(data)
    with lease.write() as (session, conversion):
        quotas.check_storage(session, store.settings, len(data))
        work.finish(conversion, "succeeded")
