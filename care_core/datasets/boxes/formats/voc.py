"""Pascal VOC: an XML file for each image. Pixels are counted from 1, and a box includes its last."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, indent

from care_core.datasets.boxes.catalogue import LabelFile
from care_core.datasets.boxes.corrections import Cleaned, Corrections, Edits, Files, Numbering, zipped
from care_core.datasets.boxes.formats import sidecars, xml_files
from care_core.datasets.boxes.found import Bounds, Found, Record, Shape, around, class_in, number, rotated, size_in
from care_core.datasets.exporting.base import Export, File
from care_core.datasets.exporting.names import Names, image_name
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import DamagedError, Document
from care_core.datasets.scanning.splits import only_split
from care_core.schemas.formats import EXPORT_FILES
from care_core.schemas.resources import SPLITS, Split

_ROOT = re.compile(rb"(<[?!][^>]*>\s*)*+<annotation[\s>]")
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_LISTS: dict[Split, str] = {"train": "train", "validation": "val", "test": "test"}
_LABEL_MAP = "labelmap.txt"  # CVAT's and Datumaro's, which refuse a class that it lacks.


def files(documents: Sequence[Document], context: Context) -> list[Document]:
    return [one for one in documents if one.suffix in ("xml", "") and _ROOT.match(one.head())]


def _bounds(thing: Element) -> Bounds:
    if (box := thing.find("bndbox")) is not None:
        left, top, right, bottom = (number(box.findtext(name)) for name in _CORNERS)
    elif (polygon := thing.find("polygon")) is not None:
        x, y, width, height = around(
            [number(one.text) for one in polygon.iter() if re.match(r"[xy]\d*\Z", str(one.tag))]
        )
        left, top, right, bottom = x, y, x + width, y + height
    else:
        raise ValueError("it has no bndbox")
    x, y = (0 if 0 <= start < 1 else start - 1 for start in (left, top))  # Some tools count from 0.
    # A box that ends where it starts is a slip of the mouse, and no object of one pixel.
    bounds = x, y, right - x if right != left else 0, bottom - y if bottom != top else 0
    degrees = next((one.findtext("value") for one in thing.iterfind("attributes/attribute[name='rotation']")), None)
    return rotated(bounds, number(degrees), (x + bounds[2] / 2, y + bounds[3] / 2)) if degrees else bounds


def _name(thing: Element) -> str | None:
    return class_in(thing.findtext("name", "").strip())


def read(files: Sequence[Document], documents: Sequence[Document], found: Found) -> None:
    """Only `object` is a box. Its `part`s, such as a person's hands, are not."""
    named, records = [], dict[Document, Record]()
    for document in files:
        try:
            text, codec = found.context.text(document)
            root = xml_files.parse(text)
        except DamagedError as error:
            found.forms[document.path] = {}
            found.miss(document, sidecars.image_name(document), str(error))
            continue
        found.forms[document.path], stated = {"codec": codec}, root.findtext("filename", "").strip().replace("\\", "/")
        # Files are renamed more often than the name inside them is.
        named.append((document, [sidecars.image_name(document), stated.rpartition("/")[2]]))
        size = size_in(root.findtext("size/width"), root.findtext("size/height"))
        records[document] = record = Record(document, "", "", size=size)
        for place, thing in enumerate(root.iterfind("object"), start=1):
            try:
                record.shapes.append(Shape(place, str(place), _name(thing), _bounds(thing)))
            except ValueError as error:
                found.miss(document, sidecars.image_name(document), f"the object is not a box: {error}", place)
    for document, path in sidecars.paired(named, found):
        records[document].path = path
        found.records.append(records[document])
    lists = [one for one in documents if one.suffix == "txt" and "imagesets/" in one.path.lower()]
    found.forms |= {one.path: {"kind": "list"} for one in lists}
    found.forms |= {one.path: {"kind": "names"} for one in documents if one.name == _LABEL_MAP}
    main = [one for one in lists if "imagesets/main/" in one.path.lower()]
    for document in main or lists or (one for one in documents if one.suffix == "txt"):
        # `cat_train.txt` says which images show a cat, and `trainval.txt` joins two splits.
        if split := only_split(document.name.removesuffix(".txt")):
            found.forms[document.path] = {"kind": "list"}
            found.list_split(document, split)


