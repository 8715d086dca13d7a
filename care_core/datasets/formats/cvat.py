"""CVAT for images 1.1, in which a label is a tag. Its ImageNet 1.0 is class folders or `lists`.

An export is a task, or a project with a subset for each split. CVAT matches an uploaded image to a task's by its name,
and failing that takes its `id` for the frame's number.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError, SubElement, tostring
from xml.sax.saxutils import escape, quoteattr

from defusedxml import DefusedXmlException, ElementTree

from care_core.datasets.archives.members import relative
from care_core.datasets.archives.streams import Spool
from care_core.datasets.archives.zip_stream import MEDIA_TYPE, zip_stream
from care_core.datasets.contents import classes_in
from care_core.datasets.exporting.base import Export, File
from care_core.datasets.exporting.names import Names, image_name, safe
from care_core.datasets.images.decoding import header, without_suffix
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import DamagedError, Document
from care_core.datasets.scanning.splits import split_of
from care_core.datasets.tables.base import Editor, Table
from care_core.datasets.tables.rows import Row
from care_core.errors import ConflictError, some
from care_core.schemas.formats import EXPORT_FILES

NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
NO_FRAME = 10**9  # Ids from here on are no task's frames, so CVAT refuses an unknown name and tags no other image.
_MOST_BYTES = 240  # Of a name in a path, with room for a number and an ending.


class Frame(NamedTuple):
    """What CVAT calls an image. Only a project's images have a subset and a task."""

    id: str
    name: str
    subset: str
    task_id: str


def frames(document: Document) -> Iterator[Frame]:
    """One for each row of the table that `read` gave."""
    return (Frame(*(image.get(name, "") for name in Frame._fields)) for image in _images(document))


def _images(document: Document) -> Iterator[Element]:
    for _, element in ElementTree.iterparse(document.open()):
        if element.tag == "image":
            yield element
            element.clear()


def _tags(image: Element) -> list[str]:
    return [tag.get("label", "") for tag in image.findall("tag")]


def read(document: Document, context: Context) -> Table | None:
    if document.suffix != "xml" or not re.search(rb"<annotations[\s>]", document.head()):
        return None
    folder, rows = context.hints(document).folder, []
    try:
        for image in _images(document):
            name, subset = image.get("name", ""), image.get("subset", "")
            places = (f"images/{subset}/{name}", f"images/{name}")
            name = next((place for place in places if folder + place in context.paths), name)
            rows.append([name, _tags(image), split_of(subset)])
    except (ParseError, DefusedXmlException, LookupError, ValueError) as error:
        raise DamagedError(f"it is not plain, whole XML ({error})") from None
    return Table(["name", "tag", "subset"], lambda: enumerate(rows, start=1), file=0, labels=[1], exact=True)


def _relabel(image: Element, labels: list[str]) -> None:
    tags = image.findall("tag") or [SubElement(image, "tag", source="auto")]
    for tag in tags[len(labels) :]:
        image.remove(tag)
    for tag, label in zip(tags, labels, strict=False):
        tag.set("label", label)


def rewrite(
    document: Document, form: dict[str, Any], editor: Editor, relabel: Callable[[Element, list[str]], None] = _relabel
) -> Iterator[bytes]:
    root = ElementTree.parse(document.open()).getroot()
    assert root is not None
    left_out, used = set(), set()
    for number, image in enumerate(root.findall(".//image"), start=1):
        if (changes := editor.edit(number, [None, _tags(image)])) is None:
            left_out.add(image)
        elif 1 in changes:
            relabel(image, [NOT_IN_XML.sub("\ufffd", label) for label in changes[1] or []])
            used.update(_tags(image))
    root[:] = [child for child in root if child not in left_out]
    for labels in root.findall("meta/*/labels"):
        for name in sorted(used - {label.findtext("name", "") for label in labels}):
            SubElement(SubElement(labels, "label"), "name").text = name
    yield tostring(root, "utf-8", xml_declaration=True)


