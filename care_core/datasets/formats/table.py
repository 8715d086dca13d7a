"""Any table with a column of file names or ids, as Kaggle's are. An export is the user's own, with corrected labels."""

import mimetypes
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from care_core.datasets import tables
from care_core.datasets.archives.streams import gathered
from care_core.datasets.archives.zip_stream import MEDIA_TYPE, zip_stream
from care_core.datasets.exporting.base import Export, File
from care_core.datasets.exporting.corrections import Changes, Corrections, Corrector
from care_core.datasets.exporting.names import Names, safe
from care_core.datasets.exporting.stored_tables import StoredTable
from care_core.datasets.formats import readers
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import CORRECTED, Document, NotLabelsError, suffix_of
from care_core.datasets.tables.base import Editor, Table
from care_core.errors import ConflictError
from care_core.schemas.formats import EXPORT_FILES

MakeEditor = Callable[[StoredTable, Changes], Corrector]
Rewrite = Callable[[Document, dict[str, Any], Editor], Iterable[bytes]]

rewrite = tables.rewrite


def read(document: Document, context: Context) -> Table | None:
    if not document.uploaded and ("submission" in document.name or "prediction" in document.name):
        raise NotLabelsError("a submission or predictions, which are read only if given as the label table")
    table = tables.read(document, context)
    if (
        table
        and not document.uploaded
        and ({"given_label", "suggested_label"} <= set(table.columns) or "labels_so_far" in table.columns)
    ):
        raise NotLabelsError("the results of an earlier cleaning")
    return table


def _corrected(export: Export, editor: MakeEditor) -> Iterator[tuple[StoredTable, Corrector]]:
    changed, dropped, listed = {}, set(), defaultdict[str, set[str | None]](set)
    for link in (link for table in export.tables() if export.revised for link in table.key()[1] if link.file):
        listed[str(link.file)].add(link.label)
    for row in (row for page in export.results.pages() for row in page):
        outdated = listed.pop(row.file, {row.label}) != {row.label}
        if row.dropped:
            dropped.add(row.file)
        elif (row.changed or outdated) and export.wants(row):
            changed[row.file] = row.label
    dropped |= listed.keys()  # Removed or moved since their table came.
    changes = Changes(changed, dropped, set(filter(None, changed.values())), export.changed_only)
    return ((table, editor(table, changes)) for table in export.tables())


def _split_name(path: str) -> tuple[str, str]:
    suffix = path[-len(suffix_of(path)) - 1 :] if suffix_of(path) else ""
    return "/".join(map(safe, path.removesuffix(suffix).split("/"))), suffix or ".csv"


def write(export: Export, editor: MakeEditor = Corrections, own: Mapping[str, Rewrite] = {}) -> File:
    """`own` takes the place of some layouts' `rewrite`."""
    if not (stored := export.tables()):
        raise ConflictError("The dataset came without a label table. Use the export csv, which lists every image.")

    def files() -> Iterator[tuple[str, Iterable[bytes]]]:
        names, lists = Names(), set()
        for table, corrections in _corrected(export, editor):
            rewritten = own.get(table.layout) or readers()[table.layout].rewrite
            yield names.unique(*_split_name(table.name)), rewritten(table.document, corrections.form, corrections)
            text = "".join(f"{number} {' '.join(name.split())}\n" for number, name in corrections.names.items())
            if corrections.needs_names and text not in lists:
                lists.add(text)
                yield names.unique("classes", ".txt"), [text.encode()]

    key = stored[0].key()[0]
    if len(stored) > 1 or ((key["names"] or key["kind"] == "int") and next(_corrected(export, editor))[1].needs_names):
        return File(EXPORT_FILES["table"], MEDIA_TYPE, lambda: zip_stream(files()))
    stem, suffix = _split_name(stored[0].name.rpartition("/")[2])
    name = f"{stem.removesuffix(CORRECTED[:-1])}{CORRECTED}{suffix[1:]}"
    media_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
    return File(name, media_type, lambda: gathered(next(files())[1]))
