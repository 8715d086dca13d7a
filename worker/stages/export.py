"""Stores the results. They and the status `succeeded` are one transaction, so no partial result is ever served."""

from care_core.schemas.config import TABLES
from care_core.service import work
from care_core.service.database import insert_all
from care_core.service.models import Job, Result
from worker.stages.load import JobState


def run(state: JobState) -> None:
    lease, cleaned = state.lease, state.cleaned
    assert cleaned.model is not None
    with lease.store.blobs.create(Job(id=lease.id, token=lease.token).adapter_key) as adapter:
        adapter.write(cleaned.model.serialise(state.classes))

    names = [*state.classes, None]  # So that -1 is no label.
    columns = cleaned.labels.tolist(), cleaned.suggested.tolist(), cleaned.confidence.tolist(), cleaned.actions
    rows = (
        {"label": names[label], "suggested_label": names[suggested], "confidence": confidence, "action": action}
        for label, suggested, confidence, action in zip(*columns, strict=True)
    )
    with lease.write() as (session, job):
        insert_all(session, Result, rows, job_id=job.id)
        job.report = cleaned.report.model_dump(mode="json") | {
            "options": state.config.model_dump(exclude=TABLES) | {"encoders": list(state.features)},
            "device": str(state.compute),
            "seconds": state.reporter.seconds,
        }
        work.finish(job, "succeeded")
