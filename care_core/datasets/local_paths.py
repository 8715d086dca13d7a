"""A table whose rows name files on this machine."""

import os
from functools import lru_cache
from pathlib import Path

from care_core.datasets.archives.members import Member
from care_core.datasets.images.decoding import without_suffix
from care_core.datasets.layout.columns import find_columns
from care_core.datasets.limits import Limits
from care_core.datasets.scanning.documents import NotLabelsError
from care_core.datasets.scanning.matching import Hints, Match, Matcher
from care_core.datasets.tables.base import cell_at, text_of
from care_core.datasets.tables.lone import lone_table
from care_core.schemas.reading import ReadOptions


class _OnDisk(Matcher):
    """Finds only what is named as an image, so that a table cannot send any other file to a server."""

    def __init__(self, folder: Path) -> None:
        self._starts = folder, Path.cwd()
        self._found = lru_cache(4096)(self._look)

    def find(self, cell: str, hints: Hints) -> list[Match]:
        return self._found(cell.strip().replace("\\", "/").removeprefix("file://"))

    def _look(self, name: str) -> list[Match]:
        if without_suffix(name) == name or name.startswith("//"):
            return []
        paths = (os.path.normpath(folder / os.path.expanduser(name)) for folder in self._starts)  # noqa: PTH111
        return [Match(path, 0) for path in paths if os.path.isfile(path)][:1]  # noqa: PTH113


def named_files(table: Member, folder: Path, limits: Limits, options: ReadOptions) -> dict[str, Path]:
    """The files, by their paths from the folder that they all share. Relative paths start at the table's `folder`."""
    disk, paths = _OnDisk(folder.absolute()), set[str]()
    with lone_table(table, "a table of image paths", (), limits, options, disk) as (rows, document, context):
        column = find_columns(rows, document, context).file
        for count, (_, cells) in enumerate(rows.rows(), start=1):
            limits.check_files(count)
            paths.update(match.path for match in disk.find(text_of(cell_at(cells, column)), Hints()))
        if not paths:
            raise NotLabelsError("it names no image file that exists. Give the images, and the table as --labels")
    root = os.path.commonpath([str(Path(path).parent) for path in paths])
    return {Path(path).relative_to(root).as_posix(): Path(path) for path in sorted(paths)}