def _annotations(classes: list[str], tasks: dict[str, str], images: Spool) -> Iterator[bytes]:
    """`tasks` holds each task's subset, by its id."""
    names = (escape(name, {"\r": "&#13;"}) for name in classes)
    labels = "".join(f"<label><name>{name}</name><type>tag</type><attributes/></label>\n" for name in names)
    listed = "".join(
        f"<task><id>{escape(task)}</id><name>{escape(name)}</name><subset>{escape(name)}</subset></task>\n"
        for task, name in tasks.items()
    )
    subsets = escape("\n".join(sorted(set(tasks.values()))))
    meta = f"<name>care</name>\n<labels>\n{labels}</labels>\n"
    project = f"<project>{meta}<tasks>\n{listed}</tasks>\n<subsets>{subsets}</subsets></project>"
    yield b'<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n'
    yield f"<meta>{project if tasks else f'<task>{meta}</task>'}</meta>\n".encode()
    yield from images
    yield b"</annotations>\n"


def _own_frames(export: Export) -> dict[str, Frame]:
    """By file, for the images that came from CVAT. An id that two tasks' files share means nothing, and is left out."""
    own: dict[str, Frame] = {}
    for table in export.tables():
        if table.layout == "cvat":
            files = {link.row: link.file for link in table.key()[1]}
            own |= {file: frame for row, frame in enumerate(frames(table.document), 1) if (file := files.get(row))}
    counts = Counter(frame._replace(name="") for frame in own.values())
    return {file: one if counts[one._replace(name="")] == 1 else one._replace(id="") for file, one in own.items()}


def _as_path(name: str) -> str:
    """The name as it is, unless no file can have it or it would leave its folder."""
    parts = name.split("/")
    fits = max(len(part.encode()) for part in parts) <= _MOST_BYTES and not NOT_IN_XML.search(name)
    return name if fits and relative(name) == name and "\\" not in name else "/".join(map(safe, parts))


class _Frames:
    """Gives each image its frame, and its path in the zip."""

    def __init__(self, export: Export, splits: list[str]) -> None:
        self._own, self._splits, self._names = _own_frames(export), splits, Names()
        self._is_project = bool(set(splits) - {"train"}) or any(frame.subset for frame in self._own.values())
        self._own_paths: set[str] = set()
        for frame in self._own.values():
            self._names.take(without_suffix(_folder(frame.subset) + frame.name))

    def place(self, row: Row, data: bytes) -> tuple[Frame, str]:
        own = self._own.get(row.file)
        subset: str = row.split if self._is_project else ""
        task = str(NO_FRAME + self._splits.index(row.split)) if subset else ""
        if own and own.subset and (split_of(own.subset) or "train") == row.split:
            subset, task = own.subset, own.task_id or task
        name = own.name if own else row.file.removeprefix("images/").removeprefix(f"{subset}/")
        stem = without_suffix(path := _folder(subset) + _as_path(name))
        suffix, number = path[len(stem) :] or image_name(row.file, data)[1], str(NO_FRAME + row.position)
        if own and stem + suffix not in self._own_paths:
            self._own_paths.add(stem + suffix)
            self._names.take(stem)
            return Frame(own.id or number, name, subset, task), stem + suffix
        path = self._names.unique(stem, "", row.position) + suffix  # CVAT ignores the ending when it matches names.
        return Frame(number, path.removeprefix(_folder(subset)), subset, task), path


def _folder(subset: str) -> str:
    return f"images/{_as_path(subset)}/" if subset else "images/"


def _image_element(frame: Frame, labels: list[str], data: bytes) -> bytes:
    width, height = header(data).size
    names = " ".join(f"{name}={quoteattr(value)}" for name, value in frame._asdict().items() if value)
    subset = f" subset={quoteattr(frame.subset)}" if frame.subset else ""  # A project's import reads it from the tag.
    tags = "".join(f'<tag label={quoteattr(label)} source="manual"{subset}/>' for label in labels)
    return f'<image {names} width="{width}" height="{height}">{tags}</image>\n'.encode()


def write(export: Export) -> File:
    classes, splits = export.classes_and_splits()
    if unfit := [name for name in classes if NOT_IN_XML.search(name)]:
        raise ConflictError(f"XML cannot hold the control characters in {some(unfit)}. Rename them with class_map.")

    def files() -> Iterator[tuple[str, bytes | Iterable[bytes]]]:
        placer, images, tasks = _Frames(export, splits), Spool(), {}
        for row in export.kept():
            frame, path = placer.place(row, data := export.results.image(row))
            yield path, data
            images.append(_image_element(frame, classes_in(row.label, export.results.task), data))
            if frame.subset:
                tasks[frame.task_id] = frame.subset
        yield "annotations.xml", _annotations(classes, tasks, images)

    return File(EXPORT_FILES["cvat"], MEDIA_TYPE, lambda: zip_stream(files()))
