"""The one pass over a source: images are checked and packed, and files that may hold labels are set aside."""

import copy
import hashlib
import io
import shutil
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import IO, NamedTuple

from care_core.datasets.archives.members import Member, file_members
from care_core.datasets.archives.streams import CHUNK, chunks_of, reading_at, scratch_file, window
from care_core.datasets.contents import Earlier, Entry, Skipped, storable
from care_core.datasets.images.decoding import NOT_AN_IMAGE, Checked, Extent, check, is_image
from care_core.datasets.limits import Limits
from care_core.datasets.scanning import containers, documents, unread
from care_core.datasets.scanning.containers import File
from care_core.datasets.scanning.documents import Document, suffix_of
from care_core.datasets.scanning.splits import split_of
from care_core.errors import InputError, LimitError, UnreadableImageError
from care_core.parallel import ordered_map
from care_core.schemas.reading import ReadOptions

SYSTEM_NAMES = ("__macosx", "thumbs.db", "desktop.ini", "@eadir")
MAX_PATH_LENGTH = 4096
UNOPENED = "an archive inside the dataset: unpack it to have it read"
_BATCH_FILES = 32


class Stored(NamedTuple):
    digest: bytes
    offset: int
    size: int


def is_hidden(path: str) -> bool:
    return any(part.startswith((".", "~$")) or part.lower() in SYSTEM_NAMES for part in path.split("/"))


