"""Label Studio's JSON, in which a box is a region of a task's annotation. Coordinates are percent of the image."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any, NamedTuple
from urllib.parse import quote

from care_core.datasets.boxes import json_stream
from care_core.datasets.boxes.catalogue import LabelFile
from care_core.datasets.boxes.corrections import Cleaned, Corrections, Edits, one_or_zipped
from care_core.datasets.boxes.found import (
    Bounds,
    Found,
    Record,
    Shape,
    Size,
    around,
    class_in,
    damaged,
    ellipse,
    number,
    rotated,
    size_in,
)
from care_core.datasets.contents import storable
from care_core.datasets.exporting.base import Export, File
from care_core.datasets.formats.label_studio import annotations_of
from care_core.datasets.images.decoding import without_suffix
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import DamagedError, Document
from care_core.datasets.scanning.splits import only_split
from care_core.datasets.tables.base import text_of
from care_core.datasets.tables.delimited import encoder
from care_core.datasets.tables.records import dump_list
from care_core.schemas.formats import EXPORT_FILES

_KINDS = ("rectangle", "polygon", "ellipse", "brush")
_LABELS = (*(f"{kind}labels" for kind in _KINDS), "labels")
_REGION = re.compile(rb'"type"\s*:\s*"(rectangle|polygon|ellipse|brush)(labels)?"|"(rectangle|polygon)labels"\s*:')
Json = dict[str, Any]


class Region(NamedTuple):
    annotation: Json
    results: list[Json]  # The first has its shape. Others with its id have its label or its attributes.

    @property
    def labels(self) -> list[Any]:
        """The very list, in which a new class can be put."""
        lists = (one["value"].get(key) for one in self.results for key in _LABELS)
        return next((one for one in lists if isinstance(one, list)), [])


def files(documents: Sequence[Document], context: Context) -> list[Document]:
    lists = (one for one in documents if one.suffix == "json" and re.match(rb"\[\s*{", one.head()))
    return [one for one in lists if re.search(rb'"annotations"\s*:\s*\[', one.head()) and one.holds(_REGION)]


def _regions(task: Json) -> Iterator[Region]:
    for annotation in annotations_of(task):
        by_id = defaultdict[object, list[Json]](list)
        for at, result in enumerate(annotation.get("result") or []):
            by_id[result.get("id") or (at,)] += [result] * isinstance(result.get("value"), dict)
        for results in by_id.values():
            shapes = [one for one in results if _is_shape(one)]
            if len({json.dumps(_geometry(one)) for one in shapes}) > 1:  # A script gave them all one id.
                yield from (Region(annotation, [one]) for one in shapes)
            elif shapes:
                yield Region(annotation, shapes + [one for one in results if not _is_shape(one)])


def _is_shape(result: Json) -> bool:
    return str(result.get("type")).startswith(_KINDS) or not result["value"].keys().isdisjoint(_LABELS[:-1])


def _geometry(result: Json) -> list[Any]:
    return [result["value"].get(key) for key in ("x", "y", "width", "height", "points")]


def bounds(value: Json, size: Size) -> Bounds:
    """A rectangle turns about its top left corner. Angles hold in pixels, and not in percent."""
    across, down, degrees = size[0] / 100, size[1] / 100, number(value.get("rotation") or 0)
    if "points" in value:
        return around([number(one) for point in value["points"] for one in point])
    if "rle" in value:
        raise ValueError("brush strokes are not read. Export the project as COCO")
    x, y = number(value.get("x")) * across, number(value.get("y")) * down
    if "radiusX" in value:
        upright = ellipse(x, y, number(value["radiusX"]) * across, number(value.get("radiusY")) * down, degrees)
    else:
        upright = rotated(
            (x, y, number(value.get("width")) * across, number(value.get("height")) * down), degrees, (x, y)
        )
    return upright[0] / across, upright[1] / down, upright[2] / across, upright[3] / down


def _address(data: Json, document: Document, context: Context) -> str:
    texts = [value for value in data.values() if isinstance(value, str)]
    given = [value for value in (data.get("image"),) if isinstance(value, str)]
    likely = [text for text in texts if without_suffix(text.partition("?")[0]) != text.partition("?")[0]]
    named = [*given, *likely] or texts
    return next((text for text in named if context.names_image(text, document)), next(iter(named), ""))


def _read_task(task: Json, row: int, places: Iterator[int], document: Document, found: Found) -> None:
    regions, split = [(next(places), one) for one in _regions(task)], only_split(text_of(task["data"].get("split")))
    name = _address(task["data"], document, found.context)
    if not (path := found.image(document, name, row, split)) or not annotations_of(task):
        return
    found.records.append(record := Record(document, row, path, whole=100, split=split))
    if len({id(region.annotation) for _, region in regions}) > 1:
        found.context.notes.append("Some images have the boxes of several annotators. Each is an item of its own.")
    for place, region in regions:
        first = region.results[0]
        record.size = size_in(first.get("original_width"), first.get("original_height")) or record.size
        try:
            if len(region.labels) > 1:
                raise ValueError("it has several classes")
            label, name_of = class_in(next(iter(region.labels), None)), storable(text_of(first.get("id")))
            size = record.size or found.context.scan.extent(path)[:2]
            record.shapes.append(Shape(place, name_of, label, bounds(first["value"], size)))
        except (TypeError, ValueError) as error:
            found.miss(document, name, f"the region {text_of(first.get('id'))!r} is not a box: {error}", row)


def read(files: Sequence[Document], documents: Sequence[Document], found: Found) -> None:
    for document in files:
        try:
            codec, places = json_stream.codec_of(document, found.context), count(1)
            found.forms[document.path] = {"codec": codec}
            for _, row, task in json_stream.elements(document, codec):
                _read_task(task, row, places, document, found)
        except (DamagedError, AttributeError, KeyError, TypeError) as error:
            raise damaged(document, error) from None


def _edit(region: Region, place: int, edits: Edits) -> bool:
    """Returns whether it changed."""
    if place in edits.dropped:
        own, name = set(map(id, region.results)), region.results[0].get("id")
        results = (one for one in region.annotation["result"] if id(one) not in own)
        region.annotation["result"] = [
            one for one in results if not name or name not in (one.get("from_id"), one.get("to_id"))
        ]
        return True
    old = [text_of(one) for one in region.labels]
    new = [edits.label(place, label) or "" for label in old] or [*filter(None, [edits.label(place, None)])]
    if new != old:
        holders = [one["value"] for one in region.results]
        holder, key = next(((one, key) for one in holders for key in _LABELS if key in one), (holders[0], "labels"))
        holder[key] = new
    return new != old


def _rewrite(file: LabelFile, corrections: Corrections) -> Iterator[bytes]:
    """Tasks that do not change go back letter for letter."""
    edits, codec, places, rows = corrections.edits(file), (file.form or {})["codec"], count(1), count(1)

    def edited() -> Iterator[json_stream.Piece]:
        for piece in json_stream.pieces(corrections.document(file), codec):
            if piece.key is not None and piece.text:
                changes = [_edit(region, next(places), edits) for region in list(_regions(piece.value))]
                if not edits.keeps(next(rows)):
                    continue
                piece = piece._replace(text=json.dumps(piece.value)) if any(changes) else piece
            yield piece

    return map(encoder(codec).encode, json_stream.joined(edited(), {}))


def _task(image: Cleaned) -> Json:
    frame, results = image.frame, []
    for box, label in image.boxes():
        percent = (round(100 * value / side, 6) for value, side in zip(box[1:5], box[5:7] * 2, strict=True))
        value = dict(zip(("x", "y", "width", "height"), percent, strict=True))
        results.append(
            {"id": box.id, "type": "rectanglelabels", "from_name": "label", "to_name": "image"}
            | {"original_width": frame.width, "original_height": frame.height, "image_rotation": 0}
            | {"value": value | {"rotation": 0, "rectanglelabels": [label] if label else []}}
        )
    data = {"image": f"/data/local-files/?d={quote(frame.file)}", "split": frame.split}
    return {"data": data, "annotations": [{"result": results}]}


def _converted(corrections: Corrections) -> Iterator[bytes]:
    return dump_list(map(_task, corrections.converted("label-studio")))


def write(export: Export) -> File:
    corrections = Corrections(export)
    parts = [(one.name, partial(_rewrite, one, corrections)) for one in corrections.files("label-studio")]
    parts += [("tasks.json", partial(_converted, corrections))] * bool(corrections.converted_splits("label-studio"))
    return one_or_zipped(EXPORT_FILES["label-studio"], "label-studio.zip", parts)
