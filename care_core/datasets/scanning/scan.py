"""The one pass over a source: images are checked and packed, and files that may hold labels are set aside."""

import hashlib
import io
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack
from typing import IO, Any, NamedTuple

from care_core.datasets.archives.members import Member, tar_members
from care_core.datasets.archives.streams import CHUNK, chunks_of, reading_at, scratch_file
from care_core.datasets.contents import Earlier, Skipped, storable
from care_core.datasets.images.decoding import check, is_image
from care_core.datasets.limits import Limits
from care_core.datasets.scanning import documents
from care_core.datasets.scanning.documents import Document, suffix_of
from care_core.errors import InputError, LimitError, UnreadableImageError
from care_core.parallel import ordered_map
from care_core.schemas.reading import ReadOptions

SYSTEM_NAMES = ("__macosx", "thumbs.db", "desktop.ini", "@eadir")
SHARD_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
MAX_PATH_LENGTH = 4096
NOT_AN_IMAGE = "not an image in a supported format"
_BATCH_FILES = 32


class Stored(NamedTuple):
    digest: bytes
    offset: int
    size: int


class _File(NamedTuple):
    path: str
    data: bytes
    container: str | None  # The tar shard or Parquet file that holds it, with which its path starts.


class Scan:
    def __init__(
        self, limits: Limits, options: ReadOptions, pack: IO[bytes], spool: IO[bytes], earlier: Earlier
    ) -> None:
        self.limits, self.options, self.earlier = limits, options, earlier
        # An image that an earlier version holds is neither checked nor packed again.
        self._known = {one.digest: Stored(one.digest, one.offset, one.size) for one in earlier.items}
        self.images: dict[str, Stored] = {}
        self.skipped: list[Skipped] = []
        self.documents: dict[str, Document] = {}
        self.containers: dict[str, list[str]] = {}  # The images of each shard and Parquet file.
        self.damaged: dict[str, Stored] = {}  # Those of Parquet files, kept so that the table goes back whole.
        self.packed = earlier.packed
        self._pack, self._spool, self._read_spool = pack, spool, reading_at(spool)
        self._files = self._bytes = self._source_size = self._uploaded = 0

    def run(self, members: Iterable[Member], progress: Callable[[float], None], in_place: bool) -> None:
        for batch in ordered_map(self._examine, _batched(self._read(members, progress))):
            for (path, data, container), outcome in batch:
                if path in self.images:
                    self.skipped.append(Skipped(path, "the archive holds an earlier image with the same path"))
                elif isinstance(outcome, str):
                    self.skipped.append(Skipped(path, outcome))
                    if container and suffix_of(container) == "parquet":
                        self.damaged[path] = Stored(b"", self.append([data]), len(data))
                elif outcome in self._known and not container:
                    self.images[path] = self._known[outcome]
                else:
                    offset = -1 if in_place and not container else self.append([data])
                    self.images[path] = Stored(outcome, offset, len(data))
                    if container:
                        self.containers[container].append(path)

    def take_earlier(self, documents: Iterable[Document]) -> None:
        """In place of `run`: the earlier version's images, with these label files."""
        self.images = {one.file: self._known[one.digest] for one in self.earlier.items}
        self.documents = {document.path: document for document in documents}
        for name in (path for path in self.documents if suffix_of(path) == "parquet"):
            if inside := [path for path in self.images if path.startswith(f"{name}/")]:
                self.containers[name] = inside

    def append(self, chunks: Iterable[bytes]) -> int:
        """Adds to the pack, and returns where."""
        offset = self.packed
        for chunk in chunks:
            self._pack.write(chunk)
            self.packed += len(chunk)
        return offset

    def upload(self, table: Member) -> Document:
        self.limits.check_table(table.path, table.size)
        self._uploaded = table.size
        try:
            with table.opened() as stream:
                return self._keep(storable(table.path), chunks_of(stream))._replace(uploaded=True)
        except OSError as error:
            raise InputError(f"The label table {table.path!r} cannot be read: {error}.") from None

    def leave_out(self, containers: Collection[str]) -> None:
        """Lists shards and Parquet files as skipped, in place of all that they hold."""
        if containers:
            inside = tuple(f"{name}/" for name in containers)
            self.documents = {path: one for path, one in self.documents.items() if not path.startswith(inside)}
            self.skipped = [skip for skip in self.skipped if not skip.file.startswith(inside)]
            unlisted = set(containers) - {skip.file for skip in self.skipped}
            self.skipped += [Skipped(name, "it holds none of the dataset's labelled images") for name in unlisted]

    def spend(self, size: int, files: int = 0) -> None:
        """Counts what has been unpacked, at every depth."""
        self._files, self._bytes = self._files + files, self._bytes + size
        self.limits.check_files(self._files)
        self.foresee(0)

    def foresee(self, size: int) -> None:
        """Raises if `size` more bytes would be too many."""
        self.limits.check_bytes(self._bytes + size, self._source_size + self._uploaded)

    def _examine(self, batch: list[_File]) -> list[tuple[_File, bytes | str]]:
        """Each file with its digest, or with the reason for skipping it."""
        outcomes: list[tuple[_File, bytes | str]] = []
        for file in batch:
            try:
                if (digest := hashlib.sha256(file.data).digest()) not in self._known:
                    check(file.data, self.limits.max_pixels)
                outcomes.append((file, digest))
            except UnreadableImageError as error:
                outcomes.append((file, str(error)))
        return outcomes

    def _read(
        self, members: Iterable[Member], progress: Callable[[float], None], shard: str | None = None
    ) -> Iterator[_File]:
        for member in members:
            if not shard:
                self._source_size = member.source_size or self._source_size + member.size
            given = f"{shard}/{member.path}" if shard else member.path
            is_container = not shard and given.lower().endswith((*SHARD_SUFFIXES, ".parquet"))
            self.spend(member.size, files=1)
            progress(member.position)
            path = storable(given.encode(errors="surrogateescape").decode(errors="backslashreplace"))
            if path != given or len(path) > MAX_PATH_LENGTH:
                self.skipped.append(Skipped(path[:MAX_PATH_LENGTH], "the name is too long, or is not UTF-8 text"))
            elif any(part.startswith((".", "~$")) or part.lower() in SYSTEM_NAMES for part in path.split("/")):
                self.skipped.append(Skipped(path, "a hidden or system file"))
            elif path in self.documents or path in self.containers:
                self.skipped.append(Skipped(path, "the archive holds an earlier file with the same path"))
            else:
                try:
                    if is_container:
                        self._bytes -= member.size  # Its contents count in its place.
                        yield from self._unpack(member, _within(member, progress))
                    else:
                        yield from self._read_file(member, path, shard)
                except OSError as error:
                    self.skipped.append(Skipped(path, f"the file cannot be read ({error})"))

    def _read_file(self, member: Member, path: str, shard: str | None) -> Iterator[_File]:
        if path.lower().endswith((*SHARD_SUFFIXES, ".zip", ".7z", ".rar")):
            self.skipped.append(Skipped(path, "an archive inside the dataset: unpack it to have it read"))
            return
        if suffix_of(path) in documents.SUFFIXES:
            if self.options.format == "folders" and member.size > self.limits.max_table_bytes:
                self.skipped.append(Skipped(path, NOT_AN_IMAGE))
                return
            self.limits.check_table(path, member.size)
            with member.opened() as stream:
                head = stream.read(CHUNK)
                if not (is_image(head) and b"\0" in head):
                    self.documents[path] = self._keep(path, [head], chunks_of(stream))
                    return
                if member.size <= self.limits.max_file_bytes:
                    yield _File(path, head + stream.read(member.size), shard)
                    return
        if self._fits(path, member.size):
            yield _File(path, member.read(), shard)

    def _fits(self, path: str, size: int) -> bool:
        if size > (most := self.limits.max_file_bytes):
            self.skipped.append(Skipped(path, f"{size} bytes is past CARE_MAX_FILE_BYTES ({most})"))
        return size <= most

    def _keep(self, path: str, *parts: Iterable[bytes]) -> Document:
        offset = self._spool.seek(0, io.SEEK_END)
        for chunks in parts:
            for chunk in chunks:
                self._spool.write(chunk)
                self.limits.check_table(path, self._spool.tell() - offset)
        return Document(path, self._read_spool, offset, self._spool.tell() - offset)

    def _unpack(self, member: Member, progress: Callable[[float], None]) -> Iterator[_File]:
        with ExitStack() as stack:
            stream = stack.enter_context(member.opened())
            if not member.seekable:
                source, stream = stream, stack.enter_context(scratch_file())
                shutil.copyfileobj(source, stream, CHUNK)
                stream.seek(0)
            if suffix_of(member.path) == "parquet":
                yield from self._read_parquet(member.path, stream, progress)
                return
            self.containers[member.path] = []
            try:
                yield from self._read(tar_members(stream, member.size or 1, self.limits), progress, member.path)
            except LimitError:
                raise
            except InputError as error:
                raise OSError(str(error)) from None

    def _read_parquet(self, path: str, stream: IO[bytes], progress: Callable[[float], None]) -> Iterator[_File]:
        import pyarrow as pa

        from care_core.datasets.scanning import embedded

        try:
            file = embedded.open_parquet(stream)
            rows, size = file.metadata.num_rows, embedded.unpacked_size(file)
            self.limits.check_files(rows)
            self.foresee(size)
            if not (column := embedded.image_column(file, path, self.options.file_column)):
                self.limits.check_table(path, size)
                stream.seek(0)
                self.documents[path] = self._keep(path, chunks_of(stream))
                return
            schema, light = embedded.without_images(file, column)
            self.documents[path] = self._keep(path, embedded.parquet_stream(schema, map(self._spent, light)))
            self.containers[path], names = [], embedded.RowNames(path)
            for number, (given, data) in enumerate(embedded.images(file, column)):
                name = f"{path}/{names(given)}"
                self.spend(len(data or b""), files=1)
                progress(number / rows)
                if data is not None and self._fits(name, len(data)):
                    yield _File(name, data, path)
        except (pa.ArrowException, UnicodeError) as error:
            raise OSError(f"it is not a whole Parquet file: {error}") from None

    def _spent(self, batch: Any) -> Any:
        self.spend(batch.nbytes)
        return batch


def _within(member: Member, progress: Callable[[float], None]) -> Callable[[float], None]:
    """Progress inside a container shows only where it is the whole source. Otherwise it keeps the work alive."""
    whole = member.size == member.source_size
    return lambda done: progress(done if whole else member.position)


def _batched(files: Iterable[_File]) -> Iterator[list[_File]]:
    """Small files go to a thread together, since handing one over costs as much as decoding it."""
    batch: list[_File] = []
    size = 0
    for file in files:
        batch.append(file)
        size += len(file.data)
        if len(batch) == _BATCH_FILES or size > CHUNK // 4:
            yield batch
            batch, size = [], 0
    yield batch
