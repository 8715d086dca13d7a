"""A file that can be sent, whole or from any byte on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

from care_core.service.storage.store import Store


@dataclass(frozen=True)
class Download:
    """`chunks` gives the same bytes at every call."""

    name: str
    media_type: str
    chunks: Callable[[], Iterator[bytes]]
    blob: str | None = None  # Its key, where the file is stored and not made on the way.
    revision: int | None = None  # Of the decisions, where the file is made from a snapshot of them.

    @classmethod
    def of_blob(cls, store: Store, key: str, name: str, media_type: str = "application/octet-stream") -> Self:
        return cls(name, media_type, partial(store.blobs.chunks, key), key)

    @classmethod
    def of_bytes(cls, data: bytes, name: str, media_type: str) -> Self:
        return cls(name, media_type, lambda: iter([data]))
