"""Finds the format in which a dataset has its boxes, and checks that the options fit it."""

from collections.abc import Sequence
from importlib import import_module
from typing import Protocol

from care_core.datasets.archives.members import file_members
from care_core.datasets.archives.streams import chunks_of
from care_core.datasets.boxes.found import Found
from care_core.datasets.contents import storable
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import CORRECTED, SUFFIXES, Document, suffix_of
from care_core.datasets.scanning.scan import Scan, is_hidden
from care_core.errors import InputError, some
from care_core.schemas.formats import OF_BOXES

BOX_OPTIONS = ("box_columns", "box_format", "box_units")
_OF_TABLES = ("file_column", "label_column", "split_column", "verified_column", "group_column", "split_names")
_NEVER = {
    **dict.fromkeys(
        ("annotator_column", "annotator_columns", "several_labels"), "a box has one class, from one person"
    ),
    "tag_separator": "a box has one class",
    **dict.fromkeys(("class_depth", "name_pattern"), "the classes of boxes come from their label files"),
    "unlabelled": "it reads no label file, and so no boxes",
}


class Reader(Protocol):
    def files(self, documents: Sequence[Document], context: Context) -> list[Document]:
        """Those that hold boxes in this format, at a glance."""

    def read(self, files: Sequence[Document], documents: Sequence[Document], found: Found) -> None:
        """Fills `found`. `documents` are all that came with the `files`."""


def reader(layout: str) -> Reader:
    return import_module(f"{__package__}.formats.{layout.replace('-', '_')}")


def unpacked(uploaded: Document | None, scan: Scan) -> list[Document]:
    """The label files given beside the images. A format with a file for each image comes as a zip."""
    if not uploaded or uploaded.suffix != "zip":
        return [uploaded] if uploaded else []
    documents = []
    try:
        for member in file_members(uploaded.open(), uploaded.path, scan.limits):
            if suffix_of(member.path) in SUFFIXES and not is_hidden(member.path):
                scan.spend(member.size, files=1)
                with member.opened() as stream:
                    documents.append(scan.keep(storable(member.path), chunks_of(stream))._replace(uploaded=True))
    except OSError as error:
        raise InputError(f"The labels in {uploaded.path!r} cannot be read: {error}.") from None
    return documents


def candidates(documents: Sequence[Document], context: Context) -> dict[str, list[Document]]:
    """The files with boxes, by format. Uploaded ones take the place of the dataset's own."""
    names, chosen = {one.name for one in documents}, context.options.format
    documents = [
        one
        for one in documents
        if one.uploaded or CORRECTED not in one.name or one.name.replace(CORRECTED, ".") not in names
    ]
    chosen = "table" if chosen in ("parquet", "imagefolder", "roboflow") else chosen
    given: dict[str, list[Document]] = {}
    for layout in OF_BOXES:
        if files := reader(layout).files(documents, context):
            given[layout], taken = files, set(files)
            documents = [one for one in documents if one not in taken]
    uploaded = {layout: own for layout, files in given.items() if (own := [one for one in files if one.uploaded])}
    if len(uploaded) == 1 and "format" in context.scan.earlier.change.inherited:
        return uploaded
    chosen = "table" if not chosen and "table" in given and context.options.box_columns else chosen
    return {layout: files for layout, files in (uploaded or given).items() if chosen in (None, layout)}


def discover(documents: Sequence[Document], context: Context) -> tuple[str, Found] | None:
    """The format and what its files say, if any of them names an image."""
    readings = {}
    for layout, files in candidates(documents, context).items():
        reader(layout).read(files, documents, found := Found(context))
        readings[layout] = found
    fitting = {layout: found for layout, found in readings.items() if found.records}
    if len(fitting) > 1:
        examples = some(found.records[0].document.path for found in fitting.values())
        raise InputError(
            f"The dataset has boxes in several formats, as in {examples}. Say which to read, with "
            f"{' or '.join(f'format={layout}' for layout in fitting)}."
        )
    if not fitting and (miss := next((one for found in readings.values() for one in found.unmatched), None)):
        raise InputError(f"The boxes in {miss.table!r} fit none of the images, such as {miss.file!r}: {miss.reason}.")
    return next(iter(fitting.items()), None)


def check_options(scan: Scan, layout: str) -> None:
    """An option that settles nothing is a mistake, and must not pass in silence."""
    unfit = dict(_NEVER)
    if layout != "table":
        unfit |= dict.fromkeys((*_OF_TABLES, *BOX_OPTIONS), f"it is for tables, and the boxes are in {layout}")
        if layout != "yolo":
            unfit["class_names"] = f"{layout} names its classes itself. Rename them with a job's class_map"
    if scan.options.several_labels == "tags":
        del unfit["several_labels"]
    for option, reason in unfit.items():
        if is_given(scan, option):
            raise InputError(f"{option} does not apply to this dataset of boxes: {reason}.")


def is_given(scan: Scan, option: str) -> bool:
    value = getattr(scan.options, option)
    return value is not False and value not in (None, []) and option not in scan.earlier.change.inherited


def at_a_glance(documents: Sequence[Document], context: Context) -> list[Document]:
    """Files that seem to hold boxes. No table is opened for this."""
    return next(filter(None, (reader(one).files(documents, context) for one in OF_BOXES if one != "table")), [])