def _rewritten(file: LabelFile, corrections: Corrections, edits: Edits, image: str | None = None) -> bytes:
    """`image` is its image's name, where that is new."""
    data = corrections.document(file).read()
    if not file.form:
        return data
    root, has_changed = xml_files.parse(text := data.decode(file.form["codec"])), False
    for place, thing in enumerate(root.findall("object"), start=1):
        name, old = thing.find("name"), thing.findtext("name", "").strip() or None
        if place in edits.dropped:
            root.remove(thing)
        elif (label := edits.label(place, old)) != old:
            (SubElement(thing, "name") if name is None else name).text = label
        has_changed |= place in edits.dropped or edits.label(place, old) != old
    if image and (stated := root.find("filename")) is not None and stated.text != image:
        stated.text, has_changed = image, True
    return xml_files.dump(root, text) if has_changed else data


def _converted(image: Cleaned, name: str) -> bytes:
    root = xml_files.add(Element(""), "annotation", folder="JPEGImages", filename=name)
    xml_files.add(root, "size", width=image.frame.width, height=image.frame.height, depth=3)
    for box, label in image.boxes():
        thing = xml_files.add(root, "object", name=label or "", pose="Unspecified", truncated=0, difficult=0)
        corners = round(box.x) + 1, round(box.y) + 1, round(box.x + box.width), round(box.y + box.height)
        xml_files.add(thing, "bndbox", **dict(zip(_CORNERS, corners, strict=True)))
    indent(root)
    return xml_files.dump(root, "\n")


def _label_map(data: bytes, corrections: Corrections) -> bytes:
    """A line is `name:colour:parts:actions`."""
    lines = data.decode(errors="surrogateescape").splitlines(keepends=True)
    names = {at: line.partition(":")[0].strip() for at, line in enumerate(lines) if line.strip() and line[0] != "#"}
    classes = Numbering(names, corrections.renames)
    for at, name in names.items():
        lines[at] = lines[at].replace(name, classes.names[at], 1)
    has_colours = any(re.search(r":\d+,", line) for line in lines)
    for at, name in enumerate(sorted(set(corrections.classes) - set(classes.names.values())), start=1):
        colour = f"1,{at // 256},{at % 256}" * has_colours  # VOC's own are multiples of 32.
        lines += ["\n" * (bool(lines) and not lines[-1].endswith("\n")), f"{name}:{colour}::\n"]
    return "".join(lines).encode(errors="surrogateescape")


def _as_it_came(corrections: Corrections) -> Files:
    for file in corrections.files("voc"):
        if kind := (file.form or {}).get("kind"):
            data = corrections.document(file).read()
            yield file.name, [_label_map(data, corrections) if kind == "names" else data]
        else:
            yield file.name, [_rewritten(file, corrections, corrections.edits(file))]
    yield from ((frame.file, corrections.export.results.image(frame)) for frame in corrections.frames())


def _laid_out_anew(corrections: Corrections) -> Files:
    own, names = {(one.lot, one.name): one for one in corrections.files("voc")}, Names()
    stems = defaultdict[Split, list[str]](list)
    for at, image in enumerate(corrections.images()):
        stem, suffix = image_name(image.frame.file, data := corrections.export.results.image(frame := image.frame))
        stems[frame.split].append(stem := names.unique(stem, "", at))
        yield f"JPEGImages/{stem}{suffix}", data
        file = own.get((frame.lot, frame.sources[0].name)) if len(frame.sources) == 1 else None
        name = stem + suffix
        text = _rewritten(file, corrections, corrections.edits(file), name) if file else _converted(image, name)
        yield f"Annotations/{stem}.xml", [text]
    for split in (split for split in SPLITS if split in stems):
        yield f"ImageSets/Main/{_LISTS[split]}.txt", _lines(stems[split])
    label_map = next((corrections.document(one).read() for one in own.values() if one.form == {"kind": "names"}), b"")
    yield _LABEL_MAP, [_label_map(label_map, corrections)]


def _lines(lines: Sequence[str]) -> Iterator[bytes]:
    return (f"{line}\n".encode() for line in lines)


def write(export: Export) -> File:
    xml_files.check_classes(export.results.classes)
    corrections = Corrections(export)
    files = _as_it_came if corrections.is_as_it_came("voc") else _laid_out_anew
    return zipped(EXPORT_FILES["voc"], lambda: files(corrections))
