"""Reads a dataset on this machine, with no store."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from care_core.datasets.archives.members import Member, file_members, folder_members
from care_core.datasets.ingest import Contents, Entry, ingest
from care_core.datasets.limits import Limits
from care_core.schemas.reading import ReadOptions

Reader = Callable[[Entry], bytes]  # For one thread at a time.


def local_member(path: Path, name: str) -> Member:
    return Member(name, path.stat().st_size, 0, lambda: path.open("rb"))


@contextmanager
def opened(
    path: Path, scratch: Path | None, limits: Limits, options: ReadOptions, labels: Path | None = None
) -> Iterator[tuple[Contents, Reader]]:
    """A folder is read in place. Other images are kept in a temporary file in `scratch`."""
    table = local_member(labels, labels.name) if labels else None
    with tempfile.TemporaryFile(dir=scratch) as pack, ExitStack() as stack:
        if in_place := path.is_dir():
            members = folder_members(path, limits)
        else:
            members = file_members(stack.enter_context(path.open("rb")), path.name, limits)
        contents = ingest(members, limits, pack, lambda _: None, options, table, in_place)

        def read(image: Entry) -> bytes:
            if image.offset < 0:
                return Path(path, contents.root, image.file).read_bytes()
            pack.seek(image.offset)
            return pack.read(image.size)

        yield contents, read
