"""Training checkpoints. They outlast an attempt, and go when the job ends."""

from care_core.service.db.tables import Job
from care_core.service.queue.work import Lease


class JobCheckpoints:
    def __init__(self, lease: Lease[Job], inputs: str) -> None:
        """`inputs` is a hash of all that the training depends on, so that no other run's checkpoint is taken up."""
        self._lease, self._blobs, self._folder = lease, lease.store.checkpoints, f"{lease.id}/{inputs}"

    def load(self, name: str) -> bytes | None:
        try:
            return b"".join(self._blobs.chunks(f"{self._folder}/{name}"))
        except FileNotFoundError:
            return None

    def save(self, name: str, data: bytes) -> None:
        self._lease.renew()
        partial = f"{self._folder}/{self._lease.token}.partial"
        with self._blobs.create(partial) as stream:
            stream.write(data)
        self._blobs.move(partial, f"{self._folder}/{name}")
