"""One attempt at a piece of work, as a list of stages, in a process of its own."""

import contextlib
import logging
import multiprocessing
import os
import sys
import threading
from importlib import import_module
from typing import Any

from care_core.datasets.images.pixel_limit import lift_pillows_limit
from care_core.errors import CareError, LeaseLostError
from care_core.service import failures, logs
from care_core.service.db.tables import KINDS, Job
from care_core.service.queue.runner import OUTAGE_CODE
from care_core.service.queue.work import Lease
from care_core.service.settings import Settings
from care_core.service.storage.store import Store
from worker.runtime.progress import Reporter, Stage

# For each kind of work but a job, its one stage. They are imported on use: reading a dataset does without torch.
SINGLE_STAGES = {"dataset": "ingest", "assist": "assist", "prediction": "predict", "conversion": "convert"}
NICENESS = 10  # So that an API on the same machine stays quick.

log = logging.getLogger("worker.pipeline")


def run_single_stage(lease: Lease[Any]) -> None:
    name, reporter = SINGLE_STAGES[lease.model.kind], Reporter(lease)
    stage = import_module(f"worker.stages.{name}")
    reporter.run([Stage(name, 1, lambda _: stage.run(lease, reporter))], None)


def run_job(lease: Lease[Job]) -> None:
    from worker import jobs

    jobs.run(lease)


def run(lease: Lease[Any]) -> None:
    try:
        (run_job if lease.model is Job else run_single_stage)(lease)
    except LeaseLostError:
        raise
    except Exception as error:
        if failures.is_outage(error):
            raise  # Not the work's fault, so it will be tried again.
        if isinstance(error, CareError):
            lease.fail(str(error))
            return
        logs.failure(log, f"The {lease.model.kind} failed", error)
        if failures.disk_is_full(error):
            lease.tidy()  # Room to record the failure.
            lease.fail(failures.FULL.format("worker"))
        else:
            lease.fail(f"The worker failed: {type(error).__name__}: {error}")


def main(settings: Settings, kind: str, work_id: str, token: str) -> int:
    logs.configure(settings, **{f"{kind}_id": work_id})
    store = Store(settings)
    try:
        with store.db.read() as session:
            row = session.get(KINDS[kind], work_id)
        with contextlib.suppress(LeaseLostError):
            run(Lease(store.owned_by(row.owner if row else ""), KINDS[kind], work_id, token))
    except Exception as error:
        logs.failure(log, "The attempt was cut short", error)
        return OUTAGE_CODE if failures.is_outage(error) or failures.disk_is_full(error) else 1
    return 0


def attempt(settings: Settings, *arguments: str) -> None:
    """Takes this process over, and ends it."""
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if sys.platform != "win32":
        os.nice(NICENESS)
    lift_pillows_limit()
    os._exit(main(settings, *arguments))  # All is committed, and unloading torch takes a second.


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
