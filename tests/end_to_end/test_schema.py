"""schemathesis, with the ids of a finished job in place of made-up ones."""

from contextlib import suppress

import schemathesis
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode

from app.main import create_app
from app.routes.uploads import BYTES
from benchmarks.harness.samples import colour_files, zipped
from care_core.service.accounts import keys
from care_core.service.settings import Settings
from care_core.service.storage.store import Store
from tests.support import drain

EXAMPLES = 8  # For each route, of valid requests and again of invalid ones.

schemathesis.serializer.alias(BYTES, "application/octet-stream")


def real_ids(api, store, encoder):
    def made(path, **options):
        return api.post(path, **options).raise_for_status().json()["id"]

    archive = {"file": ("a.zip", zipped(colour_files(10, 1)))}
    ids = {"datasets": made("/v1/datasets", files=archive)}
    ids["jobs"] = made("/v1/jobs", json={"dataset_id": ids["datasets"], "encoders": [encoder], "epochs": 1})
    drain(store)
    ids["predictions"] = made(f"/v1/jobs/{ids['jobs']}/predictions", files=archive)
    drain(store)
    upload = api.post("/v1/uploads", headers={"Tus-Resumable": "1.0.0", "Upload-Length": "1000"})
    return ids | {"uploads": upload.headers["location"].rpartition("/")[2]}


def test_no_request_gives_a_server_error(empty_store, tiny_clip):
    store = Store(Settings(**empty_store(), max_queued_jobs=10_000))
    store.prepare()
    app, key = create_app(store.settings), {"Authorization": f"Bearer {keys.create(store, 'ana')}"}
    api = TestClient(app, "http://localhost", headers=key)
    ids, statuses = real_ids(api, store, tiny_clip), set()
    job, nul = f"/v1/jobs/{ids['jobs']}", "a\0"  # PostgreSQL's text cannot hold it.
    for answer in (
        api.get(f"{job}/review", params={"given": nul, "suggested": nul, "finding": nul}),
        api.post(f"{job}/decisions", json={"verdict": "label", "label": nul, "positions": [0], "reviewer": nul}),
        api.delete(f"{job}/decisions/a%00"),
        api.post(f"{job}/again", json={"class_map": {"red": nul}, "descriptions": {nul: nul}}),
    ):
        assert answer.status_code < 500, answer.request
    operations = [found.ok() for found in schemathesis.openapi.from_dict(app.openapi()).get_all_operations()]

    @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(data=st.data())
    def send(operation, mode, data):
        case = data.draw(operation.as_strategy(generation_mode=mode))
        if data.draw(st.integers(0, 4)) < 4:
            if "id" in (case.path_parameters or {}):
                case.path_parameters["id"] = ids[operation.path.split("/")[2]]
            if isinstance(case.body, dict) and "dataset_id" in case.body:
                case.body["dataset_id"] = ids["datasets"]
        tus = {"Tus-Resumable": "1.0.0"}
        response = case.call(base_url="http://localhost", headers=key | tus, app=app)
        assert response.status_code < 500, case.as_curl_command()
        statuses.add(response.status_code)

    # Deletions come last, and of those the dataset's, so that the other routes find what they are asked about.
    for operation in sorted(
        operations, key=lambda each: (each.method == "delete", "datasets" in each.path, -len(each.path))
    ):
        send(operation, GenerationMode.POSITIVE)
        with suppress(Unsatisfiable):  # The route takes nothing that could be invalid.
            send(operation, GenerationMode.NEGATIVE)
    assert statuses >= {200, 201, 204, 404, 422}
