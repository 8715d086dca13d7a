"""CVAT for images 1.1, with any number of tags on an image."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from care_core.datasets.formats import cvat
from care_core.datasets.scanning.documents import Document
from care_core.datasets.tables.base import Editor

write = cvat.write


def rewrite(document: Document, form: dict[str, Any], editor: Editor) -> Iterator[bytes]:
    def retag(image: Element, labels: list[str]) -> None:
        """Those that stay keep their attributes."""
        for tag in image.findall("tag"):
            if (label := form["renames"].get(own := tag.get("label", ""), own)) in labels:
                tag.set("label", label)
            else:
                image.remove(tag)
        held = {tag.get("label") for tag in image.findall("tag")}
        for label in (label for label in labels if label not in held):
            SubElement(image, "tag", label=label, source="auto")

    return cvat.rewrite(document, form, editor, retag)
