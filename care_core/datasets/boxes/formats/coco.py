"""COCO: one JSON file for many images. It is never held whole, since that takes ten times its size."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any

from care_core.datasets.archives.streams import Spool
from care_core.datasets.boxes import json_stream
from care_core.datasets.boxes.catalogue import LabelFile
from care_core.datasets.boxes.corrections import Corrections, Numbering, one_or_zipped, pixels
from care_core.datasets.boxes.found import (
    Bounds,
    Found,
    Record,
    Shape,
    around,
    around_runs,
    class_in,
    damaged,
    number,
    rotated,
    size_in,
)
from care_core.datasets.contents import storable
from care_core.datasets.exporting.base import Export, File
from care_core.datasets.formats.coco import holds_boxes
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import DamagedError, Document
from care_core.datasets.tables.base import text_of
from care_core.datasets.tables.delimited import encoder
from care_core.datasets.tables.records import dump_list
from care_core.schemas.formats import EXPORT_FILES
from care_core.schemas.resources import Split

_NOT_WHOLE = (DamagedError, AttributeError, KeyError, TypeError, ValueError)


def files(documents: Sequence[Document], context: Context) -> list[Document]:
    """With them, those that list images and no annotation, as a split of backgrounds does."""
    own = [one for one in documents if holds_boxes(one)]
    return own + [one for one in documents if own and one not in own and _is_empty(one, own)]


def _is_empty(document: Document, others: Sequence[Document]) -> bool:
    is_small_json = document.suffix == "json" and document.size < 2**24 and document.uploaded == others[0].uploaded
    return (
        is_small_json
        and bool(re.search(rb'"annotations"\s*:\s*\[\s*]', data := document.read()))
        and (b'"file_name"' in data)
    )


def _runs(counts: str) -> Iterator[int]:
    """Five bits to a letter. From the fourth on, a run is stored as its difference from the last but one."""
    runs, value, shift = list[int](), 0, 0
    for bits in (ord(letter) - 48 for letter in counts):
        value, shift = value | (bits & 0x1F) << shift, shift + 5
        if not bits & 0x20:
            runs.append(value - ((bits & 0x10) << shift - 4) + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return iter(runs)


def _bounds(annotation: dict[str, Any]) -> Bounds:
    box, mask = annotation.get("bbox"), annotation.get("segmentation")
    if box and (any(box) or not mask):
        if not isinstance(box, list) or len(box) != 4:
            raise ValueError("its bbox is not a list of four numbers")
        x, y, width, height = map(number, box)
        degrees = isinstance(more := annotation.get("attributes"), dict) and more.get("rotation")  # CVAT's.
        bounds = x, y, width, height
        return rotated(bounds, number(degrees), (x + width / 2, y + height / 2)) if degrees and not mask else bounds
    if isinstance(mask, dict):
        counts = mask["counts"]
        y, x, height, width = around_runs(_runs(counts) if isinstance(counts, str) else counts, mask["size"][0])
        return number(x), number(y), number(width), number(height)  # Its runs go down the columns.
    if not mask:
        raise ValueError("it has neither a bbox nor a segmentation")
    return around([number(one) for part in (mask if isinstance(mask[0], list) else [mask]) for one in part])


def _read_file(document: Document, found: Found) -> tuple[list[Record], dict[str, tuple[Any, str]]]:
    """Its images, whose shapes have the ids of their classes, and each class's id and name by that."""
    codec, records = json_stream.codec_of(document, found.context), dict[str, Record | None]()
    shapes, classes, ids, crowds = defaultdict[str, list[Shape]](list), {}, dict[str, str](), 0
    for key, row, one in json_stream.elements(document, codec):
        if key == "images":
            if (image_id := text_of(one["id"])) in records:
                raise DamagedError(f"two of its images have the id {image_id}")
            name = text_of(one.get("file_name") or one.get("coco_url") or one["file_name"])
            path, size = found.image(document, name, row), size_in(one.get("width"), one.get("height"))
            records[image_id] = Record(document, image_id, path, size=size) if path else None
        elif key == "categories":
            if text_of(one["id"]) in classes:
                raise DamagedError(f"two of its categories have the id {one['id']}")
            classes[text_of(one["id"])] = one["id"], class_in(one.get("name")) or text_of(one["id"])
        elif key == "annotations" and text_of(one.get("iscrowd")) in ("1", "true"):
            crowds += 1
        elif key == "annotations":
            found.context.limits.check_files(row)
            try:
                class_id, name = text_of(one.get("category_id")), storable(text_of(one.get("id")))
                shape = Shape(row, name, ids.setdefault(class_id, class_id), _bounds(one))
                shapes[text_of(one["image_id"])].append(shape)
            except (ArithmeticError, LookupError, TypeError, ValueError) as error:
                cause = error if isinstance(error, ValueError) else repr(error)
                found.miss(document, f"annotation {text_of(one.get('id'))}", f"it is not a box: {cause}", row)
    for image_id, own in shapes.items():
        if record := records.get(image_id):
            record.shapes = own
        elif image_id not in records:
            found.miss(document, f"image {image_id}", "the file's list of images lacks this id", own[0].place)
    if crowds:
        found.context.notes.append(f"{document.path!r} marks {crowds:,} regions as crowds, which are not cleaned.")
    found.forms[document.path] = {"codec": codec}
    unlisted = {key: (int(key) if key.isdecimal() else key, key) for key in ids if key and key not in classes}
    return list(filter(None, records.values())), classes | unlisted


