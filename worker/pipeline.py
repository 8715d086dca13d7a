"""The process that does one attempt: `python -m worker.pipeline KIND ID TOKEN`."""

import contextlib
import errno
import logging
import os
import sys
from typing import Any

from sqlalchemy.exc import OperationalError

from care_core.errors import CareError, LeaseLostError
from care_core.service.models import KINDS, Dataset, Job
from care_core.service.processes import when_parent_ends
from care_core.service.settings import Settings
from care_core.service.store import Store
from care_core.service.work import Lease
from worker.progress import Reporter, Stage

log = logging.getLogger(__name__)


def read_dataset(lease: Lease[Dataset]) -> None:
    from worker.stages import ingest

    reporter = Reporter(lease)
    reporter.run([Stage("ingest", 1, ingest.run, paces=True)], (lease, reporter))


def run_job(lease: Lease[Job]) -> None:
    from worker.stages import embed, export, load, relabel  # These import torch, which reading a dataset does without.

    with lease.write() as (_, job):
        tuned = job.config["tuning"] == "adaptformer"
    stages = [
        Stage("load", 0.01, load.run),
        Stage("embed", 0.05 if tuned else 0.93, embed.run, paces=not tuned),
        Stage("relabel", 0.93 if tuned else 0.05, relabel.run, paces=tuned),
        Stage("export", 0.01, export.run),
    ]
    reporter = Reporter(lease)
    reporter.run(stages, load.JobState(lease, reporter))


def run(lease: Lease[Any]) -> None:
    try:
        (read_dataset if lease.model is Dataset else run_job)(lease)
    except (LeaseLostError, OperationalError):
        raise  # Not the work's fault: it is unwanted, or will be tried again.
    except CareError as error:
        lease.fail(str(error))
    except Exception as error:
        log.exception("The %s %s failed", lease.model.kind, lease.id)
        full = isinstance(error, OSError) and error.errno == errno.ENOSPC
        lease.fail("The worker's disk is full." if full else f"The worker failed: {type(error).__name__}: {error}")


if __name__ == "__main__":
    when_parent_ends(lambda: os._exit(1))
    kind, work_id, token = sys.argv[1:]
    with contextlib.suppress(LeaseLostError):
        run(Lease(Store(Settings.load()), KINDS[kind], work_id, token))
    os._exit(0)  # All is committed, and unloading torch takes a second.
