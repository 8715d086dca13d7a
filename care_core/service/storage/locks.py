"""Locks between the processes of one machine. The system lifts them when a process ends, however it ends."""

from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock


def locked(path: Path, wait: bool = True) -> AbstractContextManager[object]:
    """Without `wait`, a lock that is held raises `TimeoutError`."""
    return FileLock(path, blocking=wait)
