"""Blobs, and what their failures do to the work."""

import errno
import io

import pytest
from fsspec.implementations.local import LocalFileOpener
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchmarks.harness.samples import colour_files, zipped
from care_core.service import failures
from care_core.service.datasets import datasets, images, uploads
from care_core.service.db.tables import Dataset
from care_core.service.queue import work
from tests.support import drain
from worker import pipeline


@pytest.fixture
def dataset_id(store):
    return datasets.create(store, Dataset(name="a"), uploads.put(store, "a.zip", io.BytesIO(zipped(colour_files())))).id


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.binary(max_size=20), max_size=5), st.lists(st.tuples(st.integers(0, 120), st.integers(0, 50))))
def test_parts_read_as_one_file(store, parts, reads):
    for number, part in enumerate(parts):
        with store.blobs.create(f"parts/{number}") as stream:
            stream.write(part)
    with store.blobs.open(*(f"parts/{number}" for number in range(len(parts)))) as joined:
        for start, size in reads:
            joined.seek(start)
            assert joined.read(size) == b"".join(parts)[start : start + size]


def break_reading(monkeypatch, error):
    def read(file, size):
        if file.tell() <= 150_000 < file.tell() + size:
            raise error
        return file.f.read(size)

    monkeypatch.setattr(LocalFileOpener, "read", read)


def test_a_store_that_is_away_costs_no_image(store, dataset_id, monkeypatch):
    lease = work.claim(store, Dataset, dataset_id)
    with monkeypatch.context() as patch, pytest.raises(failures.BlobStoreAwayError):
        break_reading(patch, TimeoutError())
        pipeline.run(lease)
    lease.release()
    drain(store)
    assert datasets.state(store, dataset_id).images == 90


def test_a_store_that_fails_is_not_taken_for_a_damaged_image(store, dataset_id, monkeypatch):
    break_reading(monkeypatch, OSError(errno.EIO, "Input/output error"))
    drain(store)
    assert datasets.state(store, dataset_id).error.startswith("The blob store failed (Input/output error)")


def test_an_error_after_success_leaves_the_result(store, dataset_id, monkeypatch):
    def sweep(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("worker.stages.ingest.sweep", sweep)
    with pytest.raises(work.LeaseLostError):
        drain(store)
    assert images.thumbnails(store, dataset_id, [89], 32)[0]
