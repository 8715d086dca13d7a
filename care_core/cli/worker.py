"""`care worker`, and the supervised worker of `care serve`."""

import argparse
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from care_core.service.processes import spawn
from care_core.service.queue import Queue
from care_core.service.settings import Settings
from care_core.service.store import Store

STOP_SECONDS = 10


def prepare(settings: Settings) -> None:
    store = Store(settings)
    store.prepare()
    Queue(store).prepare()


@contextmanager
def supervised_worker(settings: Settings) -> Iterator[None]:
    stopping = threading.Event()
    thread = threading.Thread(target=_keep_alive, args=(settings, stopping), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _keep_alive(settings: Settings, stopping: threading.Event) -> None:
    child = spawn(settings, "worker.main")
    while not stopping.wait(1):
        if child.poll() is not None:
            print(f"care: the worker ended with code {child.returncode}; starting another", file=sys.stderr)
            child = spawn(settings, "worker.main")
    try:
        child.communicate(timeout=STOP_SECONDS)  # Closes its stdin, at which it hands its work back and ends.
    except subprocess.TimeoutExpired:
        child.kill()


def run(_: argparse.Namespace) -> None:
    settings = Settings.load()
    prepare(settings)
    print("The worker is running. Press Ctrl-C to stop it.", flush=True)
    with suppress(KeyboardInterrupt), supervised_worker(settings):
        threading.Event().wait()
