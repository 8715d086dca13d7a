"""The client, against a server whose answers get lost."""

import httpx2 as httpx
import pytest

from care_core.client.transport import Transport
from care_core.errors import ServerError

FILE = {"etag": '"a"', "content-disposition": 'attachment; filename="a.csv"'}


def scripted(*answers):
    """A transport that has reached its server before, and the requests that it makes from then on."""
    transport, requests, script = Transport("localhost", None, 1), [], iter([httpx.Response(200), *answers])

    def answer(request):
        requests.append(request)
        if isinstance(found := next(script), Exception):
            raise found
        return found

    transport.http = httpx.Client(base_url="http://localhost", transport=httpx.MockTransport(answer))
    transport.request("GET", "/healthz")
    requests.clear()
    return transport, requests


def test_a_post_is_repeated_with_the_same_key():
    transport, requests = scripted(httpx.ReadError("lost"), httpx.Response(503), httpx.Response(201, json=1))
    assert transport.json("POST", "/v1/jobs") == 1
    assert (len(requests), len({request.headers["idempotency-key"] for request in requests})) == (3, 1)


def test_a_deletion_whose_answer_was_lost_has_succeeded():
    assert scripted(httpx.ReadError("lost"), httpx.Response(404))[0].request("DELETE", "/v1/jobs/a").is_success
    with pytest.raises(ServerError):
        scripted(httpx.Response(404))[0].request("DELETE", "/v1/jobs/a")


@pytest.mark.parametrize(("status", "rest", "whole"), [(206, b"cdef", b"abcdef"), (200, b"x", b"x")])
def test_a_broken_download_goes_on_unless_the_file_has_changed(tmp_path, status, rest, whole):
    def broken():
        yield b"abc"
        raise httpx.ReadError("lost")

    transport, requests = scripted(
        httpx.Response(200, headers=FILE, content=broken()), httpx.Response(status, headers=FILE, content=rest)
    )
    assert transport.save("/a", tmp_path).read_bytes() == whole
    assert (requests[1].headers["range"], requests[1].headers["if-range"]) == ("bytes=2-", '"a"')


def test_patience_ends_only_without_progress(tmp_path, monkeypatch):
    def part(status, data):
        def broken():
            yield data
            raise httpx.ReadError("lost")

        return httpx.Response(status, headers=FILE, content=broken())

    monkeypatch.setattr("care_core.client.transport.OUTAGE_SECONDS", 0.1)
    transport, _ = scripted(part(200, b"ab"), part(206, b"bc"), httpx.Response(206, headers=FILE, content=b"cd"))
    assert transport.save("/a", tmp_path).read_bytes() == b"abcd"
    with pytest.raises(ServerError, match="No answer"):
        scripted(part(200, b"ab"), part(206, b"b"))[0].save("/a", tmp_path)
