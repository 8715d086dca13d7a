"""YOLO: a text file for each image, with a line for each box. Coordinates are fractions of the upright image."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from care_core.datasets.boxes.formats import yolo_settings
from care_core.datasets.boxes.found import Bounds, Found, Record, Shape, around, number
from care_core.datasets.contents import composed
from care_core.datasets.images.decoding import without_suffix
from care_core.datasets.layout import class_names
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document, folder_of
from care_core.datasets.tables.base import PADDING
from care_core.errors import InputError

_LINE = re.compile(rb"(?m)^[ \t]*\d+(\.0*)?([ \t,;]+[-+]?[\d.,]++([eE][-+]?\d+)?){4}")
_CLASS = re.compile(r"\s*([0-9]{1,9})(\.0*)?(e\+00)?(?![^\s,;])|\s*([0-9]\.[0-9]+e\+0[0-9])")
_LINES = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def files(documents: Sequence[Document], context: Context) -> list[Document]:
    """Text files that are named after an image, or lie among such, if most of those with any text start with a box."""
    texts = [one for one in documents if one.suffix == "txt"]
    stems = {_stem(path) for path in context.paths} if texts else set()
    own = [one for one in texts if _stem(one.path[:-4]) in stems]
    heads = [head for one in own[:: len(own) // 200 + 1] if (head := one.head())]
    is_declared = context.options.format == "yolo" or context.scan.earlier.names or yolo_settings.yaml_files(documents)
    if not is_declared and 2 * sum(bool(_LINE.search(head)) for head in heads) <= len(heads):
        return []
    folders, named = {folder_of(one.path) for one in own}, set(own)
    return [one for one in texts if one in named or (folder_of(one.path) in folders and _LINE.match(one.head()))]


def _stem(path: str) -> str:
    return composed(without_suffix(path.rpartition("/")[2])).casefold()


def _parts(path: str) -> list[str]:
    return folder_of(path).casefold().split("/")


def _image(document: Document, namesakes: Sequence[str], found: Found) -> str | None:
    """Of the images with its name, the one whose folders are most like its own."""
    own, name = Counter(_parts(document.path)), document.path[:-4].rpartition("/")[2]

    def likeness(path: str) -> tuple[bool, int, bool]:
        other = Counter(_parts(path))
        is_exact = without_suffix(path.rpartition("/")[2]) == name
        return path not in found.context.masks, -((own - other) + (other - own)).total(), is_exact

    ranked = sorted(namesakes, key=likeness, reverse=True) if len(namesakes) > 1 else namesakes
    if ranked[1:] and likeness(ranked[0]) == likeness(ranked[1]):
        found.miss(document, name, f"several images have this name, such as {ranked[0]!r} and {ranked[1]!r}")
        return None
    return found.image(document._replace(uploaded=True), ranked[0] if ranked else name)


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


def _keypoints(texts: Sequence[str]) -> int | None:
    """Without `kpt_shape`, they show by the visibility, 0, 1 or 2, that follows each."""
    rows = [fields[5:] for text in texts for _, line in _lines(text) if (fields := _fields(line))]
    are_triples = len({len(row) for row in rows}) == 1 and rows[0] and not len(rows[0]) % 3
    flags = (flag for row in rows for flag in row[2::3])
    return len(rows[0]) if are_triples and all(re.fullmatch(r"[012](\.0*)?", flag) for flag in flags) else None


def read(files: Sequence[Document], documents: Sequence[Document], found: Found) -> None:
    context, namesakes = found.context, defaultdict[str, list[str]](list)
    found.forms |= {one.path: {} for one in files}
    source, keypoints = yolo_settings.read(documents, found)
    keypoints = keypoints or _keypoints([context.text(one)[0] for one in files[:: len(files) // 200 + 1]])
    for path in sorted(context.paths):
        namesakes[_stem(path)].append(path)
    used, in_pixels = dict[int, Document](), list[tuple[Document, int]]()
    for document in files:
        if not (image := _image(document, namesakes.get(_stem(document.path[:-4]), []), found)):
            continue
        found.records.append(record := Record(document, "", image, whole=1))
        for row, line in _lines(context.text(document)[0]):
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
