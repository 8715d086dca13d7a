"""CVAT for images 1.1, in which a box is a `box`, a `polygon`, an `ellipse` or a `mask`."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from xml.etree.ElementTree import Element, ParseError, SubElement, tostring

from defusedxml import DefusedXmlException, ElementTree

from care_core.datasets.archives.streams import Spool
from care_core.datasets.boxes.catalogue import LabelFile
from care_core.datasets.boxes.corrections import Cleaned, Corrections, Files, Numbering, pixels, safe_path, zipped
from care_core.datasets.boxes.formats import xml_files
from care_core.datasets.boxes.found import (
    Bounds,
    Found,
    Record,
    Shape,
    around,
    around_runs,
    class_in,
    damaged,
    ellipse,
    number,
    rotated,
    size_in,
)
from care_core.datasets.exporting.base import Export, File
from care_core.datasets.exporting.names import Names, image_name
from care_core.datasets.formats.cvat import NO_FRAME
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import DamagedError, Document
from care_core.datasets.scanning.splits import split_of
from care_core.schemas.formats import EXPORT_FILES
from care_core.schemas.resources import SPLITS

_SHAPES = ("box", "polygon", "ellipse", "mask")


def files(documents: Sequence[Document], context: Context) -> list[Document]:
    own = [one for one in documents if one.suffix == "xml" and re.search(rb"<annotations[\s>]", one.head())]
    return own if any(one.holds(re.compile(rb"<(box|polygon|ellipse|mask)\s+\w")) for one in own) else []


def _bounds(shape: Element) -> Bounds:
    def numbers(*names: str) -> list[float]:
        return [number(shape.get(name)) for name in names]

    degrees = number(shape.get("rotation", 0))
    if shape.tag == "polygon":
        return around([number(one) for one in re.split(r"[,;]", shape.get("points", "").strip(" ;"))])
    if shape.tag == "ellipse":
        x, y, across, down = numbers("cx", "cy", "rx", "ry")
        return ellipse(x, y, across, down, degrees)
    if shape.tag == "mask":  # Its runs fill the rectangle at `left` and `top`.
        left, top, length = numbers("left", "top", "width")
        x, y, width, height = around_runs(map(int, shape.get("rle", "").split(",")), max(1, int(length)))
        return left + x, top + y, number(width), number(height)
    left, top, right, bottom = numbers("xtl", "ytl", "xbr", "ybr")
    return rotated((left, top, right - left, bottom - top), degrees, ((left + right) / 2, (top + bottom) / 2))


def _shapes(image: Element) -> list[Element]:
    return [one for one in image if one.tag in _SHAPES]


def _read_file(document: Document, found: Found) -> None:
    context, places, rows = found.context, count(1), count(1)
    folder, subset = context.hints(document).folder, None
    for _, image in ElementTree.iterparse(document.open()):
        if image.tag == "track":
            raise DamagedError("it has tracks. Export it from CVAT as CVAT for images")
        subset = image.findtext("task/subset") if image.tag == "meta" else subset
        if image.tag != "image":
            continue
        name, own, row = image.get("name", ""), image.get("subset") or subset or "", next(rows)
        name = next((one for one in (f"images/{own}/{name}", f"images/{name}") if folder + one in context.paths), name)
        path, size = found.image(document, name, row, split_of(own)), size_in(image.get("width"), image.get("height"))
        record = Record(document, row, path or "", size=size, split=split_of(own))
        for at, shape in enumerate(_shapes(image), start=1):
            try:
                record.shapes.append(Shape(next(places), str(at), class_in(shape.get("label")), _bounds(shape)))
            except ValueError as error:
                found.miss(document, name, f"its {shape.tag} is not a box: {error}", row)
        if others := {str(one.tag) for one in image} - {*_SHAPES}:
            context.notes += [
                f"In {document.path!r}, each <{tag}> stays as it is: it is no box." for tag in sorted(others)
            ]
        found.records += [record] * bool(path)
        image.clear()


def read(files: Sequence[Document], documents: Sequence[Document], found: Found) -> None:
    for document in files:
        found.forms[document.path] = {}
        try:
            _read_file(document, found)
        except (DamagedError, ParseError, DefusedXmlException, LookupError, ValueError) as error:
            raise damaged(document, error) from None


def _rewritten(file: LabelFile, corrections: Corrections) -> bytes:
    root, edits, places = (
        ElementTree.parse(corrections.document(file).open()).getroot(),
        corrections.edits(file),
        count(1),
    )
    assert root is not None
    left_out = set()
    for row, image in enumerate(root.iter("image"), start=1):
        numbered = {shape: next(places) for shape in _shapes(image)}
        for shape in (shape for shape in image if shape.get("label") or shape in numbered):
            shape.set("label", edits.label(numbered.get(shape, 0), shape.get("label")) or "")
        image[:] = [shape for shape in image if numbered.get(shape) not in edits.dropped]
        left_out |= set() if edits.keeps(row) else {image}
    root[:] = [child for child in root if child not in left_out]
    for labels in root.iterfind("meta/*/labels"):
        _relist(labels, corrections, bool(edits.labels))
    return bytes(tostring(root, "utf-8", xml_declaration=True))


def _relist(labels: Element, corrections: Corrections, has_changes: bool) -> None:
    listed = {name: name.text or "" for name in labels.iterfind("label/name")}
    classes = Numbering(dict(enumerate(listed.values())), corrections.renames)
    for at, name in enumerate(listed):
        name.text = classes.names[at]
    for new in sorted(corrections.given_anew - set(classes.names.values())) if has_changes else ():
        xml_files.add(labels, "label", name=new, type="any", attributes="")


def _image(image: Cleaned, name: str, frame_id: int, split: str) -> bytes:
    size = {"width": str(image.frame.width), "height": str(image.frame.height)}
    task = {"subset": split, "task_id": str(NO_FRAME + SPLITS.index(image.frame.split))} if split else {}
    element = Element("image", {"id": str(frame_id), "name": name} | task | size)
    for box, label in image.boxes():
        corners = {"xtl": box.x, "ytl": box.y, "xbr": box.x + box.width, "ybr": box.y + box.height}
        place = {corner: str(pixels(value)) for corner, value in corners.items()}
        SubElement(element, "box", place | {"label": label or "", "source": "manual", "occluded": "0", "z_order": "0"})
    return f"{tostring(element, 'unicode')}\n".encode()


def _annotations(classes: Sequence[str], splits: Sequence[str], images: Spool) -> Iterator[bytes]:
    """A task, or a project with a subset for each of several `splits`."""
    meta = Element("meta")
    labels = SubElement(owner := xml_files.add(meta, "project" if splits else "task", name="care"), "labels")
    for name in classes:
        xml_files.add(labels, "label", name=name, type="any", attributes="")
    if splits:
        tasks, SubElement(owner, "subsets").text = SubElement(owner, "tasks"), "\n".join(splits)
        for split in splits:
            xml_files.add(tasks, "task", id=NO_FRAME + [*map(str, SPLITS)].index(split), name=split, subset=split)
    yield b'<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n'
    yield f"{tostring(meta, 'unicode')}\n".encode()
    yield from images
    yield b"</annotations>\n"


def write(export: Export) -> File:
    xml_files.check_classes(export.results.classes)
    corrections = Corrections(export)

    def contents() -> Files:
        names, converted, splits = Names(), Spool(), corrections.converted_splits("cvat")
        subsets = splits if splits != ["train"] else []
        for file in corrections.files("cvat"):
            yield names.unique(*safe_path(file.name)), [_rewritten(file, corrections)]
        for frame in (frame for frame in corrections.frames() if corrections.is_in("cvat", frame)):
            names.take(frame.file.rpartition(".")[0])
        for at, image in enumerate(corrections.images()):
            data, path = export.results.image(frame := image.frame), frame.file
            if not corrections.is_in("cvat", frame):
                stem, suffix = image_name(frame.file, data)
                split = frame.split if subsets else ""
                path = names.unique(f"images/{split}/{stem}" if split else f"images/{stem}", "", at) + suffix
                converted.append(_image(image, path.rpartition("/")[2], NO_FRAME + at, split))
            yield path, data
        if splits:
            yield names.unique("annotations", ".xml"), _annotations(corrections.classes, subsets, converted)

    return zipped(EXPORT_FILES["cvat"], contents)
