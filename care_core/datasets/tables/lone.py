"""A table that is read apart from any upload: beside a stored dataset, or as the list of a dataset's local files."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from care_core.datasets import tables
from care_core.datasets.archives.members import Member
from care_core.datasets.archives.streams import scratch_file
from care_core.datasets.contents import Earlier, Entry
from care_core.datasets.limits import Limits
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document, NotLabelsError
from care_core.datasets.scanning.matching import Matcher
from care_core.datasets.scanning.scan import Scan
from care_core.datasets.tables.base import Table
from care_core.errors import InputError
from care_core.schemas.reading import ReadOptions


@contextmanager
def lone_table(
    file: Member,
    purpose: str,
    items: Sequence[Entry],
    limits: Limits,
    options: ReadOptions,
    matcher: Matcher | None = None,
) -> Iterator[tuple[Table, Document, Context]]:
    """A `NotLabelsError`, also from the caller, becomes an error that says the file cannot be read as `purpose`."""
    with scratch_file() as spool:
        scan = Scan(limits, options, io.BytesIO(), spool, Earlier(items))
        scan.take_earlier([])
        try:
            document, context = scan.upload(file), Context(scan)
            context.matcher = matcher or context.matcher
            if not (table := tables.read(document, context)):
                raise NotLabelsError("its format is unknown. A table can be .csv, .xlsx, .jsonl or .parquet")
            context.check_encoding(document.path)
            yield table, document, context
        except NotLabelsError as error:
            raise InputError(f"{file.path!r} cannot be read as {purpose}: {error}.") from None
