import contextlib
import time
from datetime import timedelta

import pytest

from care_core.service.datasets import datasets
from care_core.service.db.tables import Dataset, now
from care_core.service.queue import runner, work


class Lingering:
    """A launcher whose child records how the work ended, and exits only after some more ticks."""

    def __init__(self, status, ticks, lease_left=60):
        self.status, self.ticks, self.lease_left = status, ticks, lease_left

    @contextlib.contextmanager
    def running(self, lease):
        with lease.store.db.write() as session:
            row = session.get(lease.model, lease.id)
            work.finish(row, self.status)
            row.lease_ends = now() + timedelta(seconds=self.lease_left)
        yield self.wait

    def wait(self, timeout):
        self.ticks -= 1
        if self.ticks:
            time.sleep(0.001)
            return None
        return 0


@pytest.mark.parametrize(
    ("status", "lease_left", "killed"),
    [("succeeded", 60, False), ("failed", 60, False), ("succeeded", -1, True), ("cancelled", 60, True)],
)
def test_a_process_may_clear_up_after_its_result_until_its_lease_ends(store, monkeypatch, status, lease_left, killed):
    monkeypatch.setattr(work, "beat_seconds", lambda _: 0)
    child = Lingering(status, 5, lease_left)
    row = runner.attempt(store, child, Dataset, datasets.create(store, Dataset(name="a")).id, lambda: True)
    assert (row.status, child.ticks > 0) == (status, killed)
