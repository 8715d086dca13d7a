"""CSV and its kin, as spreadsheets and people save them."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document, NotLabelsError
from care_core.datasets.tables.base import PADDING, Editor, Rows, Table, rows_for, text_of
from care_core.datasets.tables.headings import SAMPLE_ROWS, Header, find_header
from care_core.datasets.tables.labels_csv import escape, unescape
from care_core.errors import InputError

SUFFIXES = ("csv", "tsv", "tab", "txt", "lst", "")
_DELIMITERS = ",;\t| "

csv.field_size_limit(2**30)  # Masks and captions in other columns pass the default.


def lines(document: Document, codec: str) -> Iterator[str]:
    with io.TextIOWrapper(document.open(), codec, newline="") as text:
        yield from text


def encoder(codec: str) -> codecs.IncrementalEncoder:
    """Unicode stays as it came. Other text may not hold a new class, and becomes the UTF-8 that Excel recognises."""
    codec = "utf_8" if codec == "ascii" else codec
    return codecs.getincrementalencoder(codec if codec.startswith("utf") else "utf_8_sig")("backslashreplace")


def _records(document: Document, codec: str, delimiter: str) -> Iterator[tuple[int, list[str], str]]:
    """Each row's number, its cells, and its very text."""
    raw: list[str] = []

    def source() -> Iterator[str]:
        for line in lines(document, codec):
            raw.append(line)
            yield line

    for number, cells in enumerate(csv.reader(source(), delimiter=delimiter, skipinitialspace=True), start=1):
        yield number, [unescape(cell.rstrip(PADDING)) for cell in cells], "".join(raw)
        raw.clear()


def read(document: Document, context: Context) -> Table:
    codec = context.text(document)[1]
    headers: dict[str, Header] = {}
    for delimiter in _DELIMITERS:
        if delimiter == " " and any(header.width > 1 for header in headers.values()):
            break
        sample = [record[:2] for record in islice(_records(document, codec, delimiter), SAMPLE_ROWS)]
        if header := find_header(sample, document, context, by_spaces=delimiter == " "):
            headers[delimiter] = header
    if not headers:
        raise NotLabelsError("it names none of the images")
    delimiter, header = max(headers.items(), key=lambda item: (item[1].matches, item[1].width > 1, bool(item[1].row)))

    def rows() -> Rows:
        for number, cells, raw in _records(document, codec, delimiter):
            if raw.count('"') % 2 and any("\n" in cell or "\r" in cell for cell in cells):
                raise InputError(f"In {document.path!r}, row {number} opens a quotation mark that is never closed.")
            if number > header.row:
                yield number, cells

    form = {"codec": codec, "delimiter": delimiter, "header": header.row, "unheaded": header.unheaded}
    return Table(header.columns, rows, form, typed=False)


def rewrite(document: Document, form: dict[str, Any], editor: Editor) -> Iterator[bytes]:
    """Rows that do not change go back letter for letter."""
    delimiter, encode, ending = form["delimiter"], encoder(form["codec"]).encode, "\n"
    for number, cells, raw in _records(document, form["codec"], delimiter):
        shift = form.get("unheaded", 0) if number == form.get("header") else 0
        rows = [
            _edited(raw, changes, delimiter, shift) if changes else raw
            for changes in rows_for(editor.edit(number, cells))
        ]
        own = raw[len(raw.rstrip("\r\n")) :]  # The last line may have none.
        yield encode(("" if own else ending).join(rows))
        ending = own or ending


def _edited(raw: str, changes: dict[int, Any], delimiter: str, shift: int) -> str:
    fields, ending = _fields(raw, delimiter)
    fields += [""] * (max(changes) + 1 - shift - len(fields))
    for column, value in ((column - shift, value) for column, value in changes.items()):
        padding = fields[column][: len(fields[column]) - len(fields[column].lstrip(" "))]
        fields[column] = padding + _quoted(str(escape(text_of(value))), delimiter)
    return delimiter.join(fields) + ending


def _fields(raw: str, delimiter: str) -> tuple[list[str], str]:
    """A row's cells with their quotation marks and padding, and its line end."""
    body, mark = raw.rstrip("\r\n"), re.escape(delimiter)
    return re.findall(rf'( *(?:"(?:[^"]|"")*+")?[^{mark}]*){mark}', body + delimiter), raw[len(body) :]


def _quoted(cell: str, delimiter: str) -> str:
    if cell.startswith(" ") or any(mark in cell for mark in f'"\r\n{delimiter}'):
        return '"' + cell.replace('"', '""') + '"'
    return cell
