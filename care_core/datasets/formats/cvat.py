"""CVAT for images 1.1, in which a label is a tag. Its ImageNet 1.0 is class folders or `lists`."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError, SubElement, tostring

from defusedxml import DefusedXmlException, ElementTree

from care_core.datasets.scanning.class_folders import split_of
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import DamagedError, Document
from care_core.datasets.tables.base import Editor, Table

NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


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


def rewrite(document: Document, form: dict[str, Any], editor: Editor) -> Iterator[bytes]:
    root = ElementTree.parse(document.open()).getroot()
    assert root is not None
    left_out, used = set(), set()
    for number, image in enumerate(root.findall(".//image"), start=1):
        if (changes := editor.edit(number, [None, _tags(image)])) is None:
            left_out.add(image)
        elif 1 in changes:
            tags = image.findall("tag") or [SubElement(image, "tag", source="auto")]
            for tag in tags[len(changes[1]) :]:
                image.remove(tag)
            for tag, label in zip(tags, changes[1], strict=False):
                tag.set("label", NOT_IN_XML.sub("\ufffd", label))
                used.add(tag.attrib["label"])
    root[:] = [child for child in root if child not in left_out]
    for labels in root.findall("meta/*/labels"):
        for name in sorted(used - {label.findtext("name", "") for label in labels}):
            SubElement(SubElement(labels, "label"), "name").text = name
    yield tostring(root, "utf-8", xml_declaration=True)
