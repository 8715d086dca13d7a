"""From a scanned source to its boxes. The result is the whole of a version, with what stays of the one before it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from care_core.datasets.boxes import discovery, versions
from care_core.datasets.boxes.catalogue import Catalogue, LabelFile, Lot, keep_file
from care_core.datasets.boxes.found import Found
from care_core.datasets.boxes.lots import Labelled, LotReader, root_of
from care_core.datasets.contents import NOT_LABELS, Contents, Entry, Skipped, Unmatched, count_classes
from care_core.datasets.layout.discovery import READ_AS_LABELS
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document, folder_of
from care_core.datasets.scanning.scan import Scan
from care_core.datasets.tag_sets import as_label
from care_core.schemas.resources import Task

NO_BOXES = "it has no boxes, and stays in the exports"
_LEAVE_OUT_EMPTY = ("yolo", "table")  # They need not mention an image that has no boxes.


@dataclass
class Reading:
    scan: Scan
    root: str = ""
    lots: list[Lot] = field(default_factory=list)
    files: list[LabelFile] = field(default_factory=list)
    images: list[Labelled] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    unmatched: list[Unmatched] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    def add(self, layout: str, found: Found, documents: Sequence[Document]) -> None:
        context, lot = found.context, len(self.lots)
        self.root = root = root_of(found)
        for path in sorted(context.garbled & found.forms.keys()):
            context.check_encoding(path)
        images = LotReader(found, lot, root, is_typed=layout in ("table", "voc") and not found.names).read()
        self.lots.append(Lot(layout, found.names))
        self.images += images
        self.files += [keep_file(one, self.scan, root, lot, found.forms.get(one.path)) for one in documents]
        masks = context.scan.images.keys() - {root + one.frame.file for one in images}
        self.skipped += [Skipped(path, "a mask of another image") for path in masks]
        self.skipped += [
            Skipped(one.path, READ_AS_LABELS if one.path in found.forms else context.reasons.get(one.path, NOT_LABELS))
            for one in documents
            if not one.uploaded and one.path not in self.scan.containers
        ]
        self.unmatched += [
            row._replace(file=row.file.removeprefix(root), table=row.table and row.table.removeprefix(root))
            for row in found.unmatched
        ]
        self.notes += context.notes
        self.doubts += context.doubts


def wants_tags(scan: Scan) -> bool:
    return scan.options.task == "tags" or scan.options.several_labels == "tags"


def read(scan: Scan, uploaded: Document | None, held: Catalogue) -> Contents | None:
    """None where a dataset that has no boxes yet gets none. `held` is the catalogue of the version before."""
    earlier = scan.earlier
    is_carried_on = earlier.change.kind in ("add", "labels") and bool(held.frames)
    reading = Reading(scan, lots=list(held.lots) if is_carried_on else [])
    first, has_boxes = len(reading.lots), False
    for part, documents, gone in versions.parts(scan, discovery.unpacked(uploaded, scan), held):
        context = Context(part)
        discovered = discovery.discover(documents, context)
        layout, found = discovered or ("", Found(context))
        if not discovered and not reading.lots and earlier.change.kind != "reread":
            return None
        has_boxes |= bool(discovered)
        versions.forget(found, gone)
        reading.add(layout, found, documents)
    if not has_boxes and (earlier.task != "boxes" or not is_carried_on or uploaded):
        return None
    if has_boxes:
        discovery.check_options(Context(scan.part({})), [lot.layout for lot in reading.lots[first:] if lot.layout])

    fresh = reading.images
    images, files, repeated = versions.merged(held, fresh, reading.files, earlier, is_carried_on)
    reading.skipped += [Skipped(reading.root + file, "an earlier version holds this image") for file in repeated]
    catalogue = Catalogue(reading.lots, files, [one.frame for one in images])
    stored, layout = catalogue.keep(scan), next(lot.layout for lot in reading.lots if lot.layout)
    if wants_tags(scan):
        items = _tagged(fresh, reading.lots, scan)
    else:
        items = [box for one in images for box in one.boxes]
        new = [one for one in fresh if one.frame.file not in repeated and (one.frame.sources or not earlier.stands_in)]
        bare = fresh if earlier.change.kind == "reread" else new
        reading.skipped += [Skipped(reading.root + one.frame.file, NO_BOXES) for one in bare if not one.boxes]
    task: Task = "tags" if wants_tags(scan) else "boxes"
    return Contents(
        reading.root,
        items,
        [*scan.skipped, *reading.skipped],
        count_classes(items, task=task),
        layout,
        reading.unmatched,
        reading.notes,
        [stored] * (task == "boxes"),
        [stored] * (task == "tags"),
        reading.doubts,
        task,
    )


def _tagged(images: Sequence[Labelled], lots: Sequence[Lot], scan: Scan) -> list[Entry]:
    """Each image with the classes of its boxes. One that nobody has looked at has no label."""
    labelled = {folder_of(one.frame.file) for one in images if one.frame.sources}
    items = {one.file: one for one in scan.earlier.items} if scan.earlier.change.kind == "labels" else {}
    for frame, boxes in ((one.frame, one.boxes) for one in images):
        if frame.sources or frame.file not in items:
            is_seen = frame.sources or (
                lots[frame.lot].layout in _LEAVE_OUT_EMPTY and folder_of(frame.file) in labelled
            )
            label = as_label(box.label for box in boxes if box.label) if is_seen else None
            group = next((box.group for box in boxes), None)
            items[frame.file] = Entry(frame.file, frame.split, label, *frame[2:5], group=group)
    return list(items.values())
