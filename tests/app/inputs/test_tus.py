"""What the specification of tus 1.0 demands of a server."""

import pytest

TUS = {"Tus-Resumable": "1.0.0"}
BYTES = TUS | {"Content-Type": "application/offset+octet-stream"}


def create(site, **headers):
    return site.post("/v1/uploads", headers=TUS | {"Upload-Length": "4"} | headers)


@pytest.mark.parametrize("metadata", [None, "filename YS56aXA=,is_confidential,raw /w==", "note YQ==, empty"])
def test_metadata_comes_back_as_it_was_sent_and_goes_with_the_upload(site, metadata):
    url = create(site, **{"Upload-Metadata": metadata} if metadata else {}).headers["location"]
    assert site.head(url, headers=TUS).headers.get("upload-metadata") == metadata
    site.ok("DELETE", url, headers=TUS)
    assert list(site.settings.data_dir.glob("blobs/uploads/*")) == []


@pytest.mark.parametrize("metadata", ["a YQ==,a Yg==", "a YQ==,", "a not-base64", "filename /w==", "a" * 9000])
def test_malformed_metadata_is_refused(site, metadata):
    assert create(site, **{"Upload-Metadata": metadata}).status_code == 422


def test_a_client_that_can_only_post(site):
    def send(method, content=b"", **headers):
        return site.post(url, content=content, headers=BYTES | {"X-HTTP-Method-Override": method} | headers)

    url = create(site).headers["location"]
    assert send("PATCH", b"ab", **{"Upload-Offset": "0"}).status_code == 204
    assert send("PATCH", b"cd", **{"Upload-Offset": "0"}).status_code == 409
    assert send("PATCH", b"cd", **{"Upload-Offset": "2", "Content-Type": "text/plain"}).status_code == 415
    refused = send("PATCH", b"cd", **{"Upload-Offset": "2", "Tus-Resumable": "0.2.2"})
    assert (refused.status_code, refused.headers["tus-version"]) == (412, "1.0.0")
    found = send("HEAD").headers
    assert [found[name] for name in ("upload-offset", "upload-length", "cache-control")] == ["2", "4", "no-store"]
    assert send("DELETE").status_code == 204
    gone = send("HEAD")
    assert (gone.status_code, gone.headers["tus-resumable"], gone.headers.get("upload-offset")) == (404, "1.0.0", None)


def test_other_routes_ignore_the_override(site):
    assert site.get("/v1/datasets", headers={"X-HTTP-Method-Override": "DELETE"}).status_code == 200
