"""From a source's files to a list of images, in which every file is either an image or skipped with a reason."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import IO

from care_core.datasets import formats
from care_core.datasets.archives.members import Member
from care_core.datasets.archives.streams import scratch_file
from care_core.datasets.boxes import choice
from care_core.datasets.contents import Contents, Earlier, Entry, Skipped, Unmatched, count_classes, storable
from care_core.datasets.exporting import stored_tables
from care_core.datasets.images.decoding import NOT_AN_IMAGE
from care_core.datasets.layout.assignment import Assignment
from care_core.datasets.layout.unexplained import doubts
from care_core.datasets.limits import Limits
from care_core.datasets.scanning import unread
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document
from care_core.datasets.scanning.scan import Scan
from care_core.datasets.tags.reading import discover
from care_core.schemas.reading import ReadOptions

__all__ = ["Contents", "Entry", "Skipped", "Unmatched", "ingest"]

MAX_NOTES = 100
MAX_KEPT_FILES = 1000  # More are a file for each image.


def ingest(
    members: Iterable[Member],
    limits: Limits,
    pack: IO[bytes],
    progress: Callable[[float], None],
    options: ReadOptions = ReadOptions(),  # noqa: B008
    table: Member | None = None,
    in_place: bool = False,
    earlier: Earlier = Earlier(),  # noqa: B008
    documents: Iterable[Document] = (),
) -> Contents:
    """Checks every file, and appends each usable image to `pack`, then the tables that are to be handed back.

    `table` is a label table given beside the dataset. With `in_place`, plain image files are not packed. Where
    the `earlier` version's images stand in for the members, `documents` are the label files beside them.
    """
    with scratch_file() as spool:
        scan = Scan(limits, options, pack, spool, earlier)
        uploaded = scan.upload(table) if table else None
        held = choice.recall(scan)
        if earlier.stands_in:
            scan.take_earlier([*choice.label_files(scan, held), *documents])
        else:
            scan.run(members, progress, in_place)
        found = choice.read(scan, uploaded, held, partial(_read_images, scan, uploaded))
    notes = list(dict.fromkeys(found.notes))
    notes += [
        f"{count:,} images have {bands} bands. Blue, green and red each show a third of them. To choose, give bands."
        for bands, count in sorted(scan.open_bands.items())
    ]
    return replace(
        found,
        skipped=sorted(Skipped(file.removeprefix(found.root), storable(reason)) for file, reason in found.skipped),
        notes=[storable(note) for note in notes[:MAX_NOTES]]
        + [f"And {len(notes) - MAX_NOTES:,} more."] * (len(notes) > MAX_NOTES),
        doubts=[storable(doubt) for doubt in dict.fromkeys(found.doubts)],
    )


def _read_images(scan: Scan, uploaded: Document | None) -> choice.Draft:
    """The reading in which each image is an item."""
    context = Context(trial := scan.trial())
    listings = discover(context, formats.readers(), uploaded) if scan.images else []
    assignment = Assignment(context, listings)
    images = list(assignment.updated() if scan.earlier.change.kind == "labels" else assignment.entries())
    root, task = assignment.root, assignment.task
    unexplained = doubts(context, assignment, images)
    if not scan.images:
        context.reasons |= {path: unread.without_images(one.head()) for path, one in scan.documents.items()}
    unused = (
        Skipped(path, context.reasons.get(path, NOT_AN_IMAGE))
        for path in trial.documents.keys() - scan.containers.keys()
    )
    unmatched = [row for listing in listings for row in sorted(listing.unmatched, key=lambda row: row.row or 0)]
    largest = max(assignment.labelled or listings, key=lambda listing: len(listing.lines), default=None)
    contents = Contents(
        root,
        images,
        [*trial.skipped, *assignment.skipped, *unused],
        count_classes(images, task=task),
        largest.layout if largest and (assignment.labelled or largest.layout == "parquet") else "folders",
        [row._replace(table=row.table and row.table.removeprefix(root)) for row in unmatched]
        + [row._replace(file=row.file.removeprefix(root)) for row in assignment.unlisted],
        context.notes,
        tables=[],
        doubts=unexplained,
        task=task,
    )

    def keep() -> Contents:
        handed_back = [one for one in assignment.labelled if one.layout != "webdataset"]
        tables = [stored_tables.keep(one, scan, images, root) for one in handed_back]
        used = {one.document for one in assignment.labelled}
        others = [one for one in (*trial.documents.values(), uploaded) if one and one not in used]
        kept = [stored_tables.keep_file(one, scan, root) for one in others] if len(others) <= MAX_KEPT_FILES else []
        return replace(contents, tables=tables, documents=kept)

    return choice.Draft(contents, context, keep)
