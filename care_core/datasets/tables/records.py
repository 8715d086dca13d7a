"""JSON: one object on each line, a list of objects, or an object from file names to labels."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from care_core.datasets.images.decoding import without_suffix
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import DamagedError, Document, NotLabelsError
from care_core.datasets.scanning.splits import only_split
from care_core.datasets.tables import headings
from care_core.datasets.tables.base import MAX_COLUMNS, Editor, Table, rows_for
from care_core.datasets.tables.delimited import lines
from care_core.datasets.tables.headings import SAMPLE_ROWS

SUFFIXES = ("jsonl", "ndjson", "json", "manifest")
MOST_DEPTH = 4
Field = tuple[str, ...]  # The keys that lead to a value.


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


def _key(value: Any) -> str:
    """For what a map from files holds for one."""
    return "about" if isinstance(value, dict) else "label"


def _whole(value: Any) -> list[tuple[int, Any]]:
    items = [{"file": file, _key(own): own} for file, own in value.items()] if isinstance(value, dict) else value
    return list(enumerate(items, start=1))


def read(document: Document, context: Context) -> Table:
    head = document.head()
    by_line = not head.startswith(b"[") and bool(document.suffix != "json" or re.search(rb"}[ \t]*[\r\n]\s*{", head))
    # Other JSON, such as a large file of boxes, is not even parsed.
    key = re.match(rb'{\s*"([^"]*)"', head)
    first = key[1].decode(errors="replace") if key else ""
    if not by_line and only_split(first) and (table := _by_split(load(document, context.text(document)[1]))):
        return table
    is_by_file = without_suffix(first) != first or context.names_image(first, document)
    if not by_line and not is_by_file and not re.match(rb'\[\s*{|{\s*"[^"]*"\s*:\s*+(?!\[\s*[{\[]|{)', head):
        raise NotLabelsError("it is neither a list of records nor a map from files to labels")
    codec = context.text(document)[1]
    whole = [] if by_line else _whole(load(document, codec))

    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, record in _by_line(document, codec) if by_line else whole:
            if not isinstance(record, dict):
                raise DamagedError(f"record {number} is not a JSON object")
            yield number, record

    keys: dict[Field, None] = {}
    for _, record in records():
        keys.update(dict.fromkeys(_fields(record)))
        if len(keys) > MAX_COLUMNS // SAMPLE_ROWS:
            break
    outer = {field[:depth] for field in keys for depth in range(1, len(field))}
    # Where a field holds an object in some records and text in others, it stays whole.
    mixed = outer & keys.keys()
    whole_fields = (next((field[:at] for at in range(len(field)) if field[:at] in mixed), field) for field in keys)
    fields = list(islice(dict.fromkeys(whole_fields), MAX_COLUMNS))
    form = {"codec": codec, "by_line": by_line, "fields": fields}
    return Table(
        [".".join(field) for field in fields],
        lambda: ((number, [_get(record, field) for field in fields]) for number, record in records()),
        form,
    )


def _by_split(value: dict[str, Any]) -> Table | None:
    """From each split to its files, each of which may be the first of a list."""
    if not all(only_split(split) and isinstance(items, list) for split, items in value.items()):
        return None
    rows = [[item[0] if isinstance(item, list) and item else item, split] for split in value for item in value[split]]
    is_of_files = all(isinstance(file, str) for file, _ in rows)
    return Table(["file", "split"], lambda: enumerate(rows, start=1), file=0, labels=[]) if is_of_files else None


def _fields(record: dict[str, Any], above: Field = ()) -> Iterator[Field]:
    for key, value in record.items():
        if isinstance(value, dict) and len(above) < MOST_DEPTH and "choices" not in value:
            yield from _fields(value, (*above, key))
        elif value is not None or headings.is_label(key):
            yield *above, key


def _get(value: Any, field: Sequence[str]) -> Any:
    for key in field:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _with(record: Any, field: Sequence[str], value: Any) -> Any:
    if not field:
        return value
    record = record if isinstance(record, dict) else {}
    return record | {field[0]: _with(record.get(field[0]), field[1:], value)}


def rewrite(document: Document, form: dict[str, Any], editor: Editor) -> Iterator[bytes]:
    fields = form.get("fields") or [[column] for column in form["columns"]]  # As release 0.2.0 stored them.

    headings, width = form.get("headings", {}), len(fields)
    beside = fields[editor.columns[0]][:-1] if editor.consensus is None else []
    fields = [*fields, *([*beside, name] for at, name in sorted(headings.items()) if at >= width)]
    renamed = defaultdict[Field, dict[str, str]](dict)  # By the object that holds them.
    for at in (at for at in headings if at < width):
        renamed[tuple(fields[at][:-1])][fields[at][-1]] = headings[at]
    # A new field may take the name of one that is renamed.
    written = [[*field[:-1], headings.get(at, field[-1])] for at, field in enumerate(fields)]

    def edited(records: Iterable[tuple[int, Any]]) -> Iterator[dict[str, Any]]:
        for number, record in records:
            rows = rows_for(editor.edit(number, [_get(record, field) for field in fields]))
            for above, names in renamed.items():
                if isinstance(held := _get(record, above), dict):
                    record = _with(record, above, {names.get(key, key): value for key, value in held.items()})
            for changes in rows:
                own = record
                for column, value in changes.items():
                    own = _with(own, written[column], value)
                yield own

    if form["by_line"]:
        yield from (dump(record) + b"\n" for record in edited(_by_line(document, form["codec"])))
    elif isinstance(value := load(document, form["codec"]), dict) and editor.consensus is None:
        yield dump(
            {record["file"]: record.get("about", record.get("label")) for record in edited(_whole(value))}, indent=1
        )
    else:
        yield from dump_list(edited(_whole(value)))
