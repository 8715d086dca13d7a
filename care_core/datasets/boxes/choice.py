"""Whether a dataset's items are its images or its boxes. One that has a class for each image keeps that reading."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from care_core.datasets.boxes import discovery, reading
from care_core.datasets.boxes.catalogue import Catalogue, Lot, StoredCatalogue, keep_file
from care_core.datasets.boxes.formats import yolo_settings
from care_core.datasets.contents import Contents
from care_core.datasets.images.decoding import Extent
from care_core.datasets.layout.listing import asks_for_tags
from care_core.datasets.scanning.class_folders import IMAGE_FOLDER
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document
from care_core.datasets.scanning.scan import Scan, Stored
from care_core.errors import InputError
from care_core.schemas.formats import HOLDS, OF_BOXES_ALONE

_FORMATS = "CARE reads COCO, YOLO, Pascal VOC, CVAT, Label Studio, and tables with box columns"


class Draft(NamedTuple):
    """A reading of images, of which nothing is in the pack yet."""

    contents: Contents
    context: Context
    keep: Callable[[], Contents]


def recall(scan: Scan) -> Catalogue:
    """The catalogue of the version before. The scan learns of its images, some of which are not items."""
    earlier = scan.earlier
    held = StoredCatalogue(earlier.catalogue, earlier.read_pack).whole() if earlier.catalogue else Catalogue()
    if earlier.task != "boxes":
        items = {(one.file, one.digest) for one in earlier.items}
        held.frames = [one for one in held.frames if (one.file, one.image_digest) in items]
    for frame in held.frames:
        scan.know(frame.file, Stored(*frame[2:5]), Extent(*frame[5:8]))
    return held


def label_files(scan: Scan, held: Catalogue) -> list[Document]:
    """Those that are to be read again."""
    return [one.document(scan.earlier.read_pack) for one in held.files if scan.earlier.change.kind == "reread"]


def read(scan: Scan, uploaded: Document | None, held: Catalogue, read_images: Callable[[], Draft]) -> Contents:
    options, earlier = scan.options, scan.earlier
    asking = [name for name in discovery.BOX_OPTIONS if discovery.is_given(scan, name)]
    asking += [f"format={options.format}"] * (options.format in OF_BOXES_ALONE)
    if options.task == "images" and asking:
        raise InputError(f"{asking[0]} is for boxes, and task is images.")
    asking += ["task=boxes"] * (options.task == "boxes")
    has_boxes = earlier.task == "boxes" and earlier.change.kind != "reread"
    if not scan.images or options.task == "images":
        contents = read_images().keep()
    elif asking or has_boxes:
        if has_boxes and earlier.change.kind == "add" and not uploaded:
            _check_added(scan, read_images)
        contents = reading.read(scan, uploaded, held) or _refuse(scan, uploaded, asking, has_boxes)
    elif options.unlabelled or options.format == "folders":
        contents = _beside_boxes(read_images(), scan, is_noted=False)
    else:
        contents = _either(scan, uploaded, held, read_images)
    is_labelled = contents.classes and earlier.classes
    if contents.images and earlier.task and earlier.change.kind != "reread" and contents.task != earlier.task:
        if is_labelled or "boxes" in (contents.task, earlier.task):
            raise InputError(_another_task(HOLDS[earlier.task], HOLDS[contents.task]))
        contents = replace(contents, task=earlier.task) if earlier.classes else contents
    return contents


def _another_task(held: str, given: str) -> str:
    return (
        f"The dataset has {held}, and this version has {given}. A version keeps its dataset's task. Upload it as a "
        "dataset of its own, or read the dataset again with another task."
    )


def _check_added(scan: Scan, read_images: Callable[[], Draft]) -> None:
    """Images may be added with no boxes, but not with labels of another kind, which would be lost."""
    if discovery.candidates(list(scan.documents.values()), Context(scan)).keys() - {"table"}:
        return
    try:
        found = read_images().contents
    except InputError:
        return  # As a table of boxes makes it.
    if (
        found.task == "images"
        and len(found.classes) > 1
        and not discovery.discover([*scan.documents.values()], Context(scan))
    ):
        raise InputError(_another_task("boxes", HOLDS[found.task]))


def _refuse(scan: Scan, uploaded: Document | None, asking: list[str], has_boxes: bool) -> Contents:
    if has_boxes:
        raise InputError(_another_task("boxes", "none"))
    where = repr(uploaded.path) if uploaded else "the dataset"
    fix = "If a table holds them, name its columns with box_columns."
    raise InputError(f"{asking[0]} does not apply, since no boxes were found in {where}. {_FORMATS}. {fix}")


def _either(scan: Scan, uploaded: Document | None, held: Catalogue, read_images: Callable[[], Draft]) -> Contents:
    try:
        draft = read_images()
    except InputError:
        if contents := reading.read(scan, uploaded, held):
            return contents
        raise
    found, is_later = draft.contents, scan.earlier.items and scan.earlier.change.kind != "reread"
    has_labels = any(not IMAGE_FOLDER.fullmatch(one.name) for one in found.classes) if is_later else found.has_contrast
    fits = found.task == "images" or asks_for_tags(draft.context)
    if has_labels and fits and not found.doubts and (is_later or not _are_sources(draft)):
        return _beside_boxes(draft, scan, is_noted=found.task == "images")
    boxes = reading.read(scan, uploaded, held)
    return boxes if boxes and (boxes.images or not found.classes or found.layout == "folders") else draft.keep()


def _are_sources(draft: Draft) -> bool:
    """Folders are only where images came from, such as cameras, if YOLO's `data.yaml` names other classes."""
    documents, folders = [*draft.context.scan.documents.values()], {one.name for one in draft.contents.classes}
    if draft.contents.layout != "folders" or draft.context.options.class_depth is not None:
        return False
    names = yolo_settings.declared_names(documents, draft.context)
    return len(names) > 1 and folders.isdisjoint([*names.values(), *map(str, names)])


def _beside_boxes(draft: Draft, scan: Scan, is_noted: bool) -> Contents:
    """Files of boxes are kept, however many they are, so that the dataset can be read again with them."""
    contents, documents = draft.keep(), list(scan.documents.values())
    of_boxes = discovery.at_a_glance(documents, draft.context)
    if not of_boxes:
        return contents
    if scan.earlier.catalogue and scan.earlier.change.kind == "reread":
        contents = replace(contents, documents=[*contents.documents, dict(scan.earlier.catalogue)])
    elif not contents.documents:
        files = [keep_file(one, scan, contents.root, 0) for one in documents]
        contents = replace(contents, documents=[Catalogue([Lot("", {})], files).keep(scan)])
    note = f"The boxes in files such as {of_boxes[0].path.removeprefix(contents.root)!r} are not used. See task=boxes."
    return replace(contents, notes=contents.notes + [note] * is_noted)
