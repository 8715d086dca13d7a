"""The tags of a dataset in memory. Its columns are read and edited as a file's are, so both have the same forms."""

import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from care_core.datasets.contents import Earlier, Entry
from care_core.datasets.exporting import stored_tables
from care_core.datasets.exporting.corrections import Changes
from care_core.datasets.layout import class_names
from care_core.datasets.layout.listing import Listing
from care_core.datasets.limits import Limits
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document
from care_core.datasets.scanning.scan import Scan
from care_core.datasets.tables.base import Editor, Table, cell_at, rows_for, text_of
from care_core.datasets.tables.brackets import bracketed
from care_core.datasets.tag_sets import as_label, listed
from care_core.datasets.tags import corrections, flags, reading, separators
from care_core.schemas.reading import ReadOptions

_OPTIONS = {"task", "several_labels", "tag_separator", "class_names"}
_SOURCE = "the dataset"


class Edited(NamedTuple):
    rows: list[int]  # The row that each one comes from.
    columns: dict[Any, list[Any]]  # Those that hold tags, with any new ones.
    names: list[str]  # Of the classes, where tags are their numbers.


def are_asked(options: ReadOptions) -> bool:
    return options.task == "tags" or options.several_labels == "tags" or bool(options.tag_separator)


def seem_several(columns: Mapping[Any, Sequence[Any]], options: ReadOptions) -> bool:
    """Whether one row may give several tags. This first look spares most datasets the reading."""
    if options.tag_separator and separators.named(options.tag_separator):
        return True
    if sum(all(flags.spelled(cell) in ("", "0", "1", "-1") for cell in own[:200]) for own in columns.values()) > 1:
        return True
    return any(_holds_several(cells, options) for cells in columns.values())


def _holds_several(cells: Sequence[Any], options: ReadOptions) -> bool:
    texts = {cell for cell in cells if isinstance(cell, str)} - set(options.class_names)
    return (
        any(isinstance(cell, list) and len(cell) > 1 for cell in cells)
        or any((found := bracketed(text)) and len(found.items) > 1 for text in texts)
        or bool(class_names.joined_labels(texts))
        or separators.seem_joined(texts)
    )


class _Given:
    """A reader that has its table already."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def read(self, document: Document, context: Context) -> Table:
        return self._table

    def rewrite(self, document: Document, form: dict[str, Any], editor: Editor) -> Iterable[bytes]:
        return ()


class Tagged:
    @classmethod
    def find(
        cls,
        columns: Mapping[Any, Sequence[Any]],
        firsts: Sequence[int],
        verified: Sequence[Any] | None,
        names: Sequence[str],
        options: ReadOptions,
    ) -> Tagged | None:
        """None if they are single labels. `firsts` has the first row of each row's image."""
        files = [f"{first:012}.png" for first in firsts]
        cells = list(zip(files, verified or [None] * len(files), *columns.values(), strict=True))
        table = Table(["", "verified", *map(str, columns)], lambda: enumerate(cells, start=1), file=0)
        own = ReadOptions(
            **options.model_dump(include=_OPTIONS) | {"class_names": list(names)},
            label_column="3" if len(columns) == 1 else None,
        )
        items = [Entry(file, "train", None, b"", 0, 0) for file in sorted(set(files))]
        scan = Scan(Limits(), own, pack := io.BytesIO(), io.BytesIO(), Earlier(items))
        scan.take_earlier([])
        document = Document(_SOURCE, lambda *_: b"", 0, 0, uploaded=True)
        (listing,) = reading.discover(Context(scan), {"table": _Given(table)}, document)
        return cls(listing, list(columns), scan, pack) if listing.task == "tags" else None

    def __init__(self, listing: Listing, names: list[Any], scan: Scan, pack: io.BytesIO) -> None:
        self._listing, self._names = listing, dict(enumerate(names, start=2))
        self.labels = [listed(line.label) for line in listing.lines]
        self.verified = [line.verified for line in listing.lines]
        self.classes = (
            list(listing.names.values())
            or [listing.table.columns[at] for at in listing.columns.hot]
            or sorted(listing.labels())
        )
        images = sorted(
            {line.path: Entry(line.path, "train", line.label, b"", 0, 0) for line in listing.lines}.values()
        )
        stored = stored_tables.keep(listing, scan, images, "")
        key = pack.getvalue()
        self._stored = stored_tables.StoredTable(stored, lambda offset, size: key[offset : offset + size])

    def edited(self, changes: Mapping[int, Iterable[Any]]) -> Edited:
        """`changes` has the names of some rows' tags."""
        labels = {self._listing.lines[row].path: as_label(map(text_of, own)) for row, own in changes.items()}
        editor = corrections.editor(self._stored, Changes(labels, (), set(labels.values()), False), {})
        names = self._names | editor.form.get("headings", {})
        result = Edited([], {names[at]: [] for at in editor.columns}, list(editor.names.values()))
        for number, cells in self._listing.table.rows():
            for new in rows_for(editor.edit(number, cells)):
                result.rows.append(number - 1)
                for at in editor.columns:
                    result.columns[names[at]].append(new.get(at, cell_at(cells, at)))
        return result
