"""The process that does one attempt: `python -m worker.pipeline KIND ID TOKEN`."""

import contextlib
import logging
import os
import sys
from importlib import import_module
from typing import Any

from care_core.datasets.images.pixel_limit import lift_pillows_limit
from care_core.errors import CareError, LeaseLostError
from care_core.service import failures, logs
from care_core.service.db.tables import KINDS, Job
from care_core.service.queue.processes import when_parent_ends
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
    from worker.stages import clean, embed, export, load

    with lease.write() as (_, job):
        tuned = job.tuned
    stages = [
        Stage("load", 0.01, load.run),
        Stage("embed", 0.05 if tuned else 0.93, embed.run),
        Stage("relabel", 0.93 if tuned else 0.05, clean.run),
        Stage("export", 0.01, export.run),
    ]
    reporter = Reporter(lease)
    reporter.run(stages, load.JobState(lease, reporter))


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


def main(kind: str, work_id: str, token: str) -> int:
    settings = Settings.load()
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


def attempt(*arguments: str) -> None:
    """Takes this process over, and ends it."""
    when_parent_ends(lambda: os._exit(1))
    os.nice(NICENESS)
    lift_pillows_limit()
    os._exit(main(*arguments))  # All is committed, and unloading torch takes a second.


if __name__ == "__main__":
    attempt(*sys.argv[1:])
