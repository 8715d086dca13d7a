"""`care serve` with its data on a small file system of its own."""

import os
import subprocess
from contextlib import suppress

import httpx2 as httpx
import pytest
from sqlalchemy import text

from benchmarks.harness.processes import until
from benchmarks.harness.samples import colour_files, picture, zipped
from benchmarks.harness.servers import Deployment
from care_core.errors import JobFailedError, ServerError

MEGABYTES = 24


@pytest.fixture
def small_disk(data_dir):
    data_dir.mkdir()
    mount = subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={MEGABYTES}m", "tmpfs", data_dir], capture_output=True)
    if mount.returncode:
        pytest.skip("this user cannot mount a tmpfs")
    yield data_dir
    subprocess.run(["umount", "--lazy", data_dir], check=True)


def test_a_full_disk_gives_a_clear_error_and_damages_nothing(small_disk, tmp_path, tiny_clip, model_dir):
    def upload(data):
        (tmp_path / "a.zip").write_bytes(data)
        return client.upload(tmp_path / "a.zip").id

    def results():
        return [path.read_bytes() for path in client.download(done.id, tmp_path / "out")]

    with Deployment(tmp_path, model_dir=model_dir, lease_seconds=4) as service, service.client() as client:
        service.serve().wait()
        dataset_id = upload(zipped(colour_files()))
        done = client.wait(client.create_job(dataset_id, encoders=[tiny_clip]).id, timeout=120)
        before, stored = results(), service.stored()

        too_large = os.urandom(2 * MEGABYTES * 2**20)
        with pytest.raises(ServerError, match="server's disk is full"):
            upload(too_large)
        assert httpx.post(f"{service.url}/v1/datasets", files={"file": ("a", too_large)}, timeout=60).status_code == 507
        assert service.stored() == stored

        fits_once = upload(
            zipped({f"{number % 2}/{number}.png": picture(seed=number, side=700) for number in range(12)})
        )
        with pytest.raises(JobFailedError, match="worker's disk is full"):
            client.wait_for_dataset(fits_once)
        client.delete_dataset(fits_once)

        running = client.create_job(dataset_id, encoders=[tiny_clip], seed=0)
        until(lambda: client.job(running.id).status == "running")
        with service.store.db.engine.connect() as connection:  # So that the next write needs new room.
            connection.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with suppress(OSError):
            (small_disk / "filler").write_bytes(too_large)
        with pytest.raises(ServerError, match="server's disk is full"):
            for _ in range(20):
                client.create_job(dataset_id, encoders=[tiny_clip])
        assert results() == before
        assert httpx.get(f"{service.url}/readyz").status_code == 200
        until(lambda: not service.attempts())

        (small_disk / "filler").unlink()
        client.wait(running.id, timeout=120)
        assert client.save(running.id, "labels.csv", tmp_path).read_bytes() == before[0]
        assert results() == before
        with service.store.db.read() as session:
            assert session.scalar(text("PRAGMA integrity_check")) == "ok"
