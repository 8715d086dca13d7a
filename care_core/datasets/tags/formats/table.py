"""The user's own table, with only its tags changed."""

from functools import cache

from care_core.datasets.exporting.base import Export, File
from care_core.datasets.exporting.corrections import Changes, Corrector
from care_core.datasets.exporting.stored_tables import StoredTable
from care_core.datasets.formats import table as of_classes
from care_core.datasets.tags import corrections
from care_core.datasets.tags.cells import split
from care_core.datasets.tags.formats import coco, cvat, label_studio
from care_core.datasets.tags.renames import renames_in
from care_core.errors import ConflictError, some


def write(export: Export) -> File:
    for table in export.tables():
        key = table.key()[0]
        mark = key["style"]["separator"] if not key["names"] and key["style"]["sample"] is None else None
        if mark and (unfit := [name for name in export.results.classes if len(split(name, mark)) > 1]):
            raise ConflictError(
                f"In {table.name!r}, {mark!r} parts the tags, so it cannot hold {some(unfit)}. Give them other names "
                "with class_map, or use the export csv."
            )
    renames = cache(lambda: renames_in(row for page in export.results.pages() for row in page))

    def editor(table: StoredTable, changes: Changes) -> Corrector:
        return corrections.editor(table, changes, renames())

    own = {"coco": coco.rewrite, "cvat": cvat.rewrite, "label-studio": label_studio.rewrite}
    return of_classes.write(export, editor, own)
