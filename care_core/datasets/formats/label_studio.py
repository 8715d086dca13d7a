"""Label Studio's JSON, JSON-MIN and CSV, in which each set of choices is a column.

An export holds tasks, with our suggestions as predictions.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import quote

from care_core.datasets import tables
from care_core.datasets.archives.streams import gathered
from care_core.datasets.contents import classes_in
from care_core.datasets.exporting.base import Export, File
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import DamagedError, Document
from care_core.datasets.tables import records
from care_core.datasets.tables.base import CONSENSUS, Ballots, Editor, Rows, Table, text_of
from care_core.datasets.tables.headings import LABEL, plain
from care_core.datasets.tables.records import dump_list
from care_core.datasets.tables.rows import Row
from care_core.schemas.formats import EXPORT_FILES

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


def annotations_of(task: dict[str, Any]) -> list[dict[str, Any]]:
    """Those that count: not cancelled, and the ground truth alone where one is marked."""
    annotations = [one for one in task.get("annotations") or [] if not one.get("was_cancelled")]
    return [one for one in annotations if one.get("ground_truth")] or annotations


def chosen_in(annotation: dict[str, Any]) -> list[dict[str, Any]]:
    return [one for one in annotation.get("result") or [] if {"choices", "taxonomy"} & set(one.get("value") or ())]


def _choices(task: dict[str, Any]) -> list[dict[str, Any]]:
    return [result for annotation in annotations_of(task) for result in chosen_in(annotation)]


def _annotator(annotation: dict[str, Any]) -> str | None:
    user = annotation.get("completed_by")
    return text_of(user.get("email") or user.get("id") if isinstance(user, dict) else user) or None


def _class_of(path: list[str], taxonomy: dict[str, list[str]]) -> str:
    return path[-1] if taxonomy.get(path[-1]) == path else " / ".join(path)


def _taxonomies(results: list[dict[str, Any]]) -> dict[str, dict[str, list[str]]]:
    """For each control, the path of each class. A class is named by its leaf, unless another path ends alike."""
    paths: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for result in results:
        for path in filter(None, result["value"].get("taxonomy", [])):
            paths[str(result.get("from_name", "choice"))].add(tuple(path))
    leaves = {control: Counter(path[-1] for path in own) for control, own in paths.items()}
    return {
        control: {path[-1] if leaves[control][path[-1]] == 1 else " / ".join(path): list(path) for path in sorted(own)}
        for control, own in paths.items()
    }


def _cells(task: dict[str, Any], form: dict[str, Any]) -> list[Any]:
    chosen = {control: Ballots() for control in form["controls"]}
    for annotation in annotations_of(task):
        labels = defaultdict[str, list[Any]](list)
        for result in chosen_in(annotation):
            control, value = str(result.get("from_name", "choice")), result["value"]
            paths, names = value.get("taxonomy", []), form.get("taxonomies", {}).get(control, {})
            labels[control] += value.get("choices") or (_class_of(path, names) for path in paths if path)
        for control, ballots in chosen.items():
            ballots += labels[control]
            ballots.cast = [*ballots.cast, (labels[control], _annotator(annotation))]
    return [*chosen.values(), *map(task["data"].get, form["data"])]


def _from_tasks(tasks: list[Any], codec: str) -> Table:
    try:
        results = [result for task in tasks for result in _choices(task)]
        controls = {str(one.get("from_name", "choice")): str(one.get("to_name", "image")) for one in results}
        data = list(dict.fromkeys(key for task in tasks for key in task["data"]))
        form = {"codec": codec, "controls": controls, "data": data, "taxonomies": _taxonomies(results)}
        cells = [_cells(task, form) for task in tasks]
    except (AttributeError, KeyError, TypeError) as error:
        raise DamagedError(f"it is not a whole Label Studio export ({error!r})") from None

    def rows() -> Rows:
        return enumerate(cells, start=1)

    return Table([*controls, *data], rows, form, labels=list(range(len(controls))), exact=True)


def _result(form: dict[str, Any], control: str, labels: list[str]) -> dict[str, Any]:
    """In the terms of the project that `form` describes."""
    result = {"from_name": control, "to_name": form.get("controls", {}).get(control, "image")}
    if (paths := form.get("taxonomies", {}).get(control)) is None:
        return result | {"type": "choices", "value": {"choices": labels}}
    return result | {"type": "taxonomy", "value": {"taxonomy": [paths.get(label, [label]) for label in labels]}}


def _choose(task: dict[str, Any], new: dict[str, Any]) -> None:
    if results := [one for one in _choices(task) if one.get("from_name", "choice") == new["from_name"]]:
        for result in results:
            result["value"] |= new["value"]
    elif any(new["value"].values()):
        task["annotations"] = [*(task.get("annotations") or []), {"result": [new]}]


def rewrite(
    document: Document,
    form: dict[str, Any],
    editor: Editor,
    choose: Callable[[dict[str, Any], dict[str, Any]], None] = _choose,
) -> Iterator[bytes]:
    """`choose` puts a new result into a task."""

    def edited() -> Iterator[dict[str, Any]]:
        controls: list[tuple[str, str]] = list(form["controls"].items())
        for number, task in enumerate(records.load(document, form["codec"]), start=1):
            if (changes := editor.edit(number, _cells(task, form))) is None:
                continue
            for column, labels in changes.items():
                if column >= len(controls):
                    task["data"][[*form["data"], CONSENSUS][column - len(controls)]] = labels
                else:
                    choose(task, _result(form, controls[column][0], labels or []))
            yield task

    yield from records.dump_list(edited()) if "controls" in form else tables.rewrite(document, form, editor)


class Project(NamedTuple):
    """A dataset from Label Studio keeps its images' addresses and its project's names, so that new tasks fit it."""

    field: str
    control: str
    form: dict[str, Any]
    addresses: dict[str | None, str]

    @classmethod
    def of(cls, export: Export) -> Project:
        project = cls("image", "choice", {}, {})
        for table in export.tables():
            if table.layout == "label-studio":
                key, links = table.key()
                addresses = project.addresses | {link.file: link.name for link in links}
                project = cls(key["file_heading"], key["heading"] or project.control, key["form"], addresses)
        return project

    def image(self, row: Row) -> dict[str, str]:
        return {self.field: self.addresses.get(row.file) or f"/data/local-files/?d={quote(row.file)}"}


def write(export: Export) -> File:
    def tasks() -> Iterator[dict[str, Any]]:
        project = Project.of(export)
        for row in export.kept():
            data = {"file": row.file, "split": row.split, "given_label": row.given_label, "action": row.action}
            label, score = (row.label, 1.0) if row.decision else (row.suggested_label, row.confidence)
            names = classes_in(label, export.results.task)
            result = [_result(project.form, project.control, names)] if names else []
            yield {
                "data": data | project.image(row),
                "predictions": [{"model_version": "care", "score": score, "result": result}],
            }

    return File(EXPORT_FILES["label-studio"], "application/json", lambda: gathered(dump_list(tasks())))
