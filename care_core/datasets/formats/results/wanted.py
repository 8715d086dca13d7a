"""The images to label next, as a table."""

from collections.abc import Iterator

from care_core.datasets.exporting.base import Export, File
from care_core.datasets.exporting.wanted import wanted
from care_core.datasets.tables import labels_csv
from care_core.datasets.tables.rows import KEYS
from care_core.schemas.formats import EXPORT_FILES

COLUMNS = (
    "split",
    "doubt",
    "labels_so_far",
    "labelled_by",
)  # After those that name the item. A set of tags is one label.


def write(export: Export) -> File:
    keys = KEYS[export.results.task]

    def chunks() -> Iterator[bytes]:
        rows = (
            (
                *(key.of(row) for key in keys),
                *(row.split, round(1 - row.confidence, 4)),
                len(row.cast) or int(row.given_label is not None),
                "; ".join(dict.fromkeys(vote.annotator for vote in row.cast if vote.annotator)),
            )
            for row in wanted(export)
        )
        return labels_csv.write([rows], [*(key.column for key in keys), *COLUMNS])

    return File(EXPORT_FILES["wanted"], "text/csv; charset=utf-8", chunks)
