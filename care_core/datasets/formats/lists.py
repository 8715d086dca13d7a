"""Text lists of `path number`, as ImageNet-LT, WebVision and Clothing1M have. A list of paths alone gives a split."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from care_core.datasets.images import decoding
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document
from care_core.datasets.tables.base import Editor, Rows, Table, text_of
from care_core.datasets.tables.delimited import encoder, lines
from care_core.datasets.tables.headings import SAMPLE_ROWS

_NUMBERS = re.compile(r"-?\d+(\s+-?\d+)*")
_ENDING = re.compile(rf"\.({'|'.join(sorted(decoding.SUFFIXES))})(?=\s|\Z)", re.IGNORECASE)


def _parse(line: str) -> tuple[str, str]:
    """A line's path, which may hold spaces, and what follows it."""
    if ending := _ENDING.search(line):
        return line[: ending.end()].strip(), line[ending.end() :].strip()
    words = line.strip().rsplit(maxsplit=1)
    return (words[0], words[1]) if len(words) == 2 and _NUMBERS.fullmatch(words[1]) else (line.strip(), "")


def _cells(line: str) -> list[Any]:
    path, rest = _parse(line)
    return [path, rest.split() if _NUMBERS.fullmatch(rest) and " " in rest else rest]


def read(document: Document, context: Context) -> Table | None:
    forced = context.options.format == "lists"
    if document.suffix not in ("txt", "lst", "list"):
        return None
    codec = context.text(document)[1]

    def rows() -> Rows:
        numbered = enumerate(lines(document, codec), start=1)
        return ((number, _cells(line)) for number, line in numbered if not line.startswith("#"))

    sample = [cells for _, cells in islice(rows(), SAMPLE_ROWS) if cells[0]]
    if not forced and sample:
        is_table = any("\t" in text_of(label) for _, label in sample) or "\t" in sample[0][0]
        plain_paths = all(_ENDING.search(path) for path, _ in sample)
        if is_table or not (plain_paths or any(context.names_image(path, document) for path, _ in sample)):
            return None
    labels = [1] if any(label for _, (_, label) in rows()) else []
    return Table(["file", "label"], rows, {"codec": codec}, file=0, labels=labels, numbered=True)


def rewrite(document: Document, form: dict[str, Any], editor: Editor) -> Iterator[bytes]:
    encode = encoder(form["codec"]).encode
    for number, line in enumerate(lines(document, form["codec"]), start=1):
        if (changes := editor.edit(number, _cells(line))) is None:
            continue
        if 1 in changes:
            body, (path, _) = line.rstrip("\r\n"), _parse(line)
            gap = "\t" if "\t" in body else " "
            line = f"{path}{gap}{' '.join(text_of(changes[1]).split())}".rstrip() + line[len(body) :]
        yield encode(line)
