"""Starts the process of each attempt. Those that need torch are forked from one that has imported it already."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from multiprocessing.process import BaseProcess
from pkgutil import resolve_name
from typing import Any

from care_core.service.db.tables import Dataset, Work
from care_core.service.queue.gpus import may_have_gpu
from care_core.service.queue.work import Lease
from care_core.service.settings import Settings

PRELOAD, ATTEMPT = "worker.preload", "worker.pipeline:attempt"

Wait = Callable[[float], int | None]  # Waits up to so many seconds for the exit code.


class Launcher:
    """For one attempt at a time."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._forks = sys.platform == "linux" and not may_have_gpu(settings)  # GPU drivers do not survive a fork.
        self._starter = ThreadPoolExecutor(1)  # A first fork waits for the imports, and the lease must be kept alive.
        os.environ["PYTHONSAFEPATH"] = "1"  # The current folder may hold a user's own worker.py.
        if self._forks:
            multiprocessing.set_forkserver_preload([PRELOAD])

    def warm_up(self) -> None:
        if self._forks:
            resolve_name("multiprocessing.forkserver:ensure_running")()  # Windows cannot import it.

    @contextmanager
    def running(self, lease: Lease[Work]) -> Iterator[Wait]:
        """The attempt's process is killed on leaving."""
        forks = self._forks and lease.model is not Dataset  # Reading a dataset needs no torch, nor its memory.
        context: Any = multiprocessing.get_context("forkserver" if forks else "spawn")
        process: BaseProcess = context.Process(
            target=_attempt, args=(self._settings, lease.model.kind, lease.id, lease.token)
        )
        started = self._starter.submit(process.start)

        def exit_code(seconds: float) -> int | None:
            if not wait([started], seconds).done:
                return None
            if started.exception():  # The fork server was killed while it imported.
                return 1
            process.join(seconds)
            return process.exitcode

        def kill(_: object) -> None:
            if process.pid:
                process.kill()
                process.join()

        try:
            yield exit_code
        finally:
            started.add_done_callback(kill)


def _attempt(settings: Settings, *arguments: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which stops its children in order.
    resolve_name(ATTEMPT)(settings, *arguments)
