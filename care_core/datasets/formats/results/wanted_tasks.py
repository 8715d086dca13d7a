"""The images to label next, as Label Studio tasks. They show no label, since that would sway the annotator."""

from collections.abc import Iterator
from typing import Any

from care_core.datasets.archives.streams import gathered
from care_core.datasets.exporting.base import Export, File
from care_core.datasets.exporting.wanted import wanted
from care_core.datasets.formats.label_studio import Project
from care_core.datasets.tables.records import dump_list
from care_core.schemas.formats import EXPORT_FILES


def write(export: Export) -> File:
    def tasks() -> Iterator[dict[str, Any]]:
        project = Project.of(export)
        for row in wanted(export):
            yield {"data": {"file": row.file, "doubt": round(1 - row.confidence, 4)} | project.image(row)}

    return File(EXPORT_FILES["wanted-tasks"], "application/json", lambda: gathered(dump_list(tasks())))
