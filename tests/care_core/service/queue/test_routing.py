"""Which queue gets what. The GPU workers here are only rows."""

from datetime import timedelta

import pytest
from sqlalchemy import select, update

from care_core.schemas.config import JobOptions
from care_core.service.datasets import datasets
from care_core.service.db.tables import Assist, Conversion, Dataset, Job, Prediction, Worker, now
from care_core.service.jobs import jobs
from care_core.service.queue import routing, shards, work, workers
from care_core.service.queue.broker import Queue
from worker.runtime.tasks import Tasks

LONG_AGO = now() - timedelta(hours=1)


def post(store, images, **options):
    dataset = datasets.create(store, Dataset(name="a", status="succeeded", images=images))
    return jobs.create(store, dataset.id, JobOptions(**options)).id


def backdate(store, *columns):
    with store.db.write() as session:
        for column in columns:
            session.execute(update(column.class_).values({column: LONG_AGO}))


@pytest.mark.parametrize(
    ("images", "tuning", "gpu", "queue"),
    [
        (2000, "head", True, routing.SMALL),
        (2001, "head", True, routing.GPU),
        (10, "adaptformer", True, routing.GPU),
        (2001, "head", False, routing.LARGE),
        (10, "adaptformer", False, routing.LARGE),
    ],
)
def test_heavy_jobs_go_to_a_gpu_where_there_is_one(store, images, tuning, gpu, queue):
    workers.announce(store, "cpu", False)
    workers.announce(store, "other", gpu)
    job_id = post(store, images, tuning=tuning)
    assert work.take_unsent(store) == [(queue, "job", job_id)]


GIANTS = [f"timm:vit_giant_patch14_dinov2.lvd142m@{1000 - step}" for step in range(8)]


@pytest.mark.parametrize(
    ("images", "options", "queue"),
    [
        (1000, {"encoders": GIANTS, "epochs": 1000}, routing.LARGE),
        (10, {"encoders": GIANTS}, routing.LARGE),
        (500, {"encoders": ["open_clip:ViT-L-14-336/openai"]}, routing.LARGE),
        (500, {"encoders": ["timm:vit_base_patch14_dinov2.lvd142m"]}, routing.LARGE),
        (500, {"encoders": ["open_clip:ViT-B-32/openai@1024"]}, routing.LARGE),
        (1000, {"epochs": 1000}, routing.LARGE),
        (1000, {"epochs": 200, "batch_size": 1}, routing.LARGE),
        (2000, {"preset": "best"}, routing.LARGE),
        (1000, {"preset": "best"}, routing.SMALL),
        (4000, {"preset": "fast"}, routing.SMALL),
        (100, {"encoders": ["timm:resnet50"], "epochs": 1000}, routing.SMALL),
    ],
)
def test_the_lane_follows_the_work(store, images, options, queue):
    job_id = post(store, images, **options)
    assert work.take_unsent(store) == [(queue, "job", job_id)]


@pytest.mark.parametrize(("encoders", "queue"), [([], routing.SMALL), (GIANTS, routing.LARGE)])
def test_a_models_predictions_and_export_follow_its_encoders(store, encoders, queue):
    job_id = post(store, 100, encoders=encoders)
    with store.db.write() as session:
        (job := session.get(Job, job_id)).status = "succeeded"
        session.add_all([Prediction(job_id=job_id, dataset_id=job.dataset_id), Conversion(job_id=job_id)])
    assert [message[0] for message in work.take_unsent(store)] == [queue, queue]


def test_only_a_gpu_workers_large_lane_takes_gpu_work():
    takers = [(gpu, lane) for gpu in (False, True) for lane, own in routing.lanes(gpu).items() if routing.GPU in own]
    assert takers == [(True, "large")]


def test_gpu_work_moves_to_the_others_once_no_gpu_worker_is_left(store):
    workers.announce(store, "gpu", True)
    job_id, cpu_lane = post(store, 5000), routing.lanes(False)["large"]
    work.take_unsent(store)
    backdate(store, Job.sent_at)
    assert work.take_unsent(store, cpu_lane) == []
    backdate(store, Worker.seen_at)
    assert work.take_unsent(store, cpu_lane) == [(routing.LARGE, "job", job_id)]


@pytest.mark.parametrize(
    ("compute", "queues"), [("cpu float32", [routing.LARGE] * 2), ("cuda bfloat16", [routing.GPU])]
)
def test_each_other_worker_with_the_same_device_is_called_once(store, compute, queues):
    for number, gpu in enumerate([False] * 3 + [True] * 2):
        workers.announce(store, str(number), gpu)
    lease = work.claim(store, Job, post(store, 5000))
    for _ in range(2):
        shards.call_for_help(lease, compute)
    assert [queue for queue, *_ in work.take_unsent(store)] == queues
    assert not shards.still_helping(lease)
    with store.db.read() as session:
        assert session.scalars(select(Assist)).all() == []


def test_a_lane_that_is_never_idle_still_sends_overtaken_work_again(store):
    lost, taken, _ = (post(store, 10) for _ in range(3))
    work.take_unsent(store)
    backdate(store, Job.sent_at)
    work.claim(store, Job, taken)
    created = jobs.describe(store, taken).created_at
    assert work.take_unsent(store, [routing.SMALL], created) == [(routing.SMALL, "job", lost)]


def test_the_reaper_first_gives_workers_time_to_renew(store, monkeypatch):
    work.claim(store, Job, job_id := post(store, 10))
    backdate(store, Job.lease_ends)
    tasks, statuses = Tasks(store, Queue(store), "small", False), []
    for second in (1000, 1010, 2000, 2010, 2020):  # The database is away after the second round.
        monkeypatch.setattr("worker.runtime.tasks.time", type("Clock", (), {"time": lambda second=second: second}))
        tasks._reap()
        statuses.append(jobs.describe(store, job_id).status)
    assert statuses == ["running"] * 4 + ["queued"]