def read(files: Sequence[Document], documents: Sequence[Document], found: Found) -> None:
    readings = []
    for document in files:
        try:
            readings.append((document, *_read_file(document, found)))
        except _NOT_WHOLE as error:
            raise damaged(document, error) from None
    in_use = {
        classes[key]
        for _, records, classes in readings
        for key in {shape.label for record in records for shape in record.shapes}
        if key
    }
    for document, records, classes in readings:
        namesakes = defaultdict[str, list[Any]](list)
        for class_id, name in classes.values():
            namesakes[name] += [class_id] * ((class_id, name) in in_use)
        # Roboflow's first category has no boxes, and often the name of one that has.
        names = {
            key: name if namesakes[name] in ([], [class_id]) else f"{name} ({key})"
            for key, (class_id, name) in classes.items()
        }
        for record in records:
            record.shapes = [
                Shape(place, own, names.get(key or ""), bounds) for place, own, key, bounds, _ in record.shapes
            ]
        found.records += records
        found.forms[document.path]["names"] = [(classes[key][0], name) for key, name in names.items()]


def _rewrite(file: LabelFile, corrections: Corrections, first_free: int) -> Iterator[bytes]:
    """All but what changes goes back letter for letter."""
    assert file.form
    edits, listed = corrections.edits(file), dict(file.form["names"])
    old, classes = {text_of(key): name for key, name in listed.items()}, Numbering(listed, corrections.renames)
    is_text = any(isinstance(key, str) for key in listed)
    classes.add(corrections.given_anew, map(str, count(first_free)) if is_text else count(first_free))

    def edited() -> Iterator[json_stream.Piece]:
        places = count(1)
        for piece in json_stream.pieces(corrections.document(file), file.form["codec"] if file.form else ""):
            one, text = piece.value, piece.text
            if text and piece.key == "images" and not edits.keeps(text_of(one["id"])):
                continue
            if text and piece.key == "categories":
                if one["id"] in classes.merged and listed[one["id"]] in edits.renames:
                    continue
                if one["id"] not in classes.merged and classes.names[one["id"]] != listed[one["id"]]:
                    text = json_stream.with_member(text, "name", classes.names[one["id"]])
            if text and piece.key == "annotations":
                if (place := next(places)) in edits.dropped or not edits.keeps(text_of(one.get("image_id"))):
                    continue
                label = edits.label(place, old.get(written := text_of(one.get("category_id"))))
                if label and text_of(classes.numbers[label]) != written:
                    text = json_stream.with_member(text, "category_id", classes.numbers[label])
            yield piece._replace(text=text)

    added = [{"id": class_id, "name": classes.names[class_id], "supercategory": ""} for class_id in classes.added]
    return map(encoder(file.form["codec"]).encode, json_stream.joined(edited(), {"categories": added}))


def _converted(corrections: Corrections, split: Split, listed: dict[Any, str], first_free: int) -> Iterator[bytes]:
    classes, annotations, images = Numbering(listed, corrections.renames), count(1), Spool()
    classes.add(corrections.classes, count(first_free))
    categories = [{"id": class_id, "name": name, "supercategory": ""} for name, class_id in classes.numbers.items()]
    yield f'{{"info": {{}}, "licenses": [], "categories": {json.dumps(categories)}, "annotations": ['.encode()
    for image_id, image in enumerate(corrections.converted("coco"), start=1):
        if (frame := image.frame).split == split:
            images.append({"id": image_id, "file_name": frame.file, "width": frame.width, "height": frame.height})
            for box, label in image.boxes():
                bbox, own = [*map(pixels, box[1:5])], next(annotations)
                ids = {"id": own, "image_id": image_id, "category_id": classes.numbers[label] if label else None}
                annotation = ids | {"bbox": bbox, "area": pixels(box.width * box.height), "iscrowd": 0}
                yield f"{',' * (own > 1)}\n{json.dumps(annotation | {'segmentation': []})}".encode()
    yield b'\n], "images": '
    yield from dump_list(images)
    yield b"}\n"


def write(export: Export) -> File:
    corrections = Corrections(export)
    own = corrections.files("coco")
    listed = [dict(one.form["names"]) for one in own if one.form]
    listed = listed or [{at + 1: name for at, name in lot.names.items()} for lot in corrections.lots[:1]]
    free = 1 + max((int(key) for names in listed for key in map(text_of, names) if key.isdecimal()), default=0)
    parts = [(one.name, partial(_rewrite, one, corrections, free)) for one in own]
    parts += [
        (f"annotations/instances_{split}.json", partial(_converted, corrections, split, listed[0], free))
        for split in corrections.converted_splits("coco")
    ]
    return one_or_zipped(EXPORT_FILES["coco"], "coco.zip", parts)