class Scan:
    def __init__(
        self, limits: Limits, options: ReadOptions, pack: IO[bytes], spool: IO[bytes], earlier: Earlier
    ) -> None:
        self.limits, self.options, self.earlier = limits, options, earlier
        # An image that an earlier version holds is neither checked nor packed again.
        self._known = {one.image_digest: Stored(one.image_digest, one.offset, one.size) for one in earlier.items}
        self.held_files = {one.file: self._known[one.image_digest] for one in earlier.items}
        self._extents: dict[bytes, Extent] = {}
        self.images: dict[str, Stored] = {}
        self.skipped: list[Skipped] = []
        self.documents: dict[str, Document] = {}
        self.containers: dict[str, list[str]] = {}  # The images of each shard and Parquet file.
        self.damaged: dict[str, Stored] = {}  # Those of Parquet files, kept so that the table goes back whole.
        self.open_bands = Counter[int]()  # Images by their number of bands, where nothing says which to show.
        self._zips: list[Member] = []  # Set aside, in `_held` if they cannot be opened again.
        self._held = scratch_file()
        self.packed = earlier.packed
        self._pack, self._spool, self._read_spool = pack, spool, reading_at(spool)
        self._files = self._bytes = self._source_size = self._uploaded = 0

    def know(self, file: str, image: Stored, extent: Extent) -> None:
        """An image of the earlier version, which need not be an item."""
        self.held_files[file], self._extents[image.digest] = self._known.setdefault(image.digest, image), extent

    def extent(self, path: str) -> Extent:
        if (image := self.images[path]).digest not in self._extents:
            data = self.earlier.read_image(Entry(path, "train", None, *image))
            self._extents[image.digest] = check(data, self.limits.max_pixels, self.options.bands).extent
        return self._extents[image.digest]

    def trial(self) -> Scan:
        """A copy for a reading that may be given up. It must append nothing."""
        trial = copy.copy(self)
        trial.skipped = list(self.skipped)
        return trial

    def run(self, members: Iterable[Member], progress: Callable[[float], None], in_place: bool) -> None:
        with self._held:
            self._store(self.read(members, progress), in_place)
            self._store(self._read_zips(progress), in_place=False)

    def _store(self, files: Iterable[File], in_place: bool) -> None:
        sizes: dict[Extent, Extent] = {}  # Most recur, and one copy of each will do.
        for batch in ordered_map(self._examine, _batched(files)):
            for (path, data, container), outcome, checked in batch:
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
                if checked and isinstance(outcome, bytes):
                    self._extents[outcome] = sizes.setdefault(checked.extent, checked.extent)
                    self.open_bands.update([checked.bands] * bool(checked.bands))

    def _read_zips(self, progress: Callable[[float], None]) -> Iterator[File]:
        """Zips are read as folders where they are the dataset, or a split that it lacks. Others are backups."""
        inside = {path for paths in self.containers.values() for path in paths}
        folders = {documents.folder_of(path) for path in self.images if path not in inside}
        splits = {split_of(part) for folder in folders for part in folder.split("/")}
        has_images = bool(self.images)
        for member in self._zips:
            split = split_of(member.path.rpartition("/")[2])
            if has_images and not (split and splits - {None} and split not in splits):
                self.skipped.append(Skipped(member.path, UNOPENED))
                continue
            self._bytes -= member.size
            yield from self._read_zip(member, progress)

    def _read_zip(self, archive: Member, progress: Callable[[float], None]) -> Iterator[File]:
        try:
            with archive.open() as stream:
                for member in file_members(stream, archive.path, self.limits):
                    progress(archive.position)
                    yield from self._read_member(member, f"{archive.path}/{member.path}", None, None)
        except (InputError, OSError) as error:
            kind = LimitError if isinstance(error, LimitError) else InputError
            raise kind(f"In {archive.path!r}: {error}") from None

    def take_earlier(self, documents: Iterable[Document]) -> None:
        """In place of `run`: the earlier version's images, with these label files."""
        self.images = self.held_files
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
                return self.keep(storable(table.path), chunks_of(stream))._replace(uploaded=True)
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

    def _examine(self, batch: list[File]) -> list[tuple[File, bytes | str, Checked | None]]:
        """Each file with its digest or the reason for skipping it, and with what `check` says of it."""
        outcomes: list[tuple[File, bytes | str, Checked | None]] = []
        for file in batch:
            try:
                is_known = (digest := hashlib.sha256(file.data).digest()) in self._known
                checked = None if is_known else check(file.data, self.limits.max_pixels, self.options.bands)
                outcomes.append((file, digest, checked))
            except UnreadableImageError as error:
                kind = str(error) == NOT_AN_IMAGE and unread.what_it_is(file.path, file.data[:16])
                outcomes.append((file, kind or str(error), None))
        return outcomes

    def read(
        self, members: Iterable[Member], progress: Callable[[float], None], shard: str | None = None
    ) -> Iterator[File]:
        for member in members:
            if not shard:
                self._source_size = member.source_size or self._source_size + member.size
            progress(member.position)
            given = f"{shard}/{member.path}" if shard else member.path
            yield from self._read_member(member, given, shard, None if shard else progress)

    def _read_member(
        self, member: Member, given: str, shard: str | None, progress: Callable[[float], None] | None
    ) -> Iterator[File]:
        """Only a member of the source itself has `progress`, and may hold further files."""
        self.spend(member.size, files=1)
        path = storable(given.encode(errors="surrogateescape").decode(errors="backslashreplace"))
        if path != given or len(path) > MAX_PATH_LENGTH:
            self.skipped.append(Skipped(path[:MAX_PATH_LENGTH], "the name is too long, or is not UTF-8 text"))
        elif is_hidden(path):
            self.skipped.append(Skipped(path, "a hidden or system file"))
        elif path in self.documents or path in self.containers:
            self.skipped.append(Skipped(path, "the archive holds an earlier file with the same path"))
        else:
            try:
                if not path.lower().endswith((*containers.SUFFIXES, ".zip")):
                    yield from self._read_file(member, path, shard)
                elif not progress:
                    self.skipped.append(Skipped(path, UNOPENED))
                elif suffix_of(path) == "zip":
                    self._zips.append(member if member.seekable else self._set_aside(member))
                else:
                    self._bytes -= member.size  # Its contents count in its place.
                    yield from containers.unpack(self, member, _within(member, progress))
            except OSError as error:
                self.skipped.append(Skipped(path, f"the file cannot be read ({error})"))

    def _set_aside(self, member: Member) -> Member:
        offset = self._held.seek(0, io.SEEK_END)
        with member.opened() as stream:
            shutil.copyfileobj(stream, self._held, CHUNK)
        return replace(member, open=partial(window, reading_at(self._held), offset, self._held.tell() - offset))

    def _read_file(self, member: Member, path: str, shard: str | None) -> Iterator[File]:
        is_bare = not suffix_of(path) and self.options.task == "boxes"  # The XML of Stanford Dogs has no ending.
        if suffix_of(path) in documents.SUFFIXES or path.endswith(documents.OF_DARKNET) or is_bare:
            if self.options.format == "folders" and member.size > self.limits.max_table_bytes:
                self.skipped.append(Skipped(path, NOT_AN_IMAGE))
                return
            self.limits.check_table(path, member.size)
            with member.opened() as stream:
                head = stream.read(CHUNK)
                if not (is_image(head) and b"\0" in head):
                    self.documents[path] = self.keep(path, [head], chunks_of(stream))
                    return
                if member.size <= self.limits.max_file_bytes:
                    yield File(path, head + stream.read(member.size), shard)
                    return
        if self.fits(path, member.size):
            yield File(path, member.read(), shard)

    def fits(self, path: str, size: int) -> bool:
        if size > (most := self.limits.max_file_bytes):
            reason = unread.what_it_is(path, b"") or f"{size} bytes is past CARE_MAX_FILE_BYTES ({most})"
            self.skipped.append(Skipped(path, reason))
        return size <= most

    def keep(self, path: str, *parts: Iterable[bytes]) -> Document:
        offset = self._spool.seek(0, io.SEEK_END)
        for chunks in parts:
            for chunk in chunks:
                self._spool.write(chunk)
                self.limits.check_table(path, self._spool.tell() - offset)
        return Document(path, self._read_spool, offset, self._spool.tell() - offset)


def _within(member: Member, progress: Callable[[float], None]) -> Callable[[float], None]:
    """Progress inside a container shows only where it is the whole source. Otherwise it keeps the work alive."""
    whole = member.size == member.source_size
    return lambda done: progress(done if whole else member.position)


def _batched(files: Iterable[File]) -> Iterator[list[File]]:
    """Small files go to a thread together, since handing one over costs as much as decoding it."""
    batch: list[File] = []
    size = 0
    for file in files:
        batch.append(file)
        size += len(file.data)
        if len(batch) == _BATCH_FILES or size > CHUNK // 4:
            yield batch
            batch, size = [], 0
    yield batch
