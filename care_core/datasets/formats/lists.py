"""Text lists of `path number`, as ImageNet-LT, WebVision and Clothing1M have. A list of paths alone gives a split."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile
from string import whitespace
from typing import Any

from care_core.datasets.images import decoding
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document
from care_core.datasets.scanning.splits import only_split
from care_core.datasets.tables.base import PADDING, Editor, Rows, Table, rows_for, text_of
from care_core.datasets.tables.delimited import encoder, lines
from care_core.datasets.tables.headings import SAMPLE_ROWS

_NUMBERS = re.compile(r"-?\d+(\s+-?\d+)*")
_NUMBER = re.compile(r"-?[\d.]+")
_ENDING = re.compile(rf"\.({'|'.join(sorted(decoding.SUFFIXES))})(?=\s|\Z)", re.IGNORECASE)


def _parse(line: str, first: bool = False) -> tuple[str, str]:
    """A line's path and what follows it. The path may hold spaces, unless it is the `first` word."""
    line = line.rstrip(PADDING + whitespace)
    if first:
        path, *rest = line.split(maxsplit=1) or [""]
        return path, "".join(rest)
    if ending := _ENDING.search(line):
        return line[: ending.end()].strip(), line[ending.end() :].strip()
    words = line.strip().rsplit(maxsplit=1)
    return (words[0], words[1]) if len(words) == 2 and _NUMBERS.fullmatch(words[1]) else (line.strip(), "")


def _cells(line: str, first: bool) -> list[Any]:
    path, rest = _parse(line, first)
    return [path, rest.split() if _NUMBERS.fullmatch(rest) and " " in rest else rest]


def read(document: Document, context: Context) -> Table | None:
    if document.suffix not in ("txt", "lst", "list"):
        return None
    codec, forced = context.text(document)[1], context.options.format == "lists"

    def numbered() -> Iterator[tuple[int, str]]:
        return (pair for pair in enumerate(lines(document, codec), start=1) if not pair[1].startswith("#"))

    def named(paths: Iterable[str]) -> int:
        return sum(context.names_image(path, document) for path in paths)

    sample = [line for _, line in islice(numbered(), SAMPLE_ROWS) if line.strip(PADDING + whitespace)]
    paths, starts = ([_parse(line, first)[0] for line in sample] for first in (False, True))
    first = named(starts) > named(paths)
    if sample and not forced:
        fits = named(starts[:1]) if first else named(paths) or all(map(_ENDING.search, paths))
        if not fits or _has_header(sample) or _has_columns([_parse(line, first) for line in sample], first, context):
            return None

    def rows() -> Rows:
        return ((number, _cells(line, first)) for number, line in numbered())

    values = {text_of(label) for _, (_, label) in rows()} - {""}
    are_named = len(set(map(only_split, values)) - {None}) > 1 and all(map(only_split, values))
    are_splits = are_named or bool(
        re.search("partition|^splits?\\.", document.name) and len(values) <= 3 and not forced
    )
    columns, labels = (["file", "split"], []) if values and are_splits else (["file", "label"], [1] * bool(values))
    return Table(columns, rows, {"codec": codec, "first": first}, file=0, labels=labels, numbered=True)


def _has_header(sample: list[str]) -> bool:
    """Whether a line of words heads several columns of numbers, as in CelebA."""
    above = list(takewhile(lambda line: not _ENDING.search(line), sample))
    widths = {len(rest.split()) * bool(_NUMBERS.fullmatch(rest)) for _, rest in map(_parse, sample[len(above) :])}
    return bool(above) and len(widths) == 1 and min(widths) > 1 and len(above[-1].split()) - min(widths) in (0, 1)


def _has_columns(sample: list[tuple[str, str]], first: bool, context: Context) -> bool:
    """Whether more than one label follows each path. Names with spaces seldom all have as many words."""
    if "\t" in sample[0][0] or any("\t" in rest for _, rest in sample):
        return True
    rests = [rest.split() for _, rest in sample]
    if len(set(map(len, rests))) > 1 or len(rests[0]) < 2:
        return False
    columns = list(zip(*rests, strict=True))
    has_split = any(all(map(only_split, column)) for column in columns)
    are_numbers = [all(map(_NUMBER.fullmatch, column)) for column in columns]
    return has_split or bool(context.options.label_column) or (sum(are_numbers) > 1 and (first or not all(are_numbers)))


def rewrite(document: Document, form: dict[str, Any], editor: Editor) -> Iterator[bytes]:
    encode, first = encoder(form["codec"]).encode, form.get("first", False)
    for number, line in enumerate(lines(document, form["codec"]), start=1):
        body, rows = line.rstrip("\r\n"), rows_for(editor.edit(number, cells := _cells(line, first)))
        start, ending = cells[0] + ("\t" if "\t" in body else " "), line[len(body) :]
        bodies = [(start + _as_words(changes[1])).rstrip() if 1 in changes else body for changes in rows]
        yield encode((ending or "\n").join(bodies) + ending * bool(bodies))


def _as_words(cell: Any) -> str:
    return " ".join(word for label in (cell if isinstance(cell, list) else [cell]) for word in text_of(label).split())
