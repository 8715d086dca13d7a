"""`care worker`, and the supervised worker of `care serve`."""

import argparse
import logging
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib.util import find_spec

from care_core.errors import CareError
from care_core.service import logs
from care_core.service.queue import routing
from care_core.service.queue.broker import Queue
from care_core.service.queue.launcher import may_have_gpu
from care_core.service.queue.processes import spawn
from care_core.service.settings import Settings
from care_core.service.storage.store import Store

STOP_SECONDS = 10

log = logging.getLogger(__name__)


def prepare(settings: Settings) -> None:
    logs.configure(settings)
    store = Store(settings)
    store.prepare()
    store.blobs.check()
    Queue(store).prepare()


@contextmanager
def supervised_worker(settings: Settings) -> Iterator[None]:
    """A process for each lane, so that small work never waits behind large."""
    if not find_spec("torch"):
        raise CareError("A worker needs torch, which this installation lacks. Here, run `care serve --no-worker`.")
    stopping, gpu = threading.Event(), _has_gpu(settings)
    threads = [
        threading.Thread(target=_keep_alive, args=(settings, stopping, lane, "gpu" if gpu else "cpu"), daemon=True)
        for lane in routing.lanes(gpu)
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join()


def _has_gpu(settings: Settings) -> bool:
    if settings.device != "auto" or not may_have_gpu(settings):
        return may_have_gpu(settings)
    ask = "from care_core.encoders.devices import choose; print(choose().device.type)"
    return subprocess.run([sys.executable, "-P", "-c", ask], capture_output=True).stdout.strip() in (b"cuda", b"mps")


def _keep_alive(settings: Settings, stopping: threading.Event, *arguments: str) -> None:
    # Celery prints its farewell there, past the log.
    start = partial(spawn, settings, "worker", *arguments, stdout=subprocess.DEVNULL)
    child = start()
    while not stopping.wait(1):
        if child.poll() is not None:
            log.warning("A worker's lane ended with code %s; starting another", child.returncode)
            child = start()
    try:
        child.communicate(timeout=STOP_SECONDS)  # Closes its stdin, at which it hands its work back and ends.
    except subprocess.TimeoutExpired:
        child.kill()


def run(_: argparse.Namespace) -> None:
    settings = Settings.load()
    prepare(settings)
    with suppress(KeyboardInterrupt), supervised_worker(settings):
        print("The worker is running. Press Ctrl-C to stop it.", flush=True)
        threading.Event().wait()
