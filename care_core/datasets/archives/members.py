"""The files of a folder, a zip or a tar, read once and in order. Nothing is ever extracted by name."""

import io
import lzma
import os
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Self

from care_core.datasets.archives.streams import CHUNK, reading_at, window
from care_core.datasets.archives.zip_directory import ZipDirectory
from care_core.datasets.limits import DEFAULT_LIMITS, Limits
from care_core.errors import InputError

_FIRST_IS_ARRAY = re.compile(rb"PK\x03\x04.{26}[^/\0]+\.npy\x01\0", re.DOTALL)  # With the zip64 field that NumPy adds.
# Other files that come alone. Most are not read, but the scan says what each is.
_LONE = r"(\.(arrow|mat|pkl|pickle|h5|hdf5|npy|tfrecords?|7z|rar|csv)|-ubyte(\.gz)?)\Z"
_LONE_STARTS = (b"MATLAB", b"\x89HDF", b"\x93NUMPY")
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, tarfile.TarError, EOFError, OSError)


@dataclass(frozen=True, slots=True)
class Member:
    """One file. `open` works only until the next member is asked for."""

    path: str
    size: int
    position: float  # How far through the source this file lies, from 0 to 1.
    open: Callable[[], IO[bytes]]
    source_size: int = 0  # The bytes of the file that it comes out of, if any, against which expansion is measured.
    seekable: bool = False  # Whether going back in it is cheap.

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        """Raises `OSError` where the bytes cannot be had."""
        try:
            with self.open() as stream:
                yield stream
        except _DAMAGE as error:
            raise OSError(getattr(error, "strerror", None) or str(error)) from None

    def read(self) -> bytes:
        with self.opened() as stream:
            return stream.read(self.size)


def folder_members(root: Path, limits: Limits = DEFAULT_LIMITS) -> Iterator[Member]:
    """Every file below a local folder. Links are followed, since they are the user's own, but not in circles."""
    files = []
    for file in _walk(root, "", frozenset()):
        files.append(file)
        limits.check_files(len(files))
    total = sum(size for _, size in files)
    limits.check_bytes(total, total)
    for number, (path, size) in enumerate(files):
        yield Member(path, size, number / len(files), partial(_open_regular, f"{root}/{path}"), seekable=True)


def _walk(folder: Path, prefix: str, above: frozenset[Path]) -> Iterator[tuple[str, int]]:
    if (real := folder.resolve()) in above:
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name, reverse=True)
    except OSError as error:
        raise InputError(f"The folder {str(folder)!r} cannot be read: {error.strerror}.") from None
    while entries and (entry := entries.pop()):  # An entry keeps its `stat`, so none is held for long.
        try:
            status = entry.stat()
        except OSError:
            yield prefix + entry.name, 0  # Opening it gives the reason.
            continue
        if stat.S_ISDIR(status.st_mode):
            yield from _walk(Path(entry), f"{prefix}{entry.name}/", above | {real})
        else:
            yield prefix + entry.name, status.st_size


def _open_regular(path: str) -> IO[bytes]:
    """Takes a string, since making a `Path` for each small image is slow."""
    if not stat.S_ISREG(os.stat(path).st_mode):  # noqa: PTH116
        raise OSError("not a regular file")
    return open(path, "rb")  # noqa: PTH123


