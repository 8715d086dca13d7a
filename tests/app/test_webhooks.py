"""A job's webhook, received by a server of the test's own."""

import base64
import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from benchmarks.harness.samples import colour_files
from care_core.service.jobs import webhooks


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.calls.append((self.path, self.headers, self.rfile.read(int(self.headers["content-length"]))))
        self.send_response(self.server.answers.pop(0))
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.calls, server.answers, server.host = [], [204], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def allowing(make_site, receiver):
    return make_site(webhook_hosts=[receiver.host], webhook_secret="sixteen letters or more")


def submit(site, webhook):
    return site.post("/v1/jobs", json={"dataset_id": site.read(colour_files(3, 0))["id"], "webhook": webhook})


def test_a_call_is_signed_and_made_once(allowing, receiver):
    job = allowing.clean(allowing.read(), webhook=f"http://{receiver.host}/done")
    for _ in range(2):
        webhooks.call_due(allowing.store)
    ((path, headers, body),) = receiver.calls
    key = base64.b64decode(allowing.ok("GET", "/v1/session")["webhook_secret"].removeprefix("whsec_"))
    signed = hmac.digest(key, f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body, "sha256")
    assert (path, headers["webhook-signature"]) == ("/done", f"v1,{base64.b64encode(signed).decode()}")
    event, report = json.loads(body), allowing.ok("GET", f"{job}/report.json")
    assert (event["type"], event["data"]["estimated_noise_rate"]) == ("job.succeeded", report["estimated_noise_rate"])
    assert webhooks.secret_of(allowing.settings, "one") != webhooks.secret_of(allowing.settings, "another")


def test_a_failed_call_is_repeated_and_no_redirect_is_followed(allowing, receiver, monkeypatch):
    monkeypatch.setattr(webhooks, "RETRY_SECONDS", [-webhooks.TIMEOUT_SECONDS] * 2)
    receiver.answers = [500, 307, 500]
    job = submit(allowing, f"http://{receiver.host}/done").json()["id"]
    webhooks.call_due(allowing.store)
    assert receiver.calls == []
    allowing.ok("POST", f"/v1/jobs/{job}/cancel")
    for _ in range(4):
        webhooks.call_due(allowing.store)
    assert [(path, json.loads(body)["type"]) for path, _, body in receiver.calls] == [("/done", "job.cancelled")] * 3


def test_only_the_operators_hosts_are_called(site, allowing, receiver):
    assert "calls none" in submit(site, f"http://{receiver.host}/").json()["detail"]
    for url in (
        f"http://localhost:{receiver.server_port}/",
        f"ftp://{receiver.host}/",
        f"http://{receiver.host}@x.invalid/",
    ):
        assert "CARE_WEBHOOK_HOSTS" in submit(allowing, url).json()["detail"]
