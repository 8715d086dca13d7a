"""The one place where a dataset is opened: a folder, an archive, an upload, or files that fsspec lists."""

import hashlib
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from care_core.datasets.archives.members import Member, file_members, folder_members
from care_core.datasets.archives.streams import reading_at
from care_core.datasets.contents import Earlier
from care_core.datasets.ingest import Contents, Entry, ingest
from care_core.datasets.limits import Limits
from care_core.datasets.local_paths import named_files
from care_core.datasets.scanning.documents import Document, suffix_of
from care_core.datasets.scanning.unread import holds_pixels
from care_core.datasets.tables import FORMATS as TABLE_FORMATS
from care_core.errors import InputError, some
from care_core.schemas.reading import ReadOptions

Opener = Callable[[], IO[bytes]]
ReadImage = Callable[[Entry], bytes]  # For one thread at a time.


class Source(NamedTuple):
    members: Callable[[Limits], Iterable[Member]]
    in_place: bool = False  # Its image files are read where they lie, and are not packed.
    documents: Sequence[Document] = ()  # Label files, where an earlier version's images stand in for the members.
    table: Member | None = None  # A label table that comes with it.

    def read(
        self,
        limits: Limits,
        pack: IO[bytes],
        options: ReadOptions,
        table: Member | None = None,
        progress: Callable[[float], None] = lambda _: None,
        earlier: Earlier = Earlier(),  # noqa: B008
    ) -> Contents:
        return ingest(
            self.members(limits),
            limits,
            pack,
            progress,
            options,
            table or self.table,
            self.in_place,
            earlier,
            self.documents,
        )


def archive(name: str, opener: Opener) -> Source:
    """One file: a zip, a tar, a Parquet file or an image."""

    def members(limits: Limits) -> Iterator[Member]:
        with opener() as stream:
            yield from file_members(stream, name, limits)

    return Source(members)


def local(path: Path, limits: Limits, options: ReadOptions) -> Source:
    """A folder, an archive, or a table that names files on this machine."""
    if path.is_dir() or not _names_files(path, options):
        return _folder_or_archive(path)
    table = local_member(path, path.name)
    return Source(loose(named_files(table, path.parent, limits, options)).members, table=table)


def _folder_or_archive(path: Path) -> Source:
    if path.is_dir():
        return Source(partial(folder_members, path), in_place=True)
    return archive(path.name, lambda: path.open("rb"))


def _names_files(path: Path, options: ReadOptions) -> bool:
    with path.open("rb") as stream:
        if suffix_of(path.name) != "parquet":
            return suffix_of(path.name) in TABLE_FORMATS.keys() - {""} and not holds_pixels(stream.read(2**16))
        from care_core.datasets.scanning import embedded

        with suppress(ValueError, OSError):  # The scan says what is wrong with it.
            return not embedded.image_column(embedded.open_parquet(stream), path.name, options.file_column)
    return False


def several(parts: Sequence[tuple[str, Source]]) -> Source:
    """Sources side by side, each in a folder with its name."""
    if twice := [name for name, count in Counter(name for name, _ in parts).items() if count > 1]:
        raise InputError(f"Two parts of the dataset are called {some(twice)}. Rename one.")

    def members(limits: Limits) -> Iterator[Member]:
        before = 0
        for number, (name, source) in enumerate(parts):
            own = 0
            for member in source.members(limits):
                own = member.source_size or own + member.size
                is_lone = member.path == name and member.size == member.source_size
                path, position = name if is_lone else f"{name}/{member.path}", (number + member.position) / len(parts)
                yield replace(member, path=path, position=position, source_size=before + own, seekable=False)
            before += own

    return Source(members)


def local_parts(paths: Sequence[Path], limits: Limits, options: ReadOptions) -> Source:
    if len(paths) == 1:
        return local(paths[0], limits, options)
    return several([(Path(os.path.abspath(path)).name, _folder_or_archive(path)) for path in paths])  # noqa: PTH100


def loose(paths: Mapping[str, Path]) -> Source:
    """Local files, each under a name of the caller's."""
    return Source(lambda _: (local_member(path, name) for name, path in paths.items()), in_place=True)


def listed(root: str, sizes: Mapping[str, int], open_file: Callable[[str], IO[bytes]]) -> Source:
    """The files below `root` in some file system, or the one file that it names."""
    if root in sizes:
        return archive(root.rpartition("/")[2], partial(open_file, root))

    def members(_: Limits) -> Iterator[Member]:
        for number, (path, size) in enumerate(sorted(sizes.items())):
            yield Member(
                path.removeprefix(f"{root}/"), size, number / len(sizes), partial(open_file, path), seekable=True
            )

    return Source(members)


def kept(documents: Sequence[Document]) -> Source:
    """No new images, and label files that an earlier version has kept."""
    return Source(lambda _: (), documents=documents)


def local_member(path: Path, name: str) -> Member:
    return Member(name, path.stat().st_size, 0, lambda: path.open("rb"))


def read_in_place(folder: Path, file: str, digest: bytes) -> bytes:
    path = folder / file
    if not path.is_file() or hashlib.sha256(data := path.read_bytes()).digest() != digest:
        raise InputError(f"{file!r} changed while it was being used. Run the command again.")
    return data


@contextmanager
def opened(
    path: Path | Sequence[Path], scratch: Path | None, limits: Limits, options: ReadOptions, labels: Path | None = None
) -> Iterator[tuple[Contents, ReadImage]]:
    """Reads a local dataset with no store. Images that are not read in place are kept in a file in `scratch`."""
    paths = [path] if isinstance(path, Path) else path
    with tempfile.TemporaryFile(dir=scratch) as pack:
        contents = local_parts(paths, limits, options).read(
            limits, pack, options, local_member(labels, labels.name) if labels else None
        )

        def read(image: Entry) -> bytes:
            if image.offset < 0:
                return read_in_place(paths[0] / contents.root, image.file, image.image_digest)
            return reading_at(pack)(image.offset, image.size)

        yield contents, read
