"""The API with no worker beside it: `drain` does the work in the test's own process."""

import csv
import io

import pytest
from fastapi.testclient import TestClient

from app.main import create_app
from benchmarks.harness.samples import colour_files, zipped
from care_core.service.settings import Settings
from care_core.service.storage.store import Store
from tests.support import drain


class Site(TestClient):
    def __init__(self, encoder, key=None, **settings):
        self.settings, self.encoder = Settings(**settings), encoder
        self.store = Store(self.settings)
        self.store.prepare()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(create_app(self.settings), "http://localhost:8000", headers=headers)

    def ok(self, method, path, **options):
        response = self.request(method, path, **options)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def read(self, files=None, route="/v1/datasets", **options):
        """Uploads files, and returns the dataset once it has been read."""
        files = {"file": ("set.zip", zipped(colour_files() if files is None else files))} | options.pop("more", {})
        return self.done("datasets", self.ok("POST", route, files=files, **options))

    def clean(self, dataset, **options):
        body = {"dataset_id": dataset["id"], "encoders": [self.encoder], "epochs": 2} | options
        job = self.done("jobs", self.ok("POST", "/v1/jobs", json=body))
        assert job["status"] == "succeeded", job["error"]
        return f"/v1/jobs/{job['id']}"

    def done(self, kind, work):
        drain(self.store)
        return self.ok("GET", f"/v1/{kind}/{work['id']}")

    def rows(self, job, path="labels.csv"):
        return {row["file"]: row for row in csv.DictReader(io.StringIO(self.get(f"{job}/{path}").text))}

    def position(self, job, file):
        return list(self.rows(job)).index(file)


@pytest.fixture
def make_site(tiny_clip, model_dir):
    return lambda **settings: Site(tiny_clip, model_dir=model_dir, **settings)


@pytest.fixture
def site(make_site):
    return make_site()


@pytest.fixture
def job(site):
    """The path of a finished job. The first three files of each colour lie in the next colour's folder."""
    return site.clean(site.read())
