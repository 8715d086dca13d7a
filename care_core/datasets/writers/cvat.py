"""CVAT for images 1.1, with a tag on each image: a task, or a project with a subset for each split."""

from collections.abc import Iterable, Iterator
from xml.sax.saxutils import escape, quoteattr

from care_core.datasets.images import header
from care_core.datasets.readers.cvat import NOT_IN_XML
from care_core.datasets.streams import Spool
from care_core.datasets.writers.base import Export, File
from care_core.datasets.writers.names import Names, image_name, safe
from care_core.datasets.zip_stream import MEDIA_TYPE, zip_stream
from care_core.errors import ConflictError, some
from care_core.schemas.reading import EXPORT_FILES


def _annotations(classes: list[str], subsets: list[str], images: Spool) -> Iterator[bytes]:
    names = (escape(name, {"\r": "&#13;"}) for name in classes)
    labels = "".join(f"<label><name>{name}</name><type>tag</type><attributes/></label>\n" for name in names)
    tasks = "".join(
        f"<task><id>{at}</id><name>{name}</name><subset>{name}</subset></task>\n" for at, name in enumerate(subsets)
    )
    meta = f"<name>care</name>\n<labels>\n{labels}</labels>\n"
    meta = f"<project>{meta}<tasks>\n{tasks}</tasks></project>" if subsets else f"<task>{meta}</task>"
    yield b'<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n'
    yield f"<meta>{meta}</meta>\n".encode()
    yield from images
    yield b"</annotations>\n"


def write(export: Export) -> File:
    classes, splits = export.survey()
    if unfit := [name for name in classes if NOT_IN_XML.search(name)]:
        raise ConflictError(f"XML cannot hold the control characters in {some(unfit)}. Rename them with class_map.")
    subsets = splits if set(splits) - {"train"} else []

    def files() -> Iterator[tuple[str, bytes | Iterable[bytes]]]:
        names, images = Names(), Spool()
        for number, row in enumerate(export.kept()):
            # Paths stay as they were, since CVAT matches uploaded annotations to a task's images by name.
            folders = row.file.removeprefix("images/").removeprefix(f"{row.split}/" if subsets else "").split("/")[:-1]
            top = f"images/{row.split}/" if subsets else "images/"
            stem, suffix = image_name(row.file, data := export.results.image(row))
            path = names.unique(top + "/".join([*map(safe, folders), stem]), "", row.position) + suffix
            yield path, data
            width, height = header(data).size
            place = f'subset="{row.split}" task_id="{subsets.index(row.split)}"' if subsets else ""
            tag = f'<tag label={quoteattr(row.label)} source="manual"/>' if row.label else ""
            name = quoteattr(path.removeprefix(top))
            images.append(
                f'<image id="{number}" name={name} width="{width}" height="{height}" {place}>{tag}</image>\n'.encode()
            )
        yield "annotations.xml", _annotations(classes, subsets, images)

    return File(EXPORT_FILES["cvat"], MEDIA_TYPE, lambda: zip_stream(files()))
