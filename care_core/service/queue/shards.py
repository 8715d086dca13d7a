"""Sharing out a job's embedding. The job's own worker and any assisting workers take the next images in turn.

What they make goes into the feature cache, and the job then embeds whatever is still missing. So an assistant that
dies costs time and nothing else.
"""

from sqlalchemy import delete, func, select, update

from care_core.service.db.tables import Assist, Job
from care_core.service.queue import workers
from care_core.service.queue.work import Lease
from care_core.service.storage.store import Store


def take(store: Store, job_id: str, token: str, count: int, total: int) -> range:
    """The next positions to embed: none once all are taken, or the job's attempt is over."""
    with store.db.write() as session:
        end = session.scalar(
            update(Job)
            .where(Job.id == job_id, Job.token == token, Job.status == "running", Job.shared_out < total)
            .values(shared_out=Job.shared_out + count)
            .returning(Job.shared_out)
        )
    return range(0) if end is None else range(end - count, min(end, total))


def call_for_help(lease: Lease[Job], compute: str) -> None:
    """Makes an assist for each other worker with the same kind of device."""
    gpu = not compute.startswith("cpu")
    with lease.write() as (session, job):
        others = sum(worker.gpu == gpu for worker in workers.alive(session, lease.store.settings)) - 1
        called = session.scalar(select(func.count()).where(Assist.job_id == job.id)) or 0
        session.add_all(Assist(job_id=job.id, job_token=lease.token, compute=compute) for _ in range(others - called))


def still_helping(lease: Lease[Job]) -> bool:
    """Drops the assists that are not running, and tells whether any is."""
    with lease.write() as (session, job):
        session.execute(delete(Assist).where(Assist.job_id == job.id, Assist.status != "running"))
        return session.scalar(select(Assist.id).where(Assist.job_id == job.id)) is not None
