from care_core.datasets.exporting.base import Export, File
from care_core.datasets.tables import labels_csv
from care_core.schemas.formats import EXPORT_FILES


def write(export: Export) -> File:
    return File(
        EXPORT_FILES["csv"], "text/csv; charset=utf-8", lambda: labels_csv.write(export.cells(), export.columns)
    )
