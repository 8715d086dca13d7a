"""Real PostgreSQL, Redis, S3 and CARE processes on loopback, which can be killed and started again."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2 as httpx
import psutil
import psycopg
from sqlalchemy import func, select

from benchmarks.harness.processes import CARE, free_port, until
from care_core.client import Client
from care_core.service.accounts import keys
from care_core.service.db.tables import Base
from care_core.service.queue import workers
from care_core.service.settings import Settings
from care_core.service.storage.store import Store

HOST = "127.0.0.1"
FOLDERS = [*Path("/usr/lib/postgresql").glob("*/bin"), Path(__file__).parents[2] / ".tools/bin"]


def installed(name, folders=FOLDERS):
    if path := shutil.which(name) or shutil.which(name, path=os.pathsep.join(map(str, folders))):
        return path
    raise SystemExit(f"{name} is not installed. See docs/development.md.")


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, timeout=30).is_success
    return False


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def ended(processes):
    def gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(gone, processes))


def kill_all(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    until(lambda: ended(processes))


class Server:
    def __init__(self, folder, command, ready=lambda: True, **options):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.ready = folder, ready
        self.command, self._options = list(map(str, command)), options
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with (self.folder / "log").open("a") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=log, stderr=log, **self._options)

    def wait(self):
        until(lambda: self.process.poll() is not None or self.ready())
        assert self.process.poll() is None, self.log
        return self

    def said(self, words):
        """Since it was last started."""
        return words.encode() in (self.folder / "log").read_bytes()[self._log_start :]

    def family(self):
        """The process, then its descendants."""
        with suppress(psutil.NoSuchProcess):
            if self.process.poll() is None:
                return [main := psutil.Process(self.process.pid), *main.children(recursive=True)]
        return []

    def attempts(self):
        """The processes in which work is being done."""
        found = []
        for process in self.family():
            with suppress(psutil.Error, AttributeError):
                own, parents = (" ".join(one.cmdline()) for one in (process, process.parent()))
                if "multiprocessing.spawn" in own or ("multiprocessing.forkserver" in own and own == parents):
                    found.append(process)
        return found

    def kill(self):
        """As a power cut would."""
        kill_all(self.family())
        self.process.wait()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(30)

    @property
    def log(self):
        return (self.folder / "log").read_text()


class Redis(Server):
    def __init__(self, folder, find=installed):
        self.port = port = free_port()
        super().__init__(folder, [find("redis-server"), "--bind", HOST, "--port", port, "--save", ""], self._listens)
        self._databases = iter(range(16))

    def _listens(self):
        return listens(self.port)

    def new_url(self):
        return f"redis://{HOST}:{self.port}/{next(self._databases)}"


class PostgreSQL(Server):
    def __init__(self, find=installed):
        self.programs, self.port = Path(find("initdb", FOLDERS)).resolve().parent, free_port()
        folder, options = Path(tempfile.mkdtemp()), {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            options["user"] = "postgres"
            shutil.chown(folder, "postgres")
        create = [self.programs / "initdb", "-D", "db", "-U", "care", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(create, check=True, capture_output=True, cwd=folder, **options)
        serve = [self.programs / "postgres", "-D", "db", "-h", HOST, "-p", self.port, "-k", folder]
        ping = [self.programs / "pg_isready", "-q", "-h", HOST, "-p", str(self.port), "-U", "care", "-d", "postgres"]
        super().__init__(folder, serve, lambda: subprocess.run(ping).returncode == 0, **options)

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGQUIT)  # Unlike a kill, this frees its shared memory.
        self.process.wait()
        shutil.rmtree(self.folder)

    def new_url(self):
        server, name = f"postgresql://care@{HOST}:{self.port}", f"care_{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


class S3(Server):
    """SeaweedFS. Its `environment` keeps boto away from a developer's own account, and from every other host."""

    BUCKET = "care"

    def __init__(self, folder, find=installed):
        ports = {
            f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        }
        self._ports = ports.values()
        self.endpoint = f"http://{HOST}:{ports['s3.port']}"
        self.environment = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ENDPOINT_URL_S3": self.endpoint,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": uuid.uuid4().hex,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        flags = ports | {
            "dir": ".",
            "ip": HOST,
            "ip.bind": HOST,
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 4096,
            "volume.max": 32,
            "s3.port.iceberg": 0,
            "s3.localSocket": "s3.sock",
            "filer.localSocket": "filer.sock",
        }
        command = [find("weed", FOLDERS), "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]
        super().__init__(folder, command, self._takes_a_blob, env=self.environment)

    def __exit__(self, *_):
        self.kill()
        for port in self._ports:
            for path in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):  # No flag moves these.
                path.unlink()

    @property
    def files(self):
        from s3fs import S3FileSystem

        known = self.environment
        return S3FileSystem(
            key=known["AWS_ACCESS_KEY_ID"],
            secret=known["AWS_SECRET_ACCESS_KEY"],
            endpoint_url=self.endpoint,
            client_kwargs={"region_name": known["AWS_DEFAULT_REGION"]},
            use_listings_cache=False,
        )

    def _takes_a_blob(self):
        with suppress(OSError):
            if answers(f"{self.endpoint}/healthz"):
                self.files.makedirs(self.BUCKET, exist_ok=True)
                return self.files.pipe_file(f"{self.BUCKET}/ready", bytes(2**16)) or True
        return False

    def new_url(self):
        return f"s3://{self.BUCKET}/{uuid.uuid4().hex}"


