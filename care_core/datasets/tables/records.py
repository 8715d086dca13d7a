"""JSON: one object on each line, a list of objects, or an object from file names to labels."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import DamagedError, Document, NotLabelsError
from care_core.datasets.tables.base import MAX_COLUMNS, Editor, Table
from care_core.datasets.tables.delimited import lines
from care_core.datasets.tables.headings import SAMPLE_ROWS

SUFFIXES = ("jsonl", "ndjson", "json")


def parse(text: str, where: str = "it") -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DamagedError(f"{where} is not valid JSON ({error})") from None


def load(document: Document, codec: str) -> Any:
    return parse(document.read().decode(codec))


def dump(value: object, indent: int | None = None) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=indent).encode(errors="backslashreplace")


def dump_list(items: Iterable[object]) -> Iterator[bytes]:
    yield b"["
    for number, item in enumerate(items):
        yield (b",\n" if number else b"\n") + dump(item)
    yield b"\n]\n"


def _by_line(document: Document, codec: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines(document, codec), start=1):
        if line.strip():
            yield number, parse(line, f"line {number}")


def _whole(value: Any) -> list[tuple[int, Any]]:
    items = [{"file": file, "label": label} for file, label in value.items()] if isinstance(value, dict) else value
    return list(enumerate(items, start=1))


def read(document: Document, context: Context) -> Table:
    head = document.head()
    by_line = not head.startswith(b"[") and bool(document.suffix != "json" or re.search(rb"}[ \t]*[\r\n]\s*{", head))
    # Other JSON, such as a large file of boxes, is not even parsed.
    if not by_line and not re.match(rb'\[\s*{|{\s*"[^"]*"\s*:\s*+(?!\[\s*[{\[]|{)', head):
        raise NotLabelsError("it is neither a list of records nor a map from files to labels")
    codec = context.text(document)[1]
    whole = [] if by_line else _whole(load(document, codec))

    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, record in _by_line(document, codec) if by_line else whole:
            if not isinstance(record, dict):
                raise DamagedError(f"record {number} is not a JSON object")
            yield number, record

    keys: dict[str, None] = {}
    for _, record in records():
        keys.update(dict.fromkeys(record))
        if len(keys) > MAX_COLUMNS // SAMPLE_ROWS:
            break
    columns = list(islice(keys, MAX_COLUMNS))
    form = {"codec": codec, "by_line": by_line, "columns": columns}
    return Table(columns, lambda: ((number, [*map(record.get, columns)]) for number, record in records()), form)


def rewrite(document: Document, form: dict[str, Any], editor: Editor) -> Iterator[bytes]:
    def edited(records: Iterable[tuple[int, Any]]) -> Iterator[dict[str, Any]]:
        for number, record in records:
            if (changes := editor.edit(number, [*map(record.get, form["columns"])])) is not None:
                yield record | {form["columns"][column]: value for column, value in changes.items()}

    if form["by_line"]:
        yield from (dump(record) + b"\n" for record in edited(_by_line(document, form["codec"])))
    elif isinstance(value := load(document, form["codec"]), dict):
        yield dump({record["file"]: record["label"] for record in edited(_whole(value))}, indent=1)
    else:
        yield from dump_list(edited(_whole(value)))
