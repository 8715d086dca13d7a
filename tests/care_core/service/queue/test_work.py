from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from care_core.errors import InputError, LeaseLostError
from care_core.schemas.config import JobOptions
from care_core.service.datasets import datasets, removal
from care_core.service.db.tables import Base, Dataset, Job, now
from care_core.service.jobs import jobs
from care_core.service.queue import routing, work
from care_core.service.settings import Settings


@pytest.fixture
def job_id(store):
    return jobs.create(store, datasets.create(store, Dataset(name="a", status="succeeded")).id, JobOptions()).id


def expire(store, job_id, column="lease_ends"):
    with store.db.write() as session:
        setattr(session.get(Job, job_id), column, now() - timedelta(hours=1))


def test_migrations_make_the_models_tables(store):
    store.prepare()  # A second time does nothing.
    with store.db.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_one_of_many_claims_wins(store, job_id):
    with ThreadPoolExecutor(8) as pool:
        assert sum(map(bool, pool.map(lambda _: work.claim(store, Job, job_id), range(8)))) == 1


def test_a_job_waits_for_its_dataset(store):
    dataset = datasets.create(store, Dataset(name="a"))
    job = jobs.create(store, dataset.id, JobOptions())
    assert work.take_unsent(store) == [(routing.BRIEF, "dataset", dataset.id)]
    assert work.claim(store, Job, job.id) is None
    with work.claim(store, Dataset, dataset.id).write() as (_, row):
        work.finish(row, "succeeded")
    assert work.take_unsent(store) == [(routing.SMALL, "job", job.id)]


def test_a_lost_message_is_sent_again(store, job_id):
    assert work.take_unsent(store, routing.QUEUES) == [(routing.SMALL, "job", job_id)]
    assert work.take_unsent(store, routing.QUEUES) == []
    expire(store, job_id, "sent_at")
    assert work.take_unsent(store) == []
    assert work.take_unsent(store, routing.QUEUES) == [(routing.SMALL, "job", job_id)]


def test_a_reaped_worker_can_no_longer_write(store, job_id):
    stale = work.claim(store, Job, job_id)
    work.reap(store)
    stale.renew()
    expire(store, job_id)
    work.reap(store)
    fresh = work.claim(store, Job, job_id)
    with pytest.raises(LeaseLostError):
        stale.fail("too late")
    fresh.renew()
    assert jobs.describe(store, job_id).status == "running"


def test_the_third_death_fails_the_job_but_orderly_stops_do_not_count(store, job_id):
    for _ in range(5):
        work.claim(store, Job, job_id).release()
    for _ in range(3):
        assert work.claim(store, Job, job_id)
        expire(store, job_id)
        work.reap(store)
    job = jobs.describe(store, job_id)
    assert (job.status, job.error) == (
        "failed",
        "The job was tried 3 times. The last time, its worker stopped answering.",
    )


@pytest.mark.parametrize("end", [jobs.cancel, lambda store, job_id: removal.remove(store, Job, job_id)])
def test_cancelling_or_deleting_ends_the_lease(store, job_id, end):
    lease = work.claim(store, Job, job_id)
    end(store, job_id)
    with pytest.raises(LeaseLostError):
        lease.renew()


def test_settings_reach_a_child_unchanged(monkeypatch):
    settings = Settings(allowed_hosts=["a", "b"], max_files=7, lease_seconds=0.5)
    for name, value in settings.environment().items():
        monkeypatch.setenv(name, value)
    assert Settings.load() == settings


def test_a_bad_setting_is_named(monkeypatch):
    monkeypatch.setenv("CARE_DEVICE", "abacus")
    with pytest.raises(InputError, match=r"^CARE_DEVICE: Input should be 'auto'"):
        Settings.load()
