"""Large files, in a folder or on S3: uploads, packed images and models. SQL names a blob only once it is whole."""

import contextlib
import errno
import io
import os
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import IO, Any, cast

from fsspec.core import url_to_fs

from care_core.errors import InputError
from care_core.service import failures
from care_core.service.storage.read_ahead import ReadAhead

CHUNK = 2**20
# S3 takes a blob in at most 10,000 blocks, and each is held in memory first.
BLOCK, LARGE_BLOCK = 8 * 2**20, 110 * 2**20
S3_OPTIONS = {
    "config_kwargs": {"retries": {"total_max_attempts": 3}, "read_timeout": 60, "max_pool_connections": 64},
    "fixed_upload_size": True,  # Cloudflare R2 refuses blocks of uneven size.
}


class Blobs:
    def __init__(self, url: str) -> None:
        if (scheme := url.rpartition("://")[0]) not in ("", "file", "s3"):
            raise InputError(f"Blobs are kept in a folder or under s3://bucket/prefix, and not at {scheme}://.")
        self._local = scheme != "s3"
        self._fs, self._root = url_to_fs(url, use_listings_cache=False, **{} if self._local else S3_OPTIONS)
        self._ahead = ReadAhead(self._fetch)

    def open(self, *keys: str) -> IO[bytes]:
        """The blobs end to end, as one seekable stream."""

        def open_one(number: int) -> Any:
            return self._fs.open(f"{self._root}/{keys[number]}", "rb", block_size=BLOCK)

        return io.BufferedReader(_Joined([self.size(key) for key in keys], open_one))

    @contextlib.contextmanager
    def create(self, key: str, large: bool = False) -> Iterator[IO[bytes]]:
        """`large` is for a blob that may pass 80 GB."""
        path = f"{self._root}/{key}"
        with explained():
            if self._local:
                self._fs.makedirs(path.rpartition("/")[0], exist_ok=True)
            stream = self._fs.open(path, "wb", block_size=LARGE_BLOCK if large else BLOCK)
        try:
            yield cast(IO[bytes], _Writer(stream))
            with explained():
                if self._local:  # Otherwise a power cut could leave SQL naming an empty file.
                    stream.flush()
                    os.fsync(stream.fileno())
                stream.close()
        except BaseException:
            with contextlib.suppress(Exception):
                if not self._local:  # Frees the blocks that S3 has taken, and sends no more.
                    stream.closed = True
                    stream.discard()
                stream.close()
            raise

    def read(self, key: str, start: int, size: int) -> bytes:
        return self._ahead.read(key, start, size) if size else b""

    def _fetch(self, key: str, start: int, size: int) -> bytes:
        return bytes(self._call("cat_file", key, start=start, end=start + size))

    def chunks(self, key: str, start: int = 0) -> Iterator[bytes]:
        with self.open(key) as stream:
            stream.seek(start)
            while chunk := stream.read(CHUNK):
                yield chunk

    def exists(self, key: str) -> bool:
        return bool(self._call("exists", key))

    def size(self, key: str) -> int:
        return int(self._call("size", key))

    def size_below(self, key: str) -> int:
        return sum(item["size"] for item in self._call("find", key, detail=True).values())

    def folders(self) -> set[str]:
        """The first part of every key."""
        return {path.removeprefix(f"{self._root}/").partition("/")[0] for path in self._call("find", "")}

    def move(self, key: str, new_key: str) -> None:
        self._call("mv", key, f"{self._root}/{new_key}")

    def remove(self, key: str) -> None:
        """Removes a blob, or all blobs below a key."""
        self._ahead.forget()
        with contextlib.suppress(FileNotFoundError):
            self._call("rm", key, recursive=True)

    def check(self) -> None:
        """Raises unless S3 answers and has the bucket. A folder is made on first use."""
        try:
            if not self._local:
                bucket, _, prefix = self._root.partition("/")
                self._fs.call_s3("list_objects_v2", Bucket=bucket, Prefix=f"{prefix}/".lstrip("/"), MaxKeys=1)
        except Exception as error:
            raise failures.BlobStoreError(
                f"s3://{self._root} cannot be listed ({error}). Make the bucket, or mend CARE_BLOB_URL, "
                "AWS_ENDPOINT_URL and the AWS_ credentials."
            ) from None

    def _call(self, method: str, key: str, *arguments: str, **options: Any) -> Any:
        with explained():
            return getattr(self._fs, method)(f"{self._root}/{key}", *arguments, **options)


@contextlib.contextmanager
def explained(plain: tuple[type[Exception], ...] = (FileNotFoundError,)) -> Iterator[None]:
    """Gives a file system's errors, but for a full disk and those in `plain`, as a `BlobStoreError`."""
    try:
        yield
    except Exception as error:
        if isinstance(error, plain) or failures.disk_is_full(error):
            raise
        kinds = {kind.__name__ for kind in type(error).__mro__}  # By name, since botocore is slow to import.
        unanswered = kinds & {"ConnectionError", "HTTPClientError", "ClientError", "TimeoutError"}
        if unanswered or getattr(error, "errno", None) == errno.EBUSY:
            raise failures.BlobStoreAwayError(failures.AWAY) from error
        raise failures.BlobStoreError(
            f"The blob store failed ({getattr(error, 'strerror', None) or error}). It may be full, or refuse this "
            "service's credentials: the operator can ask `care doctor`."
        ) from error


class _Writer(io.RawIOBase):
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._stream.tell()

    def write(self, data: Any) -> int:
        with explained():
            return self._stream.write(data)


class _Joined(io.RawIOBase):
    def __init__(self, sizes: Sequence[int], open_part: Callable[[int], IO[bytes]]) -> None:
        self._starts, self._open_part = [0, *accumulate(sizes)], open_part
        self._position, self._number = 0, -1
        self._part: IO[bytes] = io.BytesIO()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._starts[-1])[whence]
        if position < 0:
            raise OSError("cannot seek before the start")  # zipfile counts on this.
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._starts[-1]:
            return 0
        with explained(plain=()):
            if (number := bisect_right(self._starts, self._position) - 1) != self._number:
                self._part.close()
                self._part, self._number = self._open_part(number), number
            self._part.seek(self._position - self._starts[number])
            data = self._part.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._part.close()
        super().close()
