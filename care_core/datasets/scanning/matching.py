"""Which image a table's cell names. People write paths from any folder, as URLs, and without their extension."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple
from urllib.parse import parse_qs, unquote

from care_core.datasets.contents import composed
from care_core.datasets.images.decoding import without_suffix
from care_core.datasets.scanning.splits import only_split, split_of
from care_core.schemas.resources import Split

_URL = re.compile(r"[a-z][a-z\d+]+://|/data/", re.IGNORECASE)
_UPLOAD_PREFIX = re.compile(r"(?<=/)[\da-f]{8}-(?=[^/]+\Z)")  # Label Studio's.
_PUNCTUATION = re.compile(r"(?<!\d)[\s_(),'&]|[\s_(),'&](?!\d)")  # Between digits it parts two numbers.
_MOST_COMPARED = 64
_MOST_DEPTH = 8


class Match(NamedTuple):
    path: str
    distance: int  # 0 where the path ends in the very cell. Of two rows for one image, the nearer has it.
    same_folder: bool | None = None  # Whether the cell names the image's own folder, where it names any.


class Hints(NamedTuple):
    """What else is known of a row, to tell images of the same name apart."""

    folder: str = ""  # The table's own.
    split: Split | None = None
    label: str | None = None


def _folded(part: str) -> str:
    """Without what file systems, spreadsheets and upload forms change: case, accents' form, zeros and punctuation."""
    return _PUNCTUATION.sub("", composed(part).casefold()).lstrip("0")


def _key(parts: Sequence[str]) -> str:
    return "/".join(map(_folded, parts))


def _spellings(cell: str) -> Iterator[str]:
    yield (name := cell.strip().replace("\\", "/"))
    if _URL.match(name):
        path, _, query = name.partition("?")
        name = "/" + parse_qs(query)["d"][0] if "d" in parse_qs(query) else unquote(path)
        yield name
        if (plain := _UPLOAD_PREFIX.sub("", name)) != name:
            yield plain
    elif "%" in name:
        yield unquote(name)


class Matcher:
    def __init__(self, paths: Collection[str], masks: Collection[str] = ()) -> None:
        self._paths, self._masks = paths, masks
        self._endings: dict[int, dict[str, str | list[str]]] = {}

    def find(self, cell: str, hints: Hints) -> list[Match]:
        """The best matches: one, none, or several that nothing tells apart."""
        if (path := hints.folder + cell) in self._paths:
            return [Match(path, 0, "/" in cell or None)]
        for name in _spellings(cell[:4096]):
            parts = [part for part in name.split("/") if part not in ("", ".", "..")]
            if parts and (found := self._find(parts, hints)):
                return found
        return []

    def _find(self, parts: list[str], hints: Hints) -> list[Match]:
        for depth in range(min(len(parts), _MOST_DEPTH), 0, -1):
            tail = parts[-depth:]
            paths = self._ending_in(tail)
            if len(paths) > 1 and hints.label:
                paths = self._ending_in([hints.label, *tail]) or paths
            if len(paths) > _MOST_COMPARED:
                return [Match(path, 0) for path in paths[:2]]
            if depth < len(parts) and _folded(parts[-depth - 1]) in self._folders:
                # `dog/1.jpg` is not `cat/1.jpg`, but `/home/cat/1.jpg` may well be `1.jpg`.
                paths = [path for path in paths if path.count("/") < depth]
            if split := depth < len(parts) and only_split(parts[-depth - 1]):
                paths = [path for path in paths if _split_in(path) in (None, split)]
            if paths:
                paths = _nearest(paths, "/".join(tail), hints, self._masks)
                distance, same = 2 * (len(parts) - depth), depth > 1 if len(parts) > 1 else None
                return [Match(path, distance + (not _ends_in(path, "/".join(tail))), same) for path in paths]
        return []

    def _ending_in(self, tail: list[str]) -> list[str]:
        index = self._index(len(tail))
        *folders, name = tail
        for stem in dict.fromkeys([without_suffix(name), name]):
            if found := index.get(_key([*folders, stem])):
                return [found] if isinstance(found, str) else found
        return []

    def _index(self, depth: int) -> dict[str, str | list[str]]:
        if depth not in self._endings:
            index = self._endings[depth] = {}
            for path in self._paths:
                if len(parts := without_suffix(path).split("/")) >= depth:
                    known = index.setdefault(key := _key(parts[-depth:]), path)
                    if isinstance(known, list):
                        known.append(path)
                    elif known is not path:
                        index[key] = [known, path]
        return self._endings[depth]

    @cached_property
    def _folders(self) -> set[str]:
        return {
            _folded(part) for folder in {path.rpartition("/")[0] for path in self._paths} for part in folder.split("/")
        }


def _ends_in(path: str, name: str) -> bool:
    return f"/{path}".endswith(f"/{name}") or f"/{without_suffix(path)}".endswith(f"/{name}")


def _split_in(path: str) -> Split | None:
    return next(filter(None, map(split_of, reversed(path.split("/")[:-1]))), None)


def _nearest(paths: list[str], name: str, hints: Hints, masks: Collection[str]) -> list[str]:
    tests: list[Callable[[str], bool]] = [
        lambda path: _ends_in(path, name),
        lambda path: path not in masks,
        lambda path: path.startswith(hints.folder),
        lambda path: bool(hints.split) and hints.split in map(split_of, path.split("/")[:-1]),
    ]
    for test in tests:
        if len(paths) > 1:
            paths = list(filter(test, paths)) or paths
    return paths