def file_members(stream: IO[bytes], name: str, limits: Limits) -> Iterator[Member]:
    """Every file of a zip or a tar (plain, gzip, bzip2 or xz), or a lone file such as a Parquet file or an image."""
    from care_core.datasets.images.decoding import is_image  # The client packs folders without Pillow.

    read_at, size = reading_at(stream), stream.seek(0, io.SEEK_END)
    head, name = read_at(0, tarfile.BLOCKSIZE), re.split(r"[/\\]", name)[-1].lstrip(".") or "upload"
    is_tar = head[257:262] == b"ustar"  # A tar starts with a file's name, which may look like any signature.
    ending = ".parquet" if head.startswith(b"PAR1") else ".npz" if _FIRST_IS_ARRAY.match(head) else ""
    is_named = not head.startswith(b"PK") and re.search(_LONE, name, re.IGNORECASE)
    if not is_tar and (ending or is_named or is_image(head) or head.startswith(_LONE_STARTS)):
        name += "" if name.lower().endswith(ending) else ending
        yield Member(name, size, 0, partial(window, read_at, 0, size), size, seekable=True)
        return
    try:
        if not is_tar and head.startswith((b"PK\3\4", b"PK\5\6")):
            yield from _zip_members(ZipDirectory(read_at, size), size, limits)
        else:
            stream.seek(0)
            yield from tar_members(stream, size, limits)
    except UnicodeDecodeError:
        raise InputError(
            "The zip's file names are not UTF-8, and it does not say what they are. Pack it again as a tar, or with "
            "a tool that writes UTF-8 names."
        ) from None
    except _DAMAGE as error:
        cause = (
            "" if not str(error) or "\n" in str(error) else f" ({error})"
        )  # tarfile lists every method that it tried.
        raise InputError(
            f"The file is not a whole zip or tar archive, nor a Parquet file{cause}. Pack the images again and "
            "retry. A label table goes inside that archive, or beside it."
        ) from None


def _zip_members(directory: ZipDirectory, size: int, limits: Limits) -> Iterator[Member]:
    limits.check_files(directory.count)
    count = total = 0
    for count, entry in enumerate(directory, start=1):  # Refuse before any image is read.
        total += entry.file_size
        limits.check_files(count)
        limits.check_bytes(total, size)
        _zip_path(entry)
    for number, entry in enumerate(directory):
        if path := _zip_path(entry):
            yield Member(path, entry.file_size, number / count, partial(directory.open, entry), size)


def _zip_path(entry: zipfile.ZipInfo) -> str | None:
    name = entry.filename.replace("\\", "/")
    if name.endswith("/"):
        return None
    if entry.flag_bits & 1:
        raise InputError("The zip is encrypted. Pack it again without a password.")
    if stat.S_ISLNK(entry.external_attr >> 16):
        raise _link_error(name)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile bounds no other's memory.
        raise InputError(f"{name!r} is compressed by a method other than deflate. Pack it as an ordinary zip.")
    return _inside(name)


class _TarEntry(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> Self:
        """tarfile's hook for subclasses, called on every header."""
        # tarfile reads long names and extended headers into memory, whatever size they claim.
        if self.size < 0 or (self.size > CHUNK and not self.isfile()):
            raise InputError("The tar has a header of impossible size. Pack the dataset again.")
        return super()._proc_member(archive)  # type: ignore[misc, no-any-return]


def tar_members(stream: IO[bytes], size: int, limits: Limits) -> Iterator[Member]:
    with tarfile.open(fileobj=stream, mode="r:*", encoding="utf-8", tarinfo=_TarEntry) as archive:
        count = 0
        while (entry := archive.next()) is not None:
            archive.members.clear()  # type: ignore[attr-defined]  # tarfile would keep every header.
            limits.check_files(count := count + 1)
            limits.check_bytes(archive.offset, size)
            if entry.isdir():
                continue
            if not entry.isfile():
                raise _link_error(entry.name)
            opener = partial(tarfile.ExFileObject, archive, entry)
            yield Member(_inside(entry.name), entry.size, min(1, stream.tell() / size), opener, size)
        # tarfile takes a cut or damaged header for the end of the archive.
        assert archive.fileobj is not None
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("it stops before its end marker")


def _link_error(name: str) -> InputError:
    return InputError(
        f"{name!r} is a link or a special file. Pack the files themselves (tar --dereference --hard-dereference)."
    )


def relative(name: str) -> str | None:
    """The path in its plain form, unless it leaves its folder."""
    parts = [part for part in name.split("/") if part not in ("", ".")]
    return None if not parts or ".." in parts or re.match(r"/|[A-Za-z]:/", name) else "/".join(parts)


def _inside(name: str) -> str:
    if not (path := relative(name)):
        raise InputError(f"The path {name!r} leaves the archive. Pack the dataset with paths relative to its folder.")
    return path
