import pytest

from care_core.service.datasets import datasets
from care_core.service.db.tables import Dataset
from care_core.service.queue import work
from worker.runtime import progress
from worker.runtime.progress import Reporter, Stage


@pytest.mark.parametrize(("embedding_steps", "halfway"), [(100, 0.965), (0, 0.42)])
def test_the_time_left_follows_the_stage_that_takes_the_time(store, monkeypatch, embedding_steps, halfway):
    dataset_id, clock, seen = datasets.create(store, Dataset(name="a")).id, [0], []
    reporter = Reporter(work.claim(store, Dataset, dataset_id))
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))

    def steps(count):
        for step in range(count):
            clock[0] += 1
            reporter((step + 1) / count)
            seen.append(datasets.state(store, dataset_id))

    stages = [Stage("embed", 0.94, lambda _: steps(embedding_steps)), Stage("relabel", 0.05, lambda _: steps(200))]
    reporter.run([*stages, Stage("export", 0.01, lambda _: None)], None)
    assert [info.progress for info in seen] == sorted(info.progress for info in seen)
    assert seen[-101].progress == pytest.approx(halfway, abs=0.01)
    assert seen[-101].eta_seconds == pytest.approx(140, abs=1)  # 100 s of this stage, and the next one's share.
