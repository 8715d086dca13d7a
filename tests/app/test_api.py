"""The routes alone, with no worker."""

import subprocess
import sys

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select

from app.main import create_app
from care_core.service.db.tables import Upload
from care_core.service.settings import Settings

UNKNOWN = "0" * 32


@pytest.fixture
def api(store):
    return TestClient(create_app(Settings(max_dataset_bytes=10_000, max_request_bytes=2000)), "http://localhost:8000")


@pytest.fixture
def dataset_id(api):
    return api.post("/v1/datasets", files={"file": ("a.zip", b"bytes")}).json()["id"]


def assert_problem(response, status, words):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert response.json()["status"] == status
    assert words in response.json()["detail"]


def test_the_api_never_imports_torch(store):
    code = "import sys, app.main, care_core.client, care_core.cli.service.serve as s; app.main.create_app().openapi();"
    subprocess.run([sys.executable, "-c", f"{code} assert 'torch' not in sys.modules"], check=True)


def test_an_upload_is_stored_byte_for_byte(api, store):
    content = bytes(range(256)) * 20 + b"\r\n--"
    response = api.post("/v1/datasets", files={"file": ("猫 <b>.zip", content)})
    assert (response.status_code, response.json()["name"]) == (201, "猫 <b>.zip")
    assert api.get(response.headers["location"]).json()["status"] == "queued"
    with store.db.read() as session, store.blobs.open(*session.scalars(select(Upload)).one().parts) as stored:
        assert stored.read() == content


FORM = {"content-type": "multipart/form-data; boundary=b"}
PART = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'


@pytest.mark.parametrize(
    ("request_", "status", "words"),
    [
        ({"content": b"zip"}, 422, "curl -F"),
        ({"files": {"other": ("a", b"x")}}, 422, "one file"),
        ({"files": [("table", ("a", b"x")), ("table", ("b", b"x"))]}, 422, "one file"),
        ({"content": PART + b"cut short", "headers": FORM}, 422, "no whole file"),
        ({"content": b"nonsense", "headers": FORM}, 422, "curl -F"),
        ({"files": {"file": ("a", bytes(20_000))}}, 413, "CARE_MAX_DATASET_BYTES"),
        ({"content": iter([PART, bytes(20_000)]), "headers": FORM}, 413, "CARE_MAX_DATASET_BYTES"),
    ],
)
def test_bad_uploads_leave_nothing(api, data_dir, request_, status, words):
    assert_problem(api.post("/v1/datasets", **request_), status, words)
    assert api.get("/v1/datasets").json()["total"] == 0
    assert not list(data_dir.glob("blobs/*/*"))


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1:9", "[::1]:8000", "[::1]"])
def test_loopback_hosts(api, host):
    assert api.get("/healthz", headers={"host": host, "origin": f"http://{host}"}).status_code == 200


@pytest.mark.parametrize("host", ["example.test", "localhost.example.test:8000", "localhost:1@example.test", ""])
def test_foreign_hosts(api, host):
    assert_problem(api.get("/healthz", headers={"host": host}), 400, "CARE_ALLOWED_HOSTS")


@pytest.mark.parametrize("origin", ["https://example.test", "null", "http://localhost:9999"])
def test_foreign_origins(api, origin):
    assert_problem(api.post("/v1/datasets", files={"file": ("a", b"x")}, headers={"origin": origin}), 403, "refused")


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ({"method": "magic"}, 422, "method"),
        ({"epoch": 3}, 422, "epoch"),
        ({"templates": ["no slot"]}, 422, "needs {}"),
        ({"encoders": ["timm:dir=/etc"]}, 422, "CARE_MODEL_DIR"),
        ({"dataset_id": UNKNOWN}, 404, "no dataset"),
        ({"verified": ["x" * 3000]}, 413, "CARE_MAX_REQUEST_BYTES"),
    ],
)
def test_bad_jobs(api, dataset_id, options, status, words):
    assert_problem(api.post("/v1/jobs", json={"dataset_id": dataset_id} | options), status, words)


def test_a_body_that_is_not_json(api):
    assert_problem(api.post("/v1/jobs", data={"dataset_id": UNKNOWN}), 415, "application/json")
    assert_problem(api.post("/v1/jobs", content="{", headers={"content-type": "application/json"}), 422, "JSON")


def test_the_openapi_examples_are_accepted(api, dataset_id):
    body = api.get("/openapi.json").json()["paths"]["/v1/jobs"]["post"]["requestBody"]
    examples = body["content"]["application/json"]["examples"].values()
    assert {api.post("/v1/jobs", json=one["value"] | {"dataset_id": dataset_id}).status_code for one in examples} == {
        201
    }


def test_paging_cancelling_and_deleting(api, dataset_id):
    ids = [api.post("/v1/jobs", json={"dataset_id": dataset_id}).json()["id"] for _ in range(3)]
    page = api.get("/v1/jobs", params={"limit": 2, "offset": 1}).json()
    assert ([job["id"] for job in page["items"]], page["total"]) == ([ids[1], ids[0]], 3)
    for name in ("labels.csv", "report.json", "adapter.safetensors"):
        assert_problem(api.get(f"/v1/jobs/{ids[0]}/{name}"), 409, "queued")
    assert [api.post(f"/v1/jobs/{ids[0]}/cancel").json()["status"] for _ in range(2)] == ["cancelled"] * 2
    assert api.delete(f"/v1/jobs/{ids[1]}").status_code == 204
    assert [job["id"] for job in api.get("/v1/jobs?status=queued").json()["items"]] == [ids[2]]
    assert api.delete(f"/v1/datasets/{dataset_id}").status_code == 204
    assert api.get("/v1/jobs").json()["total"] == 0


def test_work_is_accepted_while_the_broker_is_down(store, tmp_path):
    api = TestClient(create_app(Settings(broker_url=f"redis+socket://{tmp_path}/gone.sock")), "http://localhost")
    assert api.post("/v1/datasets", files={"file": ("a.zip", b"x")}).json()["status"] == "queued"
