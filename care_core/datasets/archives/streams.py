"""Files that are a stretch of another file, and files that are sent on while they are written."""

import io
import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

CHUNK = 2**20

ReadAt = Callable[[int, int], bytes]  # From an offset and a size.


class _Window(io.RawIOBase):
    def __init__(self, read_at: ReadAt, start: int, size: int) -> None:
        self._read_at, self._start, self._size, self._at = read_at, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readall(self) -> bytes:
        return self._take(self._size)

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _take(self, most: int) -> bytes:
        size = min(most, self._size - self._at)
        data = self._read_at(self._start + self._at, size) if size > 0 else b""
        self._at += len(data)
        return data


def window(read_at: ReadAt, start: int, size: int) -> IO[bytes]:
    """A stretch as a file of its own. Closing it leaves the source open."""
    return io.BufferedReader(_Window(read_at, start, size), max(1, min(size, CHUNK)))


def reading_at(stream: IO[bytes]) -> ReadAt:
    def read_at(offset: int, size: int) -> bytes:
        stream.seek(offset)
        return stream.read(size)

    return read_at


def chunks_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(CHUNK), b"")


def scratch_file() -> IO[bytes]:
    """Anonymous, and in memory while it is small."""
    return tempfile.SpooledTemporaryFile(4 * CHUNK)


class Outlet(io.RawIOBase):
    """An unseekable file for a library to write to, from which a generator passes the bytes on."""

    def __init__(self) -> None:
        self._held, self._written = scratch_file(), 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._written

    def write(self, data: Any) -> int:
        self._written += (size := self._held.write(data))
        return size

    def drain(self, at_least: int = 0) -> Iterator[bytes]:
        if self._held.tell() >= at_least:
            with self._held as held:
                self._held = scratch_file()
                held.seek(0)
                yield from chunks_of(held)

    def close(self) -> None:
        self._held.close()
        super().close()


class Spool:
    """A list in a temporary file: appended to, then read."""

    def __init__(self) -> None:
        self._file, self._count = scratch_file(), 0
        weakref.finalize(self, self._file.close)

    def append(self, item: object) -> None:
        pickle.dump(item, self._file)
        self._count += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Any]:
        offset = 0  # Its own, since several readers may take turns.
        for _ in range(self._count):
            self._file.seek(offset)
            item, offset = pickle.load(self._file), self._file.tell()
            yield item


def gathered(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Small pieces in larger ones, each of which costs a server a trip between threads."""
    held = bytearray()
    for piece in pieces:
        held += piece
        if len(held) >= CHUNK // 4:
            yield bytes(held)
            held.clear()
    yield bytes(held)
