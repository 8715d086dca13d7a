"""Kills and restarts the service's parts at seeded moments of uploads and jobs, and checks that nothing comes of it.

python -m benchmarks.performance.kills cluster   100 kills of the API, workers, Redis and PostgreSQL, with blobs on S3
python -m benchmarks.performance.kills embedded  30 kills of `care serve` and its processes
"""

import argparse
import json
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx2 as httpx
from safetensors.numpy import load
from sqlalchemy import exc, select, text

from benchmarks.harness.processes import until
from benchmarks.harness.samples import colour_files, timm_folder, zipped
from benchmarks.harness.servers import Deployment, cluster, cluster_settings, kill_all
from care_core.client import uploading
from care_core.schemas.resources import ACTIVE, RESULT_FILES
from care_core.service.db.tables import Dataset, Job

# Attempts are unlimited here, since the same job may well be killed three times. A test covers that limit.
SETTINGS = {"lease_seconds": 4, "max_attempts": 1000, "small_job_images": 100, "device": "cpu"}
MOMENTS = {"upload": 5, "ingest": 2, "load": 2, "embed": 4, "relabel": 5, "export": 2}  # With their weights.
MOMENT_SECONDS = 30  # A stage that is missed for so long gives way to any other.
STUCK_SECONDS = 300
PIECE = 2**12


class User:
    """Uploads a dataset, has it cleaned, compares all that is served with the first time, and deletes it."""

    def __init__(self, deployment, archive, options):
        self.accepted, self.uploading = Counter(), False
        self._archive, self._options, self._expected = archive, options, {}
        self._client = deployment.client()
        self._client._transport.http.event_hooks["request"].append(self._slow_down)
        self._http = httpx.Client(base_url=deployment.url, headers=deployment.headers, timeout=120)

    def once(self):
        dataset_id = self._client.upload(self._archive).id
        self.accepted["datasets"] += 1
        if self._options:
            self._clean(dataset_id)
        dataset = self._client.wait_for_dataset(dataset_id)
        self._compare("dataset", dataset.model_dump(include={"images", "classes", "skipped"}))
        self._client.delete_dataset(dataset_id)

    def until(self, stop):
        while not stop.is_set():
            self.once()

    def _clean(self, dataset_id):
        job_id = self._client.create_job(dataset_id, **self._options).id
        self.accepted["jobs"] += 1
        while (job := self._client.job(job_id)).status in ACTIVE:
            for name in RESULT_FILES:  # Whatever is served before its time must be right all the same.
                with suppress(httpx.TransportError):
                    answer = self._http.get(f"/v1/jobs/{job_id}/{name}")
                    assert answer.status_code in (200, 409, 503), answer.text
                    if answer.is_success:
                        self._compare(name, _lasting(name, answer.content))
            time.sleep(0.5)
        assert job.status == "succeeded", job
        with tempfile.TemporaryDirectory() as folder:
            for path in self._client.download(job_id, folder):
                self._compare(path.name, _lasting(path.name, path.read_bytes()))
        self._compare("frequencies", self._client.frequencies(job_id))

    def _compare(self, name, found):
        assert self._expected.setdefault(name, found) == found, f"{name} differs from the undisturbed run's"

    def _slow_down(self, request):
        seconds = 1 if self._options else 8
        user, body, pause = self, request.stream, seconds * PIECE / self._archive.stat().st_size

        class Slow(httpx.SyncByteStream):
            def __iter__(self):
                try:
                    for piece in body:
                        user.uploading = True
                        time.sleep(pause)
                        yield piece
                finally:
                    user.uploading = False

        if request.method == "PATCH":
            request.stream = Slow()


def _lasting(name, data):
    """A result file, without what may differ between two runs."""
    if name == "report.json":
        return {key: value for key, value in json.loads(data).items() if key not in ("seconds", "embedded")}
    return data if name == "labels.csv" else {key: value.tobytes() for key, value in load(data).items()}


def make_users(deployment, folder):
    """One's embedding is shared out, one's job resumes from checkpoints, and one only uploads."""
    tiny = {"encoders": [timm_folder(folder, "test_vit")]}
    tuned = {"method": "care", "experts": ["image", "base"], "tuning": "adaptformer", "epochs": 8}
    cases = [(100, tiny), (20, tiny | tuned), (40, None)]
    for seed, (per_class, options) in enumerate(cases):
        (archive := folder / f"{seed}.zip").write_bytes(zipped(colour_files(per_class, seed=seed)))
        yield User(deployment, archive, options)


def keep_a_ledger(store):
    """Has the database itself note each row that is made, and each time that one ends or is written after its end."""
    statements = ["CREATE TABLE ledger (kind text, id text, event text)"]
    ends = "NEW.status NOT IN ('queued', 'running') OR OLD.status NOT IN ('queued', 'running')"
    for table in ("datasets", "jobs"):
        for name, change, condition in (("made", "INSERT", "true"), ("ended", "UPDATE OF status, finished_at", ends)):
            note = f"INSERT INTO ledger VALUES ('{table}', NEW.id, '{name}');"
            action = f"BEGIN {note} END"
            if store.db.engine.name == "postgresql":
                body = f"$$ BEGIN {note} RETURN NULL; END $$"
                statements.append(f"CREATE FUNCTION {table}_{name}() RETURNS trigger LANGUAGE plpgsql AS {body}")
                action = f"EXECUTE FUNCTION {table}_{name}()"
            statements.append(
                f"CREATE TRIGGER {table}_{name} AFTER {change} ON {table} FOR EACH ROW WHEN ({condition}) {action}"
            )
    with store.db.write() as session:
        for statement in statements:
            session.execute(text(statement))


