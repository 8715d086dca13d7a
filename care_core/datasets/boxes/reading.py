"""From a scanned source to its boxes. The result is the whole of a version, with what stays of the one before it."""

from collections.abc import Iterator, Sequence

from care_core.datasets.boxes import discovery, relabelling, versions
from care_core.datasets.boxes.catalogue import Catalogue, Lot, keep_file
from care_core.datasets.boxes.found import Found
from care_core.datasets.boxes.lots import Labelled, LotReader, root_of
from care_core.datasets.boxes.versions import Version
from care_core.datasets.contents import NOT_LABELS, Contents, Entry, Skipped, count_classes
from care_core.datasets.layout.discovery import READ_AS_LABELS
from care_core.datasets.layout.listing import asks_for_tags
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document, folder_of
from care_core.datasets.scanning.scan import Scan
from care_core.datasets.tag_sets import as_label
from care_core.datasets.versions import HELD_ALREADY
from care_core.schemas.resources import Task

NO_BOXES = "read for the exports alone, since it has no boxes"
_LEAVE_OUT_EMPTY = ("yolo", "table")  # They need not mention an image that has no boxes.


def read(scan: Scan, uploaded: Document | None, held: Catalogue) -> Contents | None:
    """None where there are no boxes to read. `held` is the catalogue of the version before."""
    earlier, context = scan.earlier, Context(scan)
    is_carried_on, found = earlier.change.kind in ("add", "labels") and bool(held.frames), Found(context)
    is_alone = earlier.task == "boxes" and earlier.change.kind == "labels"
    if uploaded and is_alone and (revisions := relabelling.read(uploaded, found)):
        images = [relabelling.revised(one, revisions) for one in versions.images_of(held, earlier)]
        return _contents(found, "", held.lots, Version(images, held.files), [], [])

    given = discovery.unpacked(uploaded, scan)
    documents = list((scan.documents | {one.path: one for one in given}).values())
    layout, found = discovery.discover(documents, context) or ("", Found(context))
    if uploaded and found.forms.keys().isdisjoint(one.path for one in given):
        return None  # They are labels of another kind, which must not be passed over.
    if layout:
        discovery.check_options(scan, layout)
    elif earlier.task != "boxes" or not is_carried_on:
        return None
    elif is_alone:  # Images are only removed.
        return _contents(found, "", held.lots, Version(versions.images_of(held, earlier), held.files), [], [])
    for path in sorted(context.garbled & found.forms.keys()):
        context.check_encoding(path)

    root, before = root_of(found), held.lots if is_carried_on else []
    images = LotReader(found, len(before), root, is_typed=layout in ("table", "voc") and not found.names).read()
    fresh = Version(images, [keep_file(one, scan, root, len(before), found.forms.get(one.path)) for one in documents])
    is_reduced = earlier.change.kind == "reread" and any(lot.is_reduced for lot in held.lots)
    version = versions.merged(held, fresh, earlier) if is_carried_on else fresh
    return _contents(found, root, [*before, Lot(layout, found.names, is_reduced)], version, images, documents)


def _contents(
    found: Found, root: str, lots: list[Lot], version: Version, fresh: list[Labelled], documents: list[Document]
) -> Contents:
    """`fresh` and `documents` are the images and the other files that have just been read."""
    context, scan = found.context, found.context.scan
    task: Task = "tags" if asks_for_tags(context) else "boxes"
    skipped = [*scan.skipped, *_unused(found, root, fresh, documents)]
    if task == "tags":
        items = _tagged(fresh, lots[-1].layout, scan)
    else:
        version = versions.without(version, scan.earlier.change.remove)
        lots = [lot._replace(is_reduced=lot.is_reduced or bool(scan.earlier.change.remove)) for lot in lots]
        items = [box for one in version.images for box in one.boxes]
        versions.check_changed(items, len(version.images), scan)
        new = (one for one in fresh if one.frame.sources or scan.earlier.change.kind != "labels")
        bare = (one.frame.file for one in new if not one.boxes and one.frame.file not in version.repeated)
        skipped += [Skipped(root + file, NO_BOXES) for file in bare]
        skipped += [Skipped(root + file, HELD_ALREADY) for file in version.repeated]
    stored = Catalogue(lots, version.files, [one.frame for one in version.images]).keep(scan)
    return Contents(
        root,
        items,
        skipped,
        count_classes(items, task=task),
        lots[0].layout,
        [
            row._replace(file=row.file.removeprefix(root), table=row.table and row.table.removeprefix(root))
            for row in found.unmatched
        ],
        context.notes,
        tables=[stored] * (task == "boxes"),
        documents=[stored] * (task == "tags"),  # Nothing is handed back, but the boxes can be read again.
        doubts=context.doubts,
        task=task,
    )


def _unused(found: Found, root: str, fresh: list[Labelled], documents: list[Document]) -> Iterator[Skipped]:
    context, scan = found.context, found.context.scan
    for path in (
        () if scan.earlier.change.kind == "labels" else scan.images.keys() - {root + one.frame.file for one in fresh}
    ):
        yield Skipped(path, "a mask of another image")
    for path in (one.path for one in documents if not one.uploaded and one.path not in scan.containers):
        yield Skipped(path, READ_AS_LABELS if path in found.forms else context.reasons.get(path, NOT_LABELS))


def _tagged(images: Sequence[Labelled], layout: str, scan: Scan) -> list[Entry]:
    """Each image with the classes of its boxes. One that nobody has looked at has no label."""
    labelled = {folder_of(one.frame.file) for one in images if one.frame.sources}
    items = {one.file: one for one in scan.earlier.items} if scan.earlier.change.kind == "labels" else {}
    for frame, boxes in ((one.frame, one.boxes) for one in images):
        if frame.sources or frame.file not in items:
            is_seen = frame.sources or (layout in _LEAVE_OUT_EMPTY and folder_of(frame.file) in labelled)
            label = as_label(box.label for box in boxes if box.label) if is_seen else None
            group = next((box.group for box in boxes), None)
            items[frame.file] = Entry(frame.file, frame.split, label, *frame[2:5], group=group)
    return list(items.values())
