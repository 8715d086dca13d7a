"""Large files: uploads, packed images and adapters. SQL names a blob only once it is whole."""

import contextlib
from collections.abc import Iterator
from typing import IO

from fsspec.core import url_to_fs


class Blobs:
    def __init__(self, url: str) -> None:
        self._fs, self._root = url_to_fs(url)

    def open(self, key: str) -> IO[bytes]:
        stream: IO[bytes] = self._fs.open(f"{self._root}/{key}", "rb")
        return stream

    def create(self, key: str) -> IO[bytes]:
        path = f"{self._root}/{key}"
        self._fs.makedirs(path.rpartition("/")[0], exist_ok=True)
        stream: IO[bytes] = self._fs.open(path, "wb")
        return stream

    def chunks(self, key: str) -> Iterator[bytes]:
        with self.open(key) as stream:
            while chunk := stream.read(2**20):
                yield chunk

    def move(self, key: str, new_key: str) -> None:
        self._fs.mv(f"{self._root}/{key}", f"{self._root}/{new_key}")

    def remove(self, key: str) -> None:
        """Removes a blob, or all blobs below a key."""
        with contextlib.suppress(FileNotFoundError):
            self._fs.rm(f"{self._root}/{key}", recursive=True)
