"""Reading and writing the XML of Pascal VOC and CVAT."""

import re
from collections.abc import Collection
from xml.etree.ElementTree import Element, ParseError, SubElement, TreeBuilder, tostring

from defusedxml import DefusedXmlException, ElementTree

from care_core.datasets.formats.cvat import NOT_IN_XML
from care_core.datasets.scanning.documents import DamagedError
from care_core.errors import ConflictError, some


def parse(text: str) -> Element:
    """Comments stay. Raises `DamagedError`."""
    parser = ElementTree.XMLParser(target=TreeBuilder(insert_comments=True))
    try:
        parser.feed(text.lstrip())
        root: Element = parser.close()
    except (ParseError, DefusedXmlException, ValueError) as error:
        raise DamagedError(f"it is not plain, whole XML ({error})") from None
    return root


def dump(root: Element, like: str) -> bytes:
    """With the declaration and the line ends of the text that it came from, and in UTF-8."""
    declaration = '<?xml version="1.0" encoding="utf-8"?>\n' * like.lstrip().startswith("<?xml")
    text = declaration + tostring(root, "unicode") + "\n" * like.endswith("\n")
    return (re.sub(r"\r?\n", "\r\n", text) if "\r\n" in like else text).encode()


def add(parent: Element, tag: str, **children: object) -> Element:
    element = SubElement(parent, tag)
    for name, value in children.items():
        SubElement(element, name).text = NOT_IN_XML.sub("\ufffd", str(value))
    return element


def check_classes(classes: Collection[str]) -> None:
    if unfit := [name for name in classes if NOT_IN_XML.search(name)]:
        raise ConflictError(f"XML cannot hold the control characters in {some(unfit)}. Rename them with class_map.")
