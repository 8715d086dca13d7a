"""One attempt at a dataset or job: claim it, run its pipeline in a child process, and keep the lease alive.

A process of its own can be stopped at once, gives its memory back, and can use CUDA whatever its parent did.
"""

import contextlib
import subprocess
import time
from collections.abc import Callable

from care_core.errors import LeaseLostError
from care_core.schemas.resources import ACTIVE
from care_core.service import work
from care_core.service.models import Work
from care_core.service.processes import spawn
from care_core.service.store import Store

PIPELINE = "worker.pipeline"
TICK_SECONDS = 0.1


def attempt(store: Store, model: type[Work], work_id: str, carry_on: Callable[[], bool]) -> None:
    """Does nothing where the work is not ready or is taken. `carry_on` is asked at every tick."""
    if not carry_on() or not (lease := work.claim(store, model, work_id)):
        return
    with contextlib.suppress(LeaseLostError):
        code = _supervise(lease, carry_on)
        if code is None:
            lease.release()
        else:  # A pipeline that reached an end has given up its lease, so this happens only after a crash.
            lease.retry(_cause(code))
    with store.db.read() as session:
        row = session.get(model, work_id)
    if row is None or row.status not in ACTIVE:
        store.checkpoints.remove(work_id)
    if row is None:
        store.blobs.remove(model.blob_key(work_id))
    elif (row.status, row.token) != ("succeeded", lease.token):
        store.blobs.remove(model.blob_key(work_id, lease.token))


def _supervise(lease: work.Lease[Work], carry_on: Callable[[], bool]) -> int | None:
    """The child's exit code, or None if it was stopped."""
    interval = min(1, lease.store.settings.lease_seconds / 4)
    renewed = time.monotonic()
    with spawn(lease.store.settings, PIPELINE, lease.model.kind, lease.id, lease.token) as child:
        try:
            while carry_on():
                with contextlib.suppress(subprocess.TimeoutExpired):
                    return child.wait(TICK_SECONDS)
                if time.monotonic() - renewed > interval:
                    lease.renew()
                    renewed = time.monotonic()
            return None
        finally:
            child.kill()


def _cause(code: int) -> str:
    if code == -9:
        return "its process was killed, which most often means that the machine ran out of memory"
    return f"its process ended with code {code}; the worker's log has the details"
