"""From a source's files to a list of images, in which every file is either an image or skipped with a reason."""

from collections.abc import Callable, Iterable
from typing import IO

from care_core.datasets import formats
from care_core.datasets.archives.members import Member
from care_core.datasets.archives.streams import scratch_file
from care_core.datasets.contents import Contents, Earlier, Entry, Skipped, Unmatched, count_classes, storable
from care_core.datasets.exporting import stored_tables
from care_core.datasets.images.decoding import NOT_AN_IMAGE
from care_core.datasets.layout.assignment import Assignment
from care_core.datasets.layout.discovery import discover
from care_core.datasets.layout.unexplained import doubts
from care_core.datasets.limits import Limits
from care_core.datasets.scanning import unread
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document
from care_core.datasets.scanning.scan import Scan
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
        if earlier.stands_in:
            scan.take_earlier(documents)
        else:
            scan.run(members, progress, in_place)
        context = Context(scan)
        listings = discover(context, formats.readers(), uploaded) if scan.images else []
        assignment = Assignment(context, listings)
        images = list(assignment.updated() if earlier.change.kind == "labels" else assignment.entries())
        root, unexplained = assignment.root, doubts(context, assignment, images)
        if not scan.images:
            context.reasons |= {path: unread.without_images(one.head()) for path, one in scan.documents.items()}
        tables = [
            stored_tables.keep(one, scan, images, root) for one in assignment.labelled if one.layout != "webdataset"
        ]
        handed_back = {one.document for one in assignment.labelled}
        others = [one for one in (*scan.documents.values(), uploaded) if one and one not in handed_back]
        kept = [stored_tables.keep_file(one, scan, root) for one in others] if len(others) <= MAX_KEPT_FILES else []

    unused = (
        Skipped(path, context.reasons.get(path, NOT_AN_IMAGE))
        for path in scan.documents.keys() - scan.containers.keys()
    )
    skipped = [*scan.skipped, *assignment.skipped, *unused]
    unmatched = [row for listing in listings for row in sorted(listing.unmatched, key=lambda row: row.row or 0)]
    largest = max(assignment.labelled or listings, key=lambda listing: len(listing.lines), default=None)
    notes = list(dict.fromkeys(context.notes))
    notes += [
        f"{count:,} images have {bands} bands. Blue, green and red each show a third of them. To choose, give bands."
        for bands, count in sorted(scan.open_bands.items())
    ]
    return Contents(
        root,
        images,
        sorted(Skipped(file.removeprefix(root), storable(reason)) for file, reason in skipped),
        count_classes(images),
        largest.layout if largest and (assignment.labelled or largest.layout == "parquet") else "folders",
        [row._replace(table=row.table and row.table.removeprefix(root)) for row in unmatched]
        + [row._replace(file=row.file.removeprefix(root)) for row in assignment.unlisted],
        [storable(note) for note in notes[:MAX_NOTES]]
        + [f"And {len(notes) - MAX_NOTES:,} more."] * (len(notes) > MAX_NOTES),
        tables,
        kept,
        [storable(doubt) for doubt in dict.fromkeys(unexplained)],
    )