def cluster_settings(postgresql, redis, s3):
    """Those of an empty store. The S3 server's `environment` must be in this process's."""
    urls = {"database_url": postgresql.new_url(), "broker_url": redis.new_url(), "blob_url": s3.new_url()}
    return urls | {"require_keys": True}


@contextmanager
def cluster(folder):
    """For a benchmark. Yields the three servers."""
    with PostgreSQL() as postgresql, Redis(folder / "redis") as redis, S3(folder / "s3") as s3:
        os.environ.update(s3.environment)
        yield postgresql.wait(), redis.wait(), s3.wait()


class Deployment:
    """An API and its workers. On a cluster, each has a data folder of its own, and requests need `key`."""

    def __init__(self, folder, **settings):
        self.folder, self.settings, self.servers = folder, settings, []
        self.clustered = "database_url" in settings
        self.store = Store(Settings(data_dir=folder / "data", **settings))
        self.store.prepare()
        self.key = keys.create(self.store, uuid.uuid4().hex[:8], "team") if settings.get("require_keys") else None
        self.headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        self.url = f"http://{HOST}:{free_port()}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for server in self.servers:
            server.kill()
        self.store.db.engine.dispose()

    def serve(self, *flags, variables=None):
        arguments = ["serve", *flags, "--port", self.url.rpartition(":")[2]]
        return self._start(arguments, lambda: answers(f"{self.url}/healthz"), variables)

    def worker(self, *prefix):
        """`prefix` is a command to start it with, such as taskset."""
        server = self._start(["worker"], lambda: server.said("The worker is running"), prefix=prefix)
        return server

    def wait(self):
        """Until the API answers, and every worker has signed on."""
        for server in self.servers:
            server.wait()

        def signed_on():
            with self.store.db.read() as session:
                return len(workers.alive(session, self.store.settings))

        until(lambda: signed_on() >= sum("--no-worker" not in server.command for server in self.servers))
        return self

    def client(self):
        return Client(self.url, key=self.key)

    def attempts(self):
        return [process for server in self.servers for process in server.attempts()]

    def stored(self):
        """The rows in each table that has any, and the blobs' bytes."""
        tables = [table for name, table in Base.metadata.tables.items() if name not in ("keys", "workers")]
        with self.store.db.read() as session:
            counts = {table.name: session.scalar(select(func.count()).select_from(table)) for table in tables}
        return {name: count for name, count in (counts | {"bytes": self.store.blobs.size_below("")}).items() if count}

    def environment(self, folder):
        chosen = {"data_dir": (folder if self.clustered else self.folder) / "data"} | self.settings
        texts = {name: ",".join(value) if isinstance(value, list) else str(value) for name, value in chosen.items()}
        return os.environ | {f"CARE_{name.upper()}": text for name, text in texts.items()}

    def _start(self, arguments, ready, variables=None, prefix=()):
        folder = self.folder / f"{arguments[0]}-{len(self.servers)}"
        environment = self.environment(folder) | (variables or {})
        self.servers.append(Server(folder, [*prefix, CARE, *arguments], ready, env=environment))
        return self.servers[-1]
