"""COCO's JSON with a class for each image, as iNaturalist and camera-trap datasets have it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from care_core.datasets.layout.class_names import distinct
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import DamagedError, Document, NotLabelsError
from care_core.datasets.tables import records
from care_core.datasets.tables.base import Editor, Table, text_of

_START = re.compile(rb'{\s*"(info|images|annotations|categories|licenses|type)"\s*:')
_BOXES = "its annotations are boxes or masks, which are read as such with task=boxes"
_BOX = re.compile(rb'"(bbox|segmentation)"\s*:\s*[\[{]\s*[^\s\]}]')
_ANNOTATION = re.compile(rb'"image_id"\s*:')


def holds_boxes(document: Document) -> bool:
    """Whether it is COCO with boxes or masks, which `boxes/formats/coco.py` reads."""
    if document.suffix != "json" or (head := document.head()).startswith(b"["):
        return False
    is_by_line = re.match(rb"[^\n]*}[ \t\r]*\n\s*{", head)
    return not is_by_line and all(map(document.holds, (_BOX, _ANNOTATION, re.compile(rb'"images"\s*:\s*\['))))


def _classes(whole: dict[str, Any]) -> dict[Any, str]:
    """By id."""
    categories = whole.get("categories") or []
    names = distinct(text_of(one.get("name", one["id"])) for one in categories)
    return dict(zip((one["id"] for one in categories), names.values(), strict=True))


def read(document: Document, context: Context) -> Table | None:
    if holds_boxes(document):
        raise NotLabelsError(_BOXES)
    if document.suffix != "json" or not _START.match(document.head()):
        return None
    codec = context.text(document)[1]
    whole = records.load(document, codec)
    if not isinstance(images := whole.get("images"), list) or not any(isinstance(one, dict) for one in images[:1]):
        return None
    try:
        classes, labels = _classes(whole), defaultdict(list)
        for annotation in whole.get("annotations") or []:
            if annotation.get("bbox") or annotation.get("segmentation"):
                raise NotLabelsError(_BOXES)
            labels[annotation["image_id"]].append(classes.get(number := annotation["category_id"], number))
        rows = [[image["file_name"], labels.get(image["id"], [])] for image in images]
    except (AttributeError, KeyError, TypeError) as error:
        raise NotLabelsError(f"it is not COCO with a class for each image ({error!r})") from None
    if len({image["id"] for image in images}) < len(images):
        raise DamagedError("two of its images have one id")
    form, is_labelled = {"codec": codec}, bool(labels)
    return Table(["file_name", "category"], lambda: enumerate(rows, start=1), form, 0, [1] * is_labelled, exact=True)


def rewrite(document: Document, form: dict[str, Any], editor: Editor) -> Iterator[bytes]:
    whole = records.load(document, form["codec"])
    classes, own = _classes(whole), defaultdict(list)
    for annotation in whole["annotations"]:
        own[annotation["image_id"]].append(annotation)
    ids = {text_of(one["category_id"]): one["category_id"] for one in whole["annotations"]}
    ids |= {name: number for number, name in classes.items()}
    next_class, next_annotation = _after(ids.values()), _after(one.get("id") for one in whole["annotations"])
    images, removed = [], set()
    for number, image in enumerate(whole["images"], start=1):
        annotations = own[image["id"]]
        cells = [image["file_name"], [classes.get(one["category_id"], one["category_id"]) for one in annotations]]
        if (changes := editor.edit(number, cells)) is not None:
            images.append(image)
        if changes is None or changes.get(1) == []:
            removed.add(image["id"])
        elif changes:
            if (label := text_of(changes[1][0])) not in ids:
                ids[label], next_class = next_class, next_class + 1
                whole.setdefault("categories", []).append({"id": ids[label], "name": label})
            if not annotations:
                annotations.append({"id": next_annotation, "image_id": image["id"]})
                whole["annotations"] += annotations
                next_annotation += 1
            for annotation in annotations:
                annotation["category_id"] = ids[label]
    annotations = [one for one in whole["annotations"] if one["image_id"] not in removed]
    yield records.dump(whole | {"images": images, "annotations": annotations})


def _after(ids: Any) -> int:
    return max((one for one in ids if isinstance(one, int)), default=0) + 1
