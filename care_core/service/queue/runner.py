"""One attempt at a dataset or job: claim it, run its pipeline in a child process, and keep the lease alive.

A process of its own can be stopped at once, gives its memory back, and can use CUDA whatever its parent did.
"""

import contextlib
import logging
import signal
import sys
import time
from collections.abc import Callable
from functools import partial

from sqlalchemy import exc

from care_core.errors import LeaseLostError
from care_core.service.db.tables import Work
from care_core.service.queue import work
from care_core.service.queue.launcher import Launcher
from care_core.service.storage.store import Store
from care_core.service.storage.trash import empty_trash

TICK_SECONDS = 0.1
OUTAGE_CODE = 75  # The pipeline could not reach or write to the store, which is not the work's fault.

log = logging.getLogger(__name__)


def attempt(
    store: Store, launcher: Launcher, model: type[Work], work_id: str, carry_on: Callable[[], bool]
) -> Work | None:
    """Returns the work afterwards, unless it was not ready, is taken or is gone. `carry_on` is asked at every tick."""
    if not carry_on() or not (lease := work.claim(store, model, work_id)):
        return None
    about, started = {f"{model.kind}_id": work_id}, time.monotonic()
    log.info("The %s started", model.kind, extra=about)
    with contextlib.suppress(LeaseLostError):
        code = _supervise(launcher, lease, carry_on)
        if code == OUTAGE_CODE:
            time.sleep(work.beat_seconds(store.settings))
        # A pipeline that reached an end has given up its lease, so these do something only if it did not.
        end = lease.release if code in (None, OUTAGE_CODE) else partial(lease.retry, _cause(code))
        while not _reaches_store(end) and carry_on():
            time.sleep(1)
    if not (row := lease.tidy()):
        empty_trash(store, early=True)
    outcome = {"status": row.status if row else "deleted", "seconds": round(time.monotonic() - started, 1)}
    log.info("The %s ended", model.kind, extra=about | outcome | {"error": row and row.error})
    return row


def _reaches_store(write: Callable[[], None]) -> bool:
    try:
        write()
    except exc.OperationalError, exc.TimeoutError:
        return False
    return True


def _supervise(launcher: Launcher, lease: work.Lease[Work], carry_on: Callable[[], bool]) -> int | None:
    """The child's exit code, or None if it was stopped."""
    interval = work.beat_seconds(lease.store.settings)
    renewed = time.monotonic()
    with launcher.running(lease) as exit_code:
        while carry_on():
            if (code := exit_code(TICK_SECONDS)) is not None:
                return code
            if time.monotonic() - renewed > interval:
                _reaches_store(lease.renew)
                renewed = time.monotonic()
    return None


def _cause(code: int | None) -> str:
    if sys.platform != "win32" and code == -signal.SIGKILL:
        return "its process was killed, which most often means that the machine ran out of memory"
    return f"its process ended with code {code}; the worker's log has the details"
