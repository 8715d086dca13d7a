"""Starts the process of each attempt. Those that need torch are forked from one that has imported it already."""

import contextlib
import os
import select
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from typing import Protocol

from care_core.service.db.tables import Dataset, Work
from care_core.service.queue.processes import spawn
from care_core.service.queue.work import Lease
from care_core.service.settings import Settings

PIPELINE, FORKER = "worker.pipeline", "worker.forker"


class Child(Protocol):
    def wait(self, timeout: float) -> int:
        """The exit code. Raises `subprocess.TimeoutExpired` while there is none."""


def may_have_gpu(settings: Settings) -> bool:
    """A first look, since asking torch takes seconds."""
    if settings.device != "auto":
        return settings.device != "cpu"
    return sys.platform == "darwin" or shutil.which("nvidia-smi") is not None


class Launcher:
    """For one attempt at a time."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._idle = settings, True
        self._forks = sys.platform == "linux" and not may_have_gpu(settings)  # GPU drivers do not survive a fork.
        self._forker: subprocess.Popen[bytes] | None = None

    def warm_up(self) -> None:
        if self._forker and self._forker.poll() is not None:
            self.close()
        if self._forks and not self._forker:
            self._forker = spawn(self._settings, FORKER, stdout=subprocess.PIPE)

    @contextlib.contextmanager
    def running(self, lease: Lease[Work]) -> Iterator[Child]:
        """The attempt's process, which is killed on leaving."""
        arguments = lease.model.kind, lease.id, lease.token
        if not self._forks or lease.model is Dataset:  # Reading a dataset needs no torch, nor its memory.
            with spawn(self._settings, PIPELINE, *arguments) as child:
                try:
                    yield child
                finally:
                    child.kill()
            return
        self.warm_up()
        assert self._forker and self._forker.stdin
        self._idle = False
        try:
            with contextlib.suppress(BrokenPipeError):  # It has just died, which `wait` will tell.
                os.write(self._forker.stdin.fileno(), f"{' '.join(arguments)}\n".encode())
            yield self
        finally:
            if not self._idle:
                self.close()

    def wait(self, timeout: float) -> int:
        assert self._forker and self._forker.stdout
        if not select.select([self._forker.stdout], [], [], timeout)[0]:
            raise subprocess.TimeoutExpired(FORKER, timeout)
        answer = self._forker.stdout.readline()
        self._idle = bool(answer)
        return int(answer) if answer else self._forker.wait()

    def close(self) -> None:
        """Kills the forker, with any attempt that it has started."""
        if forker := self._forker:
            with forker, contextlib.suppress(ProcessLookupError):
                os.killpg(forker.pid, signal.SIGKILL)
        self._forker = None
