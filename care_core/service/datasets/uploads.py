"""Files on their way in. Each is a list of whole blobs, so any API process can go on with it, on any blob store."""

from contextlib import ExitStack, suppress
from datetime import timedelta
from typing import IO

from sqlalchemy import select

from care_core.errors import ConflictError, LimitError, NotFoundError
from care_core.service import idempotency
from care_core.service.accounts import quotas
from care_core.service.datasets import removal
from care_core.service.db.tables import Upload, new_id, now
from care_core.service.storage.blobs import CHUNK
from care_core.service.storage.store import Store, find

PART_BYTES = 2**28  # The most that a crash of the API loses.
MAX_PARTS = 100_000  # Each request adds one.
METADATA = "metadata"
KEPT = timedelta(days=1)  # After the last byte, unless a dataset takes the upload.


def create(store: Store, name: str, length: int | None = None, upload_id: str | None = None) -> Upload:
    if length and length > (limit := store.settings.max_dataset_bytes):
        raise LimitError(f"The upload is larger than CARE_MAX_DATASET_BYTES ({limit}).")
    with store.db.write() as session:
        if upload_id and (earlier := session.get(Upload, upload_id)):
            idempotency.check_repeat(earlier.length == length)
            return earlier
        quotas.check_storage(session, store.settings, length or 0)
        session.add(upload := Upload(id=upload_id or new_id(), name=name.replace("\0", "")[:255], length=length))
    return upload


def put(store: Store, name: str, stream: IO[bytes]) -> str:
    """Stores a whole file, and returns the upload's id."""
    appender = Appender(store, create(store, name))
    while chunk := stream.read(CHUNK):
        appender.write(chunk)
    appender.commit()
    return appender.upload.id


def describe(store: Store, upload_id: str) -> Upload:
    with store.db.read() as session:
        return find(session, Upload, upload_id)


def keep_metadata(store: Store, upload_id: str, text: str) -> None:
    """A client's own notes, which lie beside the parts and go with them."""
    with store.blobs.create(Upload.blob_key(upload_id, METADATA)) as stream:
        stream.write(text.encode())


def metadata(store: Store, upload_id: str) -> str:
    try:
        return b"".join(store.blobs.chunks(Upload.blob_key(upload_id, METADATA))).decode()
    except FileNotFoundError:
        return ""


def terminate(store: Store, upload_id: str) -> None:
    removal.remove(store, Upload, upload_id)


def drop_unless_taken(store: Store, upload_id: str) -> None:
    with suppress(NotFoundError, ConflictError):
        terminate(store, upload_id)


def expire(store: Store) -> None:
    with store.db.read() as session:
        stale = session.scalars(select(Upload.id).where(Upload.dataset_id.is_(None), Upload.touched_at < now() - KEPT))
        upload_ids = stale.all()
    for upload_id in upload_ids:
        drop_unless_taken(store, upload_id)


class Appender:
    """Adds bytes at the end of an upload. They count once `commit` returns, and `abandon` drops the rest."""

    def __init__(self, store: Store, upload: Upload) -> None:
        self.upload = upload
        self._store, self._open = store, ExitStack()
        self._key, self._written = "", 0
        self._stream: IO[bytes]
        self._most = upload.length
        if len(upload.parts) >= MAX_PARTS:
            raise LimitError(f"An upload may take {MAX_PARTS:,} requests. Start again, with more bytes in each.")
        if upload.length is None:
            with store.db.read() as session:
                self._most = quotas.free_bytes(session, store.settings)

    def write(self, data: bytes) -> None:
        if self._most is not None and self.upload.received + self._written + len(data) > self._most:
            if self.upload.length is None:
                raise quotas.past_storage(self._store.settings)
            raise LimitError(f"The body goes past the upload's length of {self.upload.length} bytes.")
        if data and not self._key:
            self._key = Upload.blob_key(self.upload.id, new_id())
            self._stream = self._open.enter_context(self._store.blobs.create(self._key))
        if data:
            self._stream.write(data)
            self._written += len(data)
        if self._written >= PART_BYTES:
            self.commit()

    def commit(self) -> None:
        if not self._key:
            return
        self._open.close()
        with self._store.db.write() as session:
            upload = find(session, Upload, self.upload.id, lock=True)
            if upload.received != self.upload.received:
                raise ConflictError("Another request has added to this upload. Ask for its offset again.")
            if upload.length is None:
                quotas.check_storage(session, self._store.settings, self._written)
            upload.parts, upload.touched_at = [*upload.parts, self._key], now()
            upload.received += self._written
            self._key, self._written = "", 0  # If the commit's answer is lost, SQL may name the blob all the same.
        self.upload = upload

    def abandon(self) -> None:
        if self._key:
            with suppress(InterruptedError), self._open:
                raise InterruptedError  # Leaving by an error spares S3 the rest of the part.
            self._store.blobs.remove(self._key)
