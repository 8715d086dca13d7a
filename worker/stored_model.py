"""Reads a finished job's adapter from the blob store."""

import tempfile
from pathlib import Path

from care_core.models.weights import Weights, read_weights
from care_core.service import results
from care_core.service.storage.store import Store


def stored_weights(store: Store, job_id: str) -> Weights:
    adapter = results.adapter(store, job_id)
    with tempfile.TemporaryDirectory() as folder:  # safetensors reads metadata from files alone.
        path = Path(folder, adapter.name)
        path.write_bytes(b"".join(adapter.chunks()))
        return read_weights(path)
