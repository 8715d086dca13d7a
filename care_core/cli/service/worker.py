"""`care worker`, and the supervised worker of `care serve`."""

import argparse
import logging
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec

from care_core.errors import CareError, ModelError
from care_core.service import logs
from care_core.service.queue import routing
from care_core.service.queue.broker import Queue
from care_core.service.queue.gpus import has_gpu
from care_core.service.queue.processes import spawn
from care_core.service.settings import Settings
from care_core.service.storage.store import Store

STOP_SECONDS, RETRY_SECONDS = 10, 30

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
    stopping, gpu = threading.Event(), has_gpu(settings)
    threads = [
        threading.Thread(target=_keep_alive, args=(settings, stopping, lane, gpu), daemon=True)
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


def _start(settings: Settings, lane: str, gpu: bool) -> subprocess.Popen[bytes]:
    own = settings if gpu else settings.model_copy(update={"device": "cpu"})  # So that no job tries a bad GPU again.
    # Celery prints its farewell there, past the log.
    return spawn(own, "worker", lane, "gpu" if gpu else "cpu", stdout=subprocess.DEVNULL)


def _keep_alive(settings: Settings, stopping: threading.Event, lane: str, gpu: bool) -> None:
    child = _start(settings, lane, gpu)
    while not stopping.wait(1):
        if child.poll() is not None:
            log.warning("A worker's lane ended with code %s; starting another", child.returncode)
            try:
                child = _start(settings, lane, has_gpu(settings))
            except ModelError as error:
                log.error("%s", error)
                stopping.wait(RETRY_SECONDS)
    try:
        child.communicate(timeout=STOP_SECONDS)  # Closes its stdin, at which it hands its work back and ends.
    except subprocess.TimeoutExpired:
        child.kill()


def run(_: argparse.Namespace) -> None:
    settings = Settings.load()
    prepare(settings)
    with suppress(KeyboardInterrupt), supervised_worker(settings):
        print("The worker is running. Press Ctrl-C to stop it.", flush=True)
        while True:
            time.sleep(60)  # On Windows, Ctrl-C does not end a wait on an event.
