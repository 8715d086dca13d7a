"""FiftyOne's image classification dataset: `labels.json` beside `data/`, with names that have no extension.

An export is one such dataset, or one in the folder of each split.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from care_core.datasets.archives.streams import Spool
from care_core.datasets.archives.zip_stream import MEDIA_TYPE, zip_stream
from care_core.datasets.exporting.base import Export, File
from care_core.datasets.exporting.names import Names, image_name
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document
from care_core.datasets.tables import records
from care_core.datasets.tables.base import Editor, Rows, Table, text_of
from care_core.datasets.tables.records import dump
from care_core.schemas.formats import EXPORT_FILES


def _label(target: Any) -> Any:
    if isinstance(target, list):
        return [_label(one) for one in target]
    return target.get("label") if isinstance(target, dict) else target


def _relabelled(target: Any, label: Any) -> Any:
    """Objects keep their attributes."""
    if isinstance(target, list) and isinstance(label, list):
        return [next((one for one in target if _label(one) == own), own) for own in label]
    return (
        target | {"label": label}
        if isinstance(target, dict) and label is not None and not isinstance(label, list)
        else label
    )


def read(document: Document, context: Context) -> Table | None:
    if document.suffix != "json" or not re.match(rb'{\s*"(classes|labels)"\s*:\s*(\[|{|null)', document.head()):
        return None
    codec = context.text(document)[1]
    whole = records.load(document, codec)
    if not isinstance(labels := whole.get("labels"), dict):
        return None
    folder = "" if document.uploaded else "data/"

    classes = [*map(text_of, whole["classes"])] if isinstance(whole.get("classes"), list) else []
    texts = {target for target in map(_label, labels.values()) if isinstance(target, str)}
    are_numbers = not texts or (all(map(str.isdigit, texts)) and not texts <= set(classes))

    def rows() -> Rows:
        for number, (name, target) in enumerate(labels.items(), start=1):
            label = _label(target)
            is_number_among_names = not are_numbers and isinstance(label, int) and label in range(len(classes))
            yield number, [folder + name, classes[label] if is_number_among_names else label]

    names = {1: classes} if classes and are_numbers else {}
    return Table(["file", "label"], rows, {"codec": codec}, file=0, labels=[1], names=names, exact=True)


def rewrite(document: Document, form: dict[str, Any], editor: Editor) -> Iterator[bytes]:
    whole, labels = records.load(document, form["codec"]), {}
    for number, (name, target) in enumerate(whole["labels"].items(), start=1):
        if (changes := editor.edit(number, [name, _label(target)])) is not None:
            labels[name] = _relabelled(target, changes[1]) if 1 in changes else target
    if editor.names and whole.get("classes"):
        whole["classes"] = list(editor.names.values())
    yield records.dump(whole | {"labels": labels}, indent=1)


def _labels_json(classes: list[str], targets: Spool) -> Iterator[bytes]:
    yield b'{"classes": ' + dump(classes) + b',\n"labels": {'
    for number, (name, target) in enumerate(targets):
        yield (b",\n" if number else b"\n") + dump(name) + b": " + dump(target)
    yield b"\n}}\n"


def write(export: Export) -> File:
    def files() -> Iterator[tuple[str, bytes | Iterable[bytes]]]:
        classes, splits = export.classes_and_splits()
        numbers, names = {name: number for number, name in enumerate(classes)}, Names()
        folders = {split: f"{split}/" for split in splits} if set(splits) - {"train"} else {"train": ""}
        targets = {split: Spool() for split in folders}
        for row in export.kept():
            stem, suffix = image_name(row.file, data := export.results.image(row))
            path = names.unique(f"{folders[row.split]}data/{stem}", "", row.position)  # FiftyOne ignores the ending.
            yield path + suffix, data
            targets[row.split].append((path.rpartition("/")[2], numbers[row.label] if row.label else None))
        for split, folder in folders.items():
            if targets[split] or not folder:
                yield f"{folder}labels.json", _labels_json(classes, targets[split])

    return File(EXPORT_FILES["fiftyone"], MEDIA_TYPE, lambda: zip_stream(files()))
