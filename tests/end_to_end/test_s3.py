"""What the blobs ask of S3."""

import random

import pytest
from aiobotocore.client import AioBaseClient
from s3fs import S3FileSystem

from care_core.service.storage.blobs import BLOCK, Blobs


@pytest.fixture
def requests(s3, monkeypatch):
    """Each one's name, and the length of its body."""
    seen, call = [], AioBaseClient._make_api_call

    async def noting(client, operation, options):
        seen.append((operation, len(options.get("Body", b""))))
        return await call(client, operation, options)

    monkeypatch.setattr(AioBaseClient, "_make_api_call", noting)
    monkeypatch.setattr(S3FileSystem, "cachable", False)
    return seen


def test_parts_have_one_size_and_small_reads_share_requests(s3, requests):
    blobs, data = Blobs(s3.new_url()), random.Random(0).randbytes(2 * BLOCK + 3_000_000)
    with blobs.create("pack") as stream:
        for start in range(0, len(data), 700_001):
            stream.write(data[start : start + 700_001])
    assert [size for method, size in requests if method == "UploadPart"] == [BLOCK, BLOCK, 3_000_000]
    starts = range(0, len(data), 3000)
    assert b"".join(blobs.read("pack", start, 3000) for start in starts) == data
    assert 0 < requests.count(("GetObject", 0)) < len(starts) / 100
