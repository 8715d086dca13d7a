import os
import re
from pathlib import Path

import pytest
import yaml

from benchmarks.harness.samples import write_files
from benchmarks.harness.servers import HOST, S3, Deployment, PostgreSQL, Redis, cluster_settings

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def redis(program, tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis"), program) as server:
        yield server.wait()


@pytest.fixture(scope="session")
def postgresql(program):
    with PostgreSQL(program) as server:
        yield server.wait()


@pytest.fixture(scope="session")
def s3(program, tmp_path_factory):
    with S3(tmp_path_factory.mktemp("s3"), program) as server, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in server.environment.items():
            patch.setenv(name, value)
        yield server.wait()


@pytest.fixture(scope="module", params=["embedded", "cluster"])
def empty_store(request, model_dir):
    """A function that gives the settings of a new store."""
    common = {"model_dir": model_dir, "lease_seconds": 4, "small_job_images": 200, "device": "cpu"}
    if request.param == "embedded":
        return lambda: common
    servers = [request.getfixturevalue(name) for name in ("postgresql", "redis", "s3")]
    return lambda: common | cluster_settings(*servers) | {"source_roots": [f"s3://{S3.BUCKET}/sources"]}


@pytest.fixture(scope="session")
def compose():
    return yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


@pytest.fixture(scope="session")
def api_image(tmp_path_factory):
    """An environment in which the packages that the API's image leaves out cannot be imported."""
    names = re.search(r'WORKER_ONLY="(.*)"', (ROOT / "Dockerfile").read_text())[1].split()
    modules = [re.sub(r"-(torch|cpu)$", "", name).replace("-", "_") for name in names]
    folder = write_files(tmp_path_factory.mktemp("absent"), {f"{name}.py": b"raise ImportError" for name in modules})
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}


@pytest.fixture(scope="module")
def service(empty_store, tmp_path_factory, compose, api_image):
    """`care serve`, or the compose file's commands: an API and two workers that share no folder."""
    with Deployment(tmp_path_factory.mktemp("service"), **empty_store()) as service:
        if service.clustered:
            assert compose["worker"]["command"] == ["care", "worker"]
            flags = [flag.replace("0.0.0.0", HOST) for flag in compose["api"]["command"][2:]]
            service.api = service.serve(*flags, variables=api_image)
            service.workers = [service.worker(), service.worker()]
        else:
            service.api = service.serve()
            service.workers = [service.api]
        yield service.wait()


@pytest.fixture
def client(service):
    with service.client() as client:
        yield client
