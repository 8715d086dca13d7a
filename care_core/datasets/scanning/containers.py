"""Files that hold images: tar shards, Parquet and Arrow files, and NumPy archives."""

import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from tokenize import TokenError
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from care_core.datasets.archives.members import Member, tar_members
from care_core.datasets.archives.streams import CHUNK, chunks_of, scratch_file
from care_core.datasets.scanning import arrays
from care_core.datasets.scanning.documents import suffix_of
from care_core.errors import InputError, LimitError

if TYPE_CHECKING:
    from care_core.datasets.scanning.scan import Scan

SHARD_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
SUFFIXES = (*SHARD_SUFFIXES, ".parquet", ".arrow", ".npz")

Progress = Callable[[float], None]


class File(NamedTuple):
    path: str
    data: bytes
    container: str | None  # The file that holds it, with which its path starts.


def unpack(scan: Scan, member: Member, progress: Progress) -> Iterator[File]:
    """Raises `OSError`, with the reason, where the file is to be skipped."""
    read = {"parquet": _parquet, "arrow": _arrow, "npz": _npz}.get(suffix_of(member.path), _shard)
    with _seekable(member) as stream:
        yield from read(scan, member, stream, progress)


@contextmanager
def _seekable(member: Member) -> Iterator[IO[bytes]]:
    with member.opened() as stream, scratch_file() as copy:
        if not member.seekable:
            shutil.copyfileobj(stream, copy, CHUNK)
            copy.seek(0)
        yield stream if member.seekable else copy


def _shard(scan: Scan, member: Member, stream: IO[bytes], progress: Progress) -> Iterator[File]:
    scan.containers[member.path] = []
    try:
        yield from scan.read(tar_members(stream, member.size or 1, scan.limits), progress, member.path)
    except LimitError:
        raise
    except InputError as error:
        raise OSError(str(error)) from None


def _parquet(scan: Scan, member: Member, stream: IO[bytes], progress: Progress, name: str = "") -> Iterator[File]:
    import pyarrow as pa

    from care_core.datasets.scanning import embedded

    def spent(batch: Any) -> Any:
        scan.spend(batch.nbytes)
        return batch

    path = name or member.path
    try:
        file = embedded.open_parquet(stream)
        rows, size = file.metadata.num_rows, embedded.unpacked_size(file)
        scan.limits.check_files(rows)
        scan.foresee(size)
        if not (column := embedded.image_column(file, path, scan.options.file_column)):
            scan.limits.check_table(path, size)
            stream.seek(0)
            scan.documents[path] = scan.keep(path, chunks_of(stream))
            return
        schema, light = embedded.without_images(file, column)
        scan.documents[path] = scan.keep(path, embedded.parquet_stream(schema, map(spent, light)))
        scan.containers[path], names = [], embedded.RowNames(path)
        for number, (given, data) in enumerate(embedded.images(file, column)):
            inner = f"{path}/{names(given)}"
            scan.spend(len(data or b""), files=1)
            progress(number / rows)
            if data is not None and scan.fits(inner, len(data)):
                yield File(inner, data, path)
    except (pa.ArrowException, UnicodeError) as error:
        raise OSError(f"it is not a whole Parquet file: {error}") from None


def _arrow(scan: Scan, member: Member, stream: IO[bytes], progress: Progress) -> Iterator[File]:
    """What Hugging Face's `save_to_disk` writes. It is read, and handed back, as Parquet."""
    import pyarrow as pa

    from care_core.datasets.scanning import embedded

    def batches(reader: Any) -> Iterator[Any]:
        size = 0
        for batch in reader:
            scan.foresee(size := size + batch.nbytes)
            progress(0)
            yield batch

    if member.path.rpartition("/")[2].startswith("cache-"):
        raise OSError("it is only Hugging Face's cache")
    with scratch_file() as converted:
        try:
            reader = pa.ipc.open_stream(stream)
            converted.writelines(embedded.parquet_stream(reader.schema, batches(reader)))
        except pa.ArrowException as error:
            raise OSError(f"it is not a whole Arrow stream: {error}") from None
        yield from _parquet(scan, member, converted, progress, f"{member.path}.parquet")


def _npz(scan: Scan, member: Member, stream: IO[bytes], progress: Progress) -> Iterator[File]:
    try:
        file = arrays.Arrays(member.path, stream, scan.limits, scan.spend)
        if not (found := file.of_images(scan.options.file_column)):
            raise OSError("this .npz has no array of images, with the shape [N, H, W] or [N, H, W, channels]")
        scan.spend(0, files=sum(array.shape[0] for array in found))
        if table := file.table(found):
            path = f"{member.path}/{arrays.TABLE}"
            scan.documents[path] = scan.keep(path, [table])
        scan.containers[member.path] = []
        for done, array in enumerate(found):
            for number, (name, data) in enumerate(file.images(array)):
                progress((done + number / array.shape[0]) / len(found))
                yield File(f"{member.path}/{name}", data, member.path)
    except InputError:
        raise
    except (ValueError, SyntaxError, TokenError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise OSError(f"it is not a whole .npz file: {error}") from None
