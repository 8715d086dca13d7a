"""YOLO: a text file for each image, with a line for each box. Coordinates are fractions of the upright image."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count

from care_core.datasets.boxes.catalogue import LabelFile
from care_core.datasets.boxes.corrections import Cleaned, Corrections, Files, Numbering, safe_path, zipped
from care_core.datasets.boxes.formats import sidecars, yolo_settings
from care_core.datasets.boxes.found import Bounds, Found, Record, Shape, around, number
from care_core.datasets.exporting.base import Export, File
from care_core.datasets.exporting.names import Names, image_name
from care_core.datasets.layout import class_names
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document, folder_of
from care_core.datasets.tables.base import PADDING
from care_core.errors import InputError
from care_core.schemas.formats import EXPORT_FILES

_LINE = re.compile(rb"(?m)^[ \t]*\d+(\.0*)?([ \t,;]+[-+]?[\d.,]++([eE][-+]?\d+)?){4}")
_LINES = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def files(documents: Sequence[Document], context: Context) -> list[Document]:
    """Text files that are named after an image, or lie among such, if most of those with any text start with a box."""
    texts = [one for one in documents if one.suffix == "txt"]
    stems = {sidecars.stem_of(path) for path in context.paths} if texts else set()
    own = [one for one in texts if sidecars.stem_of(sidecars.image_name(one)) in stems]
    heads = [head for one in own[:: len(own) // 200 + 1] if (head := one.head())]
    is_later = context.scan.earlier.names and context.scan.earlier.task == "boxes"
    is_declared = context.options.format == "yolo" or is_later or yolo_settings.yaml_files(documents)
    if not is_declared and 2 * sum(bool(_LINE.search(head)) for head in heads) <= len(heads):
        return []
    folders, named = {folder_of(one.path) for one in own}, set(own)
    return [one for one in texts if one in named or (folder_of(one.path) in folders and _LINE.match(one.head()))]


def _fields(line: str) -> list[str]:
    """Spaces part them. Where none does, commas do, and are then no decimal marks."""
    fields = line.partition("#")[0].rstrip(PADDING).replace(";", " ").replace(", ", " ").split()
    return fields[0].split(",") if len(fields) == 1 else fields


def _class_number(field: str) -> int:
    try:
        value = number(field)
    except ValueError:
        value = -1.0
    if value < 0 or not value.is_integer():
        raise ValueError(f"it starts with {field[:50]!r}, which is not the number of a class")
    return int(value)


def _bounds(values: list[float], keypoints: int | None) -> Bounds:
    """A confidence or a track's id may follow. An oriented box is a polygon of four corners."""
    if len(values) < 4:
        raise ValueError("it has fewer than four coordinates")
    if len(values) < 6 or (keypoints and len(values) - 4 - keypoints in (0, 1)):
        x, y, width, height = values[:4]
        return x - width / 2, y - height / 2, width, height
    return around(values[: len(values) // 2 * 2])


def _lines(text: str) -> Iterator[tuple[int, str]]:
    return enumerate(_LINES.findall(text), start=1)


def _further(texts: Sequence[str]) -> int | None:
    """How many numbers follow a box, where the lines show that they are no polygon.

    Keypoints show by the visibility, 0, 1 or 2, after each, and a confidence by the id of a track after it.
    """
    rows = [fields[5:] for text in texts for _, line in _lines(text) if (fields := _fields(line))]
    if len(lengths := {len(row) for row in rows}) != 1 or not (length := lengths.pop()):
        return None
    are_tracks = length == 2 and all(row[1].isdigit() for row in rows)
    flags = (flag for row in rows for flag in row[2::3])
    return (
        length if are_tracks or (not length % 3 and all(re.fullmatch(r"[012](\.0*)?", one) for one in flags)) else None
    )


def read(files: Sequence[Document], documents: Sequence[Document], found: Found) -> None:
    context = found.context
    found.forms |= {one.path: {} for one in files}
    source, keypoints = yolo_settings.read(documents, found)
    keypoints = keypoints or _further([context.text(one)[0] for one in files[:: len(files) // 200 + 1]])
    used, in_pixels = dict[int, Document](), list[tuple[Document, int]]()
    for document, image in sidecars.paired([(one, [sidecars.image_name(one)]) for one in files], found):
        found.records.append(record := Record(document, "", image, whole=1))
        text, codec = context.text(document)
        found.forms[document.path] = {} if codec == "utf_8" else {"codec": codec}
        for row, line in _lines(text):
            try:
                if fields := _fields(line):
                    at, bounds = _class_number(fields[0]), _bounds([*map(number, fields[1:])], keypoints)
                    record.shapes.append(Shape(row, None, found.names.get(at) or str(at), bounds))
                    used.setdefault(at, document)
                    in_pixels += [(document, row)] * (max(bounds[2:]) > 2)
            except ValueError as error:
                found.miss(document, image, f"the line is not a box: {error}", row)
    if 2 * len(in_pixels) > sum(len(record.shapes) for record in found.records):
        raise InputError(
            f"In {in_pixels[0][0].path!r}, line {in_pixels[0][1]} seems to be in pixels, as most are. YOLO's "
            "coordinates are fractions of the image's width and height. Divide them by those."
        )
    if found.names:
        class_names.named([*map(str, used)], found.names, source)
    else:
        found.names = {at: str(at) for at in range(min(max(used, default=-1) + 1, context.limits.max_classes))}
        context.notes.append("No file names the classes, so their numbers are their names. See class_names.")


def _rewritten(file: LabelFile, corrections: Corrections, classes: Numbering[int]) -> bytes:
    """Only the numbers of classes change. A later upload's become those of the first."""
    edits, names, data = corrections.edits(file), corrections.lots[file.lot].names, corrections.document(file).read()
    codec, kept = (file.form or {}).get("codec", "utf_8"), []
    for row, line in _lines(text := data.decode(codec, "surrogateescape")):
        with suppress(IndexError, KeyError, ValueError):  # A line that is no box stays as it is.
            old = _class_number(first := _fields(line)[0])
            new = classes.numbers[str(edits.label(row, names[old]))]
            line = line if new == old else line.replace(first, str(new), 1)
        kept += [line] * (row not in edits.dropped)
    return data if "".join(kept) == text else "".join(kept).encode(codec, "surrogateescape")


def _converted(image: Cleaned, classes: Numbering[int]) -> Iterator[bytes]:
    """Ultralytics refuses a whole image for a box that lies outside it, so they are cut to fit."""
    for box, label in image.boxes():
        left, right = sorted(min(max(x / box.image_width, 0), 1) for x in (box.x, box.x + box.width))
        top, bottom = sorted(min(max(y / box.image_height, 0), 1) for y in (box.y, box.y + box.height))
        values = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        if label:
            yield f"{classes.numbers[label]} {' '.join(f'{value:.6f}' for value in values)}\n".encode()


def _numbering(corrections: Corrections) -> Numbering[int]:
    lots = [lot.names for lot in corrections.lots if lot.layout == "yolo"]
    classes = Numbering(lots[0] if lots else {}, corrections.renames)
    later = (corrections.renames.get(name, name) for names in lots[1:] for name in names.values())
    classes.add([*corrections.classes, *later], count(max(classes.names, default=-1) + 1))
    return classes


def _as_it_came(corrections: Corrections) -> Files:
    classes, files = _numbering(corrections), corrections.files("yolo")
    for file in files:
        if (file.form or {}).get("kind"):
            yield file.name, [yolo_settings.rewritten(corrections.document(file), file.form or {}, classes.names)]
        else:
            yield file.name, [_rewritten(file, corrections, classes)]
    yield from ((frame.file, corrections.export.results.image(frame)) for frame in corrections.frames())
    if not any("names" in (file.form or {}) for file in files):
        places = [(frame.file, frame.split) for frame in corrections.frames()]
        yield from yolo_settings.anew(None, classes.names, places)


def _laid_out_anew(corrections: Corrections) -> Files:
    """An image that lies in a folder `images` keeps its path, since Ultralytics finds its labels by that word."""
    classes, names, places = _numbering(corrections), Names(), []
    own = {(one.lot, one.name): one for one in corrections.files("yolo")}
    for at, image in enumerate(corrections.images()):
        stem, suffix = image_name(image.frame.file, data := corrections.export.results.image(frame := image.frame))
        folder = folder_of(safe_path(frame.file)[0])
        stem = names.unique((folder if "/images/" in f"/{folder}" else f"images/{frame.split}/") + stem, "", at)
        places.append((stem + suffix, frame.split))
        yield stem + suffix, data
        file = own.get((frame.lot, frame.sources[0].name)) if len(frame.sources) == 1 else None
        text = [_rewritten(file, corrections, classes)] if file else _converted(image, classes)
        yield "/labels/".join(f"/{stem}.txt".rsplit("/images/", 1))[1:], text
    settings = next((one for one in own.values() if one.form and one.form.get("kind") == "yaml"), None)
    original = (
        corrections.document(settings).read().decode(settings.form["codec"]) if settings and settings.form else None
    )
    yield from yolo_settings.anew(original, classes.names, places)


def write(export: Export) -> File:
    corrections = Corrections(export)
    files = _as_it_came if corrections.is_as_it_came("yolo") else _laid_out_anew
    return zipped(EXPORT_FILES["yolo"], lambda: files(corrections))
