"""What `care doctor` and the readiness route check. Each says what it found, or raises the cause and the fix."""

import logging
import shutil
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select

from care_core.errors import CareError, some
from care_core.parallel import ordered_map
from care_core.service.accounts.keys import in_use, listed
from care_core.service.db.tables import Job, Pack, Upload, new_id
from care_core.service.queue import workers
from care_core.service.queue.broker import Queue
from care_core.service.storage.store import Store

Probe = Callable[[Store], str]

LEAST_FREE_BYTES = 2**30
FRESH_SECONDS = 2

log = logging.getLogger(__name__)


class Diagnosis(NamedTuple):
    name: str
    passed: bool
    text: str


def database(store: Store) -> str:
    for db in {store.db, store.feature_db}:
        db.check()
    return str(store.db.engine.url)


def queue(store: Store) -> str:
    (broker := Queue(store)).prepare()
    return str(broker.celery.connection_for_write().as_uri())


def blobs(store: Store) -> str:
    """Only reads: on a full disk the API must stay in service, so that people can delete."""
    store.blobs.check()
    return store.settings.blob_url


def writing(store: Store) -> str:
    key, data = f"checks/{new_id()}", b"CARE"
    for place in (store.blobs, store.checkpoints):
        with place.create(key) as stream:
            stream.write(data)
        found = place.read(key, 0, len(data))
        place.remove(key)
        if found != data:
            raise CareError("A blob did not come back as it was written. Use another store for CARE_BLOB_URL.")
    return "a blob was written, read and removed"


def whole(store: Store) -> str:
    """Also notices a machine whose CARE_BLOB_URL is not the others', and a backup that was restored in part."""

    def named() -> set[str]:
        with store.db.read() as session:
            adapters = (job.adapter_key for job in session.scalars(select(Job).where(Job.status == "succeeded")))
            parts = (part for upload in session.scalars(select(Upload.parts)) for part in upload)
            return {*adapters, *parts, *session.scalars(select(Pack.key))}

    keys = list(named())
    absent = {key for key, found in zip(keys, ordered_map(store.blobs.exists, keys), strict=True) if not found}
    if lost := absent & named():  # Not those that were deleted meanwhile.
        raise CareError(
            f"The database names blobs that are not there: {some(lost, 3)}. Give every process the same "
            "CARE_BLOB_URL, or restore the blobs from a backup."
        )
    return f"all {len(keys):,} blobs that the database names are there"


def space(store: Store) -> str:
    folders = [Path(place) for place in (store.settings.data_dir, store.settings.blob_url) if Path(place).is_dir()]
    free, folder = min(((shutil.disk_usage(folder).free, folder) for folder in folders), default=(None, None))
    if free is not None and free < LEAST_FREE_BYTES:
        raise CareError(f"{folder} has {free / 1e6:,.0f} MB free. Delete datasets, or give it a larger disk.")
    return "nothing is stored on this machine" if free is None else f"{free / 1e9:,.0f} GB free in {folder}"


def any_worker(store: Store, host: str | None = None) -> str:
    with store.db.read() as session:
        alive = [worker for worker in workers.alive(session, store.settings) if host in (None, worker.host)]
    if not alive:
        raise CareError("No worker is alive. Start `care serve`, or `care worker` with the API's CARE_ settings.")
    return f"{len(alive)} alive, {sum(worker.gpu for worker in alive)} with a GPU"


def own_worker(store: Store) -> str:
    return any_worker(store, socket.gethostname())


def keys(store: Store) -> str:
    if not (count := len(listed(store))) and (store.settings.require_keys or in_use(store)):
        raise CareError("Every request needs a key, and there is none. Make one with: care keys create NAME")
    return str(count or "none, so only this machine can use the service")


def folders(store: Store) -> str:
    places = [str(place) for place in (*store.settings.source_roots, store.settings.model_dir) if place]
    if absent := [place for place in places if "://" not in place and not Path(place).is_dir()]:
        raise CareError(f"There is no folder at {some(absent)}. Mount it, or mend CARE_SOURCE_ROOTS or CARE_MODEL_DIR.")
    return f"{len(places)} listed for sources and models"


READY: dict[str, Probe] = {"database": database, "queue": queue, "blobs": blobs}
# For each further check, those that must have passed first.
FURTHER: dict[str, tuple[Probe, set[str]]] = {
    "writing": (writing, {"blobs"}),
    "contents": (whole, {"database", "blobs"}),
    "workers": (any_worker, {"database"}),
    "keys": (keys, {"database"}),
    "space": (space, set()),
    "folders": (folders, set()),
}


def run(store: Store, checks: Mapping[str, Probe]) -> Iterator[Diagnosis]:
    for name, check in checks.items():
        try:
            yield Diagnosis(name, True, check(store))
        except Exception as error:
            yield Diagnosis(name, False, str(error))


class Readiness:
    """The route needs no key, so its callers share one recent answer."""

    def __init__(self, store: Store) -> None:
        self._store, self._turn, self._until = store, threading.Lock(), 0.0
        self._failing = list(READY)

    def failing(self) -> list[str]:
        if time.monotonic() > self._until and self._turn.acquire(timeout=1):
            try:
                if time.monotonic() > self._until:
                    self._look()
            finally:
                self._turn.release()
        return self._failing

    def _look(self) -> None:
        failed = [diagnosis for diagnosis in run(self._store, READY) if not diagnosis.passed]
        for diagnosis in failed:
            log.warning("Not ready: %s", diagnosis.text, extra={"check": diagnosis.name})
        self._failing, self._until = [diagnosis.name for diagnosis in failed], time.monotonic() + FRESH_SECONDS
