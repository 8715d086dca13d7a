"""Label Studio tasks, with our suggestions as predictions."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from care_core.datasets.archives.streams import gathered
from care_core.datasets.exporting.base import Export, File
from care_core.datasets.formats.label_studio import choice
from care_core.datasets.tables.records import dump_list
from care_core.schemas.reading import EXPORT_FILES


def write(export: Export) -> File:
    def tasks() -> Iterator[dict[str, Any]]:
        # A dataset from Label Studio keeps its images' addresses and its project's names, so that the tasks fit it.
        field, control, target, addresses = "image", "choice", "image", dict[str | None, str]()
        for table in export.tables():
            if table.layout == "label-studio":
                key, links = table.key()
                field, control = key["file_heading"], key["heading"] or control
                target = key["form"].get("controls", {}).get(control, target)
                addresses |= {link.file: link.name for link in links}
        for row in export.kept():
            address = addresses.get(row.file) or f"/data/local-files/?d={quote(row.file)}"
            data = {"file": row.file, "split": row.split, "given_label": row.given_label, "action": row.action}
            label, score = (row.label, 1.0) if row.decision else (row.suggested_label, row.confidence)
            result = [choice(control, target, label)] if label else []
            yield {
                "data": data | {field: address},
                "predictions": [{"model_version": "care", "score": score, "result": result}],
            }

    return File(EXPORT_FILES["label-studio"], "application/json", lambda: gathered(dump_list(tasks())))
