"""The Celery worker, as `care serve` and `care worker` start it."""

import os
import signal
import threading

from celery.signals import worker_shutting_down

from care_core.service.processes import when_parent_ends
from care_core.service.queue import TASK, Queue
from care_core.service.settings import Settings
from care_core.service.store import Store
from worker.tasks import Tasks


def main() -> None:
    store = Store(Settings.load())
    queue = Queue(store)
    tasks = Tasks(store, queue)

    @queue.celery.task(name=TASK)  # type: ignore[untyped-decorator]
    def run(kind: str, work_id: str) -> None:
        tasks.run(kind, work_id)

    worker_shutting_down.connect(lambda **_: tasks.stopping.set(), weak=False)
    when_parent_ends(lambda: os.kill(os.getpid(), signal.SIGTERM))
    threading.Thread(target=tasks.reap, daemon=True).start()
    # One thread, with each attempt in a process of its own: prefork's children can use neither CUDA nor processes.
    options = ["--pool=threads", "--concurrency=1", "--loglevel=WARNING", "--without-gossip", "--without-mingle"]
    queue.celery.worker_main(["--quiet", "worker", *options, "--without-heartbeat"])


if __name__ == "__main__":
    main()
