"""The one Celery task, and the reaper that runs beside it."""

import logging
import threading

from care_core.service import runner, work
from care_core.service.models import KINDS
from care_core.service.queue import Queue
from care_core.service.store import Store

log = logging.getLogger(__name__)


class Tasks:
    def __init__(self, store: Store, queue: Queue) -> None:
        self.stopping = threading.Event()
        self._store, self._queue = store, queue
        self._busy = False

    def run(self, kind: str, work_id: str) -> None:
        self._busy = True
        try:
            runner.attempt(self._store, KINDS[kind], work_id, lambda: not self.stopping.is_set())
        finally:
            self._busy = False
        if not self.stopping.is_set():
            self._queue.dispatch()  # The jobs that waited for this dataset, or a retry.

    def reap(self) -> None:
        """Runs until the worker stops. Only an idle worker sends old work again, so a backlog is not sent twice."""
        while not self.stopping.is_set():
            try:
                work.reap(self._store)
                self._queue.dispatch(resend=not self._busy)
            except Exception:
                log.exception("The reaper failed, and will try again")
            self.stopping.wait(min(2, self._store.settings.lease_seconds / 2))
