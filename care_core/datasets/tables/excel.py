"""Excel workbooks."""

import warnings
import zipfile
from collections.abc import Iterator
from copy import copy
from datetime import datetime
from itertools import accumulate, chain, islice, pairwise, product
from typing import Any

from care_core.datasets.archives.streams import chunks_of, scratch_file
from care_core.datasets.archives.zip_directory import ZipDirectory
from care_core.datasets.archives.zip_stream import EPOCH, zip_stream
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import DamagedError, Document, NotLabelsError
from care_core.datasets.tables.base import Editor, Rows, Table, rows_for
from care_core.datasets.tables.headings import SAMPLE_ROWS, find_header
from care_core.errors import CareError, InputError, some

SUFFIXES = ("xlsx",)

warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions that it does not read.


def _rows(sheet: Any) -> Rows:
    sheet.reset_dimensions()  # Some programs state them wrongly.
    try:
        yield from enumerate(sheet.iter_rows(values_only=True), start=1)
    except Exception as error:  # openpyxl raises many types on damaged data.
        raise DamagedError(f"the workbook is damaged ({error})") from None


def read(document: Document, context: Context) -> Table:
    from openpyxl import load_workbook

    try:
        size = 0
        for part in ZipDirectory(lambda at, size: document.read_at(document.offset + at, size), document.size):
            context.scan.spend(part.file_size, files=1)
            context.limits.check_table(document.path, size := size + part.file_size)
        sheets = load_workbook(document.open(), read_only=True, data_only=True).worksheets
    except CareError:
        raise
    except Exception as error:
        raise DamagedError(f"it is not a whole Excel workbook ({error})") from None
    headers = {sheet: find_header(list(islice(_rows(sheet), SAMPLE_ROWS)), document, context) for sheet in sheets}
    found = {sheet: header for sheet, header in headers.items() if header}
    found = {sheet: header for sheet, header in found.items() if header.matches} or found
    if not found:
        raise NotLabelsError("it names none of the images")
    if len(found) > 1:
        names = some(sheet.title for sheet in found)
        raise InputError(f"In {document.path!r}, the sheets {names} all name images. Save each as a file of its own.")
    ((sheet, header),) = found.items()
    form = {"sheet": sheets.index(sheet), "header": header.row}
    return Table(header.columns, lambda: islice(_rows(sheet), header.row, None), form, typed=False)


def rewrite(document: Document, form: dict[str, Any], editor: Editor) -> Iterator[bytes]:
    from openpyxl import load_workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.writer.excel import ExcelWriter

    book = load_workbook(document.open())
    sheet = book.worksheets[form["sheet"]]
    for merged in [one for one in sheet.merged_cells.ranges if one.max_row > form["header"]]:
        sheet.unmerge_cells(str(merged))  # Such a cell cannot be written to.
    values = load_workbook(document.open(), read_only=True, data_only=True).worksheets[form["sheet"]]
    edits = [rows_for(editor.edit(number, cells)) for number, cells in _rows(values)]
    _make_room(sheet, list(map(len, edits)))
    for number, changes in enumerate(chain.from_iterable(edits), start=1):
        for column, value in changes.items():
            cell = sheet.cell(number, column + 1)
            cell.value = ILLEGAL_CHARACTERS_RE.sub("\ufffd", value) if isinstance(value, str) else value
            if isinstance(value, str):
                cell.data_type = "s"  # Never a formula.
    book.properties.created = book.properties.modified = datetime(*EPOCH)
    with scratch_file() as saved:
        ExcelWriter(book, zipfile.ZipFile(saved, "w")).save()
        with zipfile.ZipFile(saved) as parts:  # Packed again, without the time of day.
            yield from zip_stream((name, chunks_of(parts.open(name))) for name in parts.namelist())


def _make_room(sheet: Any, counts: list[int]) -> None:
    """Repeats each row as often as it is counted, which may be never."""
    from openpyxl.formula.translate import Translator
    from openpyxl.utils import get_column_letter

    width, places = sheet.max_column, list(accumulate(counts, initial=1))
    moves = [(row, places[row - 1] - row) for row, count in enumerate(counts, start=1) if count]
    # In this order, no row lands on one that has yet to move.
    for row, shift in [*(one for one in moves if one[1] < 0), *(one for one in reversed(moves) if one[1] > 0)]:
        sheet.move_range(f"A{row}:{get_column_letter(width)}{row}", rows=shift, translate=True)
    for first, end in pairwise(places):
        for row, column in product(range(first + 1, end), range(1, width + 1)):
            old, new = sheet.cell(first, column), sheet.cell(row, column)
            is_formula = old.data_type == "f" and isinstance(old.value, str)
            new.value = (
                Translator(old.value, old.coordinate).translate_formula(new.coordinate) if is_formula else old.value
            )
            new.data_type, new._style = old.data_type, copy(old._style)
    if places[-1] <= len(counts):
        sheet.delete_rows(places[-1], len(counts) + 1 - places[-1])
