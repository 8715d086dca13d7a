"""Label Studio's exports: JSON, JSON-MIN and CSV. Each set of choices is a column."""

import re
from collections.abc import Iterator
from typing import Any

from care_core.datasets import tables
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import DamagedError, Document
from care_core.datasets.tables import records
from care_core.datasets.tables.base import Editor, Rows, Table
from care_core.datasets.tables.headings import LABEL, plain

# The columns of the flat exports that are neither a task's data nor its labels.
_BOOKKEEPING = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}


def read(document: Document, context: Context) -> Table | None:
    head = document.head()
    if document.suffix == "json" and re.match(rb"\[\s*{", head) and re.search(rb'"annotations"\s*:\s*\[', head):
        codec = context.text(document)[1]
        tasks = records.load(document, codec)
        if isinstance(tasks[0].get("data"), dict):
            return _from_tasks(tasks, codec)
    if (b"annotation_id" in head and b"annotator" in head) or context.options.format == "label-studio":
        if table := tables.read(document, context):
            own = [at for at, name in enumerate(table.columns) if name not in _BOOKKEEPING]
            table.labels = [at for at in own if LABEL.fullmatch(plain(table.columns[at]))] or own
        return table
    return None


def _choices(task: dict[str, Any]) -> list[dict[str, Any]]:
    """The results that count: not cancelled, and of the ground truth alone where one is marked."""
    annotations = [one for one in task.get("annotations") or [] if not one.get("was_cancelled")]
    annotations = [one for one in annotations if one.get("ground_truth")] or annotations
    results = (result for one in annotations for result in one.get("result") or [])
    return [result for result in results if "choices" in (result.get("value") or {})]


def _cells(task: dict[str, Any], form: dict[str, Any]) -> list[Any]:
    chosen: dict[str, list[Any]] = {control: [] for control in form["controls"]}
    for result in _choices(task):
        chosen[str(result.get("from_name", "choice"))] += result["value"]["choices"]
    return [*chosen.values(), *map(task["data"].get, form["data"])]


def _from_tasks(tasks: list[Any], codec: str) -> Table:
    try:
        results = (result for task in tasks for result in _choices(task))
        controls = {str(one.get("from_name", "choice")): str(one.get("to_name", "image")) for one in results}
        data = list(dict.fromkeys(key for task in tasks for key in task["data"]))
        form = {"codec": codec, "controls": controls, "data": data}
        cells = [_cells(task, form) for task in tasks]
    except (AttributeError, KeyError, TypeError) as error:
        raise DamagedError(f"it is not a whole Label Studio export ({error!r})") from None

    def rows() -> Rows:
        return enumerate(cells, start=1)

    return Table([*controls, *data], rows, form, labels=list(range(len(controls))), exact=True)


def choice(control: str, target: str, label: str) -> dict[str, Any]:
    return {"from_name": control, "to_name": target, "type": "choices", "value": {"choices": [label]}}


def rewrite(document: Document, form: dict[str, Any], editor: Editor) -> Iterator[bytes]:
    def edited() -> Iterator[dict[str, Any]]:
        controls: list[tuple[str, str]] = list(form["controls"].items())
        for number, task in enumerate(records.load(document, form["codec"]), start=1):
            if (changes := editor.edit(number, _cells(task, form))) is None:
                continue
            for column, labels in changes.items():
                if column >= len(controls):
                    task["data"][form["data"][column - len(controls)]] = labels
                elif results := [
                    one for one in _choices(task) if one.get("from_name", "choice") == controls[column][0]
                ]:
                    for result in results:
                        result["value"]["choices"] = labels
                elif labels:
                    added = {"result": [choice(*controls[column], labels[0])]}
                    task["annotations"] = [*(task.get("annotations") or []), added]
            yield task

    yield from records.dump_list(edited()) if "controls" in form else tables.rewrite(document, form, editor)
