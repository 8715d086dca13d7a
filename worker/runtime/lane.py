"""One lane of a worker, as `care serve` and `care worker` start it."""

from celery.signals import setup_logging, worker_shutting_down
from kombu.transport.sqlalchemy import Transport as SqlTransport

from care_core.service import logs
from care_core.service.queue import routing
from care_core.service.queue.broker import TASK, Queue
from care_core.service.queue.processes import stop_in_order, when_parent_ends
from care_core.service.settings import Settings
from care_core.service.storage.store import Store
from worker.runtime.tasks import Tasks


def main(lane: str, device: str) -> None:
    store = Store(Settings.load())
    # By default it is a second. As a transport option, it would be passed on to SQLAlchemy, which refuses it.
    SqlTransport.polling_interval = 0.25
    queue, gpu = Queue(store), device == "gpu"
    tasks = Tasks(store, queue, lane, gpu)

    @queue.celery.task(name=TASK)  # type: ignore[untyped-decorator]
    def run(kind: str, work_id: str) -> None:
        tasks.run(kind, work_id)

    setup_logging.connect(lambda **_: None, weak=False)  # Otherwise Celery sets up logs of its own.
    worker_shutting_down.connect(lambda **_: tasks.stopping.set(), weak=False)
    when_parent_ends(stop_in_order)
    logs.configure(store.settings, lane=lane)
    tasks.start_chores()
    # One thread, with each attempt in a process of its own: prefork's children can use neither CUDA nor processes.
    options = ["--pool=threads", "--concurrency=1", "--without-gossip", "--without-mingle", "--without-heartbeat"]
    try:
        queue.celery.worker_main(["--quiet", "worker", *options, f"--queues={','.join(routing.lanes(gpu)[lane])}"])
    finally:
        tasks.leave()
