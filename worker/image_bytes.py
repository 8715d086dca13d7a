"""Reads a job's images by position, from any thread."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from care_core.errors import InputError
from worker.stages.load import JobState


@contextmanager
def image_bytes(state: JobState) -> Iterator[Callable[[int], bytes]]:
    dataset, turn = state.dataset, threading.Lock()

    def from_folder(position: int) -> bytes:
        image = state.images[position]
        path = Path(str(dataset.local_path), dataset.root, image.file)
        if not path.is_file() or hashlib.sha256(data := path.read_bytes()).digest() != image.digest:
            raise InputError(f"{image.file!r} changed while it was being cleaned. Run the command again.")
        return data

    def from_pack(position: int) -> bytes:
        with turn:
            pack.seek(state.images[position].offset)
            return pack.read(state.images[position].size)

    if dataset.local_path and Path(dataset.local_path).is_dir():
        yield from_folder
    else:
        with state.lease.store.blobs.open(dataset.pack_key) as pack:
            yield from_pack
