"""The one Celery task, and the housekeeping that runs beside it."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from care_core.errors import ModelError
from care_core.service import logs
from care_core.service.datasets import uploads
from care_core.service.db.tables import KINDS, new_id
from care_core.service.jobs import webhooks
from care_core.service.queue import routing, runner, work, workers
from care_core.service.queue.broker import Queue
from care_core.service.queue.gpus import has_gpu
from care_core.service.queue.launcher import Launcher
from care_core.service.queue.processes import stop_in_order
from care_core.service.storage.store import Store
from care_core.service.storage.trash import empty_trash

log = logging.getLogger(__name__)


class Tasks:
    def __init__(self, store: Store, queue: Queue, lane: str, gpu: bool) -> None:
        self.stopping = threading.Event()
        self._store, self._queue, self._lane, self._gpu = store, queue, lane, gpu
        self._launcher = Launcher(store.settings)
        self._queues, self._busy = routing.lanes(gpu)[lane], False
        self._id, self._reached_at, self._reached_since = new_id(), 0.0, 0.0

    def run(self, kind: str, work_id: str) -> None:
        self._busy, done = True, None
        with logs.survived(log, f"The {kind}'s attempt was cut short", **{f"{kind}_id": work_id}):
            done = runner.attempt(self._store, self._launcher, KINDS[kind], work_id, lambda: not self.stopping.is_set())
        if self._gpu and done and done.status == "failed" and kind != "dataset":
            self._end_without_gpu()
        self._busy = False
        if done and not self.stopping.is_set():
            # The jobs that waited for this dataset, a retry, and work that was overtaken because its message is lost.
            self._queue.dispatch(self._queues, older_than=done.created_at)

    def _end_without_gpu(self) -> None:
        """A GPU can be lost while the worker runs. The lane then ends, and takes no more work that would fail."""
        with suppress(ModelError):
            if has_gpu(self._store.settings):
                return
        self.stopping.set()
        stop_in_order()

    def start_chores(self) -> None:
        """Each has a thread, so that a slow queue or blob store holds up no other."""
        for chore in (
            (self._send, self._announce) if self._lane == "large" else (self._send, self._reap, self._sweep, self._call)
        ):
            threading.Thread(target=self._repeat, args=[chore], daemon=True).start()

    def leave(self) -> None:
        self.stopping.set()
        with logs.survived(log, "The worker could not sign off"):
            workers.leave(self._store, self._id)

    def _repeat(self, chore: Callable[[], None]) -> None:
        while not self.stopping.is_set():
            with logs.survived(log, "The housekeeping failed, and will try again"):
                chore()
            self.stopping.wait(work.beat_seconds(self._store.settings))

    def _send(self) -> None:
        """Only an idle lane sends old work again, so a backlog is not sent twice."""
        self._queue.dispatch(resend=() if self._busy else self._queues)

    def _announce(self) -> None:
        workers.announce(self._store, self._id, self._gpu)

    def _reap(self) -> None:
        """Nobody can renew a lease while the database is away or locked, or the machine sleeps. They get time to."""
        grace = self._store.settings.lease_seconds / 2

        def has_had_time() -> bool:
            now = time.time()
            if now - self._reached_at > grace:
                self._reached_since = now
            self._reached_at = now
            return now - self._reached_since > grace

        work.reap(self._store, has_had_time)

    def _call(self) -> None:
        webhooks.call_due(self._store)

    def _sweep(self) -> None:
        empty_trash(self._store)
        uploads.expire(self._store)
        self._queue.drop_consumed()