def check_ledger(store, accepted):
    with store.db.read() as session:
        notes = Counter(session.execute(text("SELECT kind, event, id FROM ledger")).all())
    assert set(notes.values()) == {1}, f"finished twice: {notes.most_common(3)}"
    events = Counter((kind, event) for kind, event, _ in notes)
    wanted = {(kind, event): count for kind, count in accepted.items() for event in ("made", "ended")}
    assert events == wanted, f"accepted {accepted}, but the database saw {events}"


def happening(store, users):
    stages = {"upload"} if any(user.uploading for user in users) else set()
    with suppress(exc.OperationalError), store.db.read() as session:
        for model, first in ((Dataset, "ingest"), (Job, "load")):
            stages |= {
                stage or first for stage in session.scalars(select(model.stage).where(model.status == "running"))
            }
    return stages


def victims(api, workers, stores):
    """For each kind of kill, a function from the random numbers to the processes."""

    def busy(rng):
        return rng.choice([worker for worker in workers if worker.attempts()] or workers)

    def attempt(rng):
        found = busy(rng).attempts()
        return [rng.choice(found)] if found else []

    def lanes(rng):
        return busy(rng).family()[0].children()

    kinds = {name: lambda _, server=server: server.family() for name, server in stores.items()}
    kinds |= {"API": lambda _: api.family()[:1], "worker": lambda rng: busy(rng).family()}
    return kinds | {"lanes": lanes, "job's process": attempt}


def disturb(deployment, users, running, kinds, servers, count, seed):
    made, during = Counter(), Counter()
    for number in range(count):
        rng = random.Random(f"{seed} {number}")
        kind, [moment] = rng.choice(list(kinds)), rng.choices(list(MOMENTS), list(MOMENTS.values()))
        started = time.monotonic()
        while True:
            for future in running:
                assert not future.done(), future.result()
            assert all(server.process.poll() is None for server in servers), "a process ended of itself"
            stages, waited = happening(deployment.store, users), time.monotonic() - started
            assert waited < STUCK_SECONDS, "nothing is being done"
            if (moment in stages or (stages and waited > MOMENT_SECONDS)) and (processes := kinds[kind](rng)):
                break
            time.sleep(0.05)
        kill_all(processes)
        made[kind] += 1
        during.update(stages)
        print(f"{number + 1}: {kind}, during {', '.join(sorted(stages))}", file=sys.stderr, flush=True)
        time.sleep(rng.choice([0, 0, 0.5, 1, 1.5 * SETTINGS["lease_seconds"]]))
        for server in servers:
            if server.process.pid == processes[0].pid:
                server.process.wait()
                server.start()
                server.wait()
        time.sleep(rng.uniform(0, 2))
    return made, during


def measure(folder, clustered, count, seed):
    uploading.PART_BYTES, uploading.CHUNK = 32 * PIECE, PIECE  # So that small archives take several requests.
    settings, stores, stop = SETTINGS | {"model_dir": folder}, {}, threading.Event()
    with ExitStack() as stack:
        pool = ThreadPoolExecutor()
        if clustered:
            postgresql, redis, s3 = stack.enter_context(cluster(folder))
            settings |= cluster_settings(postgresql, redis, s3)
            stores = {"PostgreSQL": postgresql, "Redis": redis}
        deployment = stack.enter_context(Deployment(folder, **settings))
        stack.callback(stop.set)
        keep_a_ledger(deployment.store)
        api = deployment.serve(*["--no-worker"] * clustered)
        workers = [deployment.worker(), deployment.worker()] if clustered else [api]
        users = list(make_users(deployment, folder))
        deployment.wait()
        list(pool.map(User.once, users, timeout=STUCK_SECONDS))  # The undisturbed run.

        running, servers = [pool.submit(user.until, stop) for user in users], [*stores.values(), *deployment.servers]
        made, during = disturb(deployment, users, running, victims(api, workers, stores), servers, count, seed)
        stop.set()
        for future in running:
            future.result(STUCK_SECONDS)
        check_ledger(deployment.store, accepted := sum((user.accepted for user in users), Counter()))
        with suppress(AssertionError):
            until(lambda: not deployment.stored(), 30)
        assert not deployment.stored(), f"deleting everything left {deployment.stored()}"
    return {"kills": made, "during": during, "accepted": accepted}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("setup", choices=["cluster", "embedded"])
    parser.add_argument("--kills", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="A new folder in which to leave the logs.")
    args = parser.parse_args()
    clustered = args.setup == "cluster"
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(args.keep or scratch).resolve()).mkdir(exist_ok=True)
        figures = measure(folder, clustered, args.kills or (100 if clustered else 30), args.seed)
    print(json.dumps(figures, indent=2))
    print("No job was lost, stuck or finished twice, and all that was served equals the undisturbed run's.")


if __name__ == "__main__":
    main()
