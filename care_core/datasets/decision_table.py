"""A table of people's decisions, whose rows name a dataset's images as those of a label table do."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, get_args

from care_core.datasets.archives.members import Member
from care_core.datasets.contents import Entry, storable
from care_core.datasets.layout.columns import column_named, find_columns
from care_core.datasets.layout.listing import MAX_LABEL_LENGTH
from care_core.datasets.limits import Limits
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document, NotLabelsError
from care_core.datasets.tables import headings
from care_core.datasets.tables.base import Table, cell_at, text_of
from care_core.datasets.tables.lone import lone_table
from care_core.errors import InputError, some
from care_core.schemas.reading import ReadOptions
from care_core.schemas.review import Verdict

VERDICTS: dict[str, Verdict] = {verdict: verdict for verdict in get_args(Verdict)}


class DecidedRow(NamedTuple):
    name: str  # An item's.
    label: str | None
    verdict: Verdict | None  # From the column `decision`. In a table without one, a row with a label has `label`.


def read_decisions(table: Member, items: Sequence[Entry], limits: Limits, options: ReadOptions) -> list[DecidedRow]:
    with lone_table(table, "decisions", items, limits, options) as opened:
        rows = list(_rows(*opened, {item.name for item in items if item.box}))
    first: dict[str, DecidedRow] = {}
    if twice := {row.name for row in rows if first.setdefault(row.name, row) != row}:
        raise InputError(f"{table.path!r} has rows that disagree on {some(twice)}. Keep one for each image.")
    return list(first.values())


def _rows(table: Table, document: Document, context: Context, boxes: Collection[str]) -> Iterator[DecidedRow]:
    """`boxes` are the names of the items, if they are boxes."""
    plain = list(map(headings.plain, table.columns))
    if not context.options.file_column and "file" in plain:
        table.file = plain.index("file")
    file, verdicts = find_columns(table, document, context).file, column_named(table, "decision")
    named = [at for at, name in enumerate(plain) if name == "label"] or [
        at for at, name in enumerate(plain) if headings.LABEL.fullmatch(name)
    ]
    if wanted := context.options.label_column:
        named = [at for at in [column_named(table, wanted)] if at is not None]
    if len(named) > 1 or (not named and (wanted or verdicts is None)):
        raise NotLabelsError(f"give its column of labels as label_column. It has {some(table.columns, 20)}")
    if (box_ids := column_named(table, "box_id")) is None and boxes:
        raise NotLabelsError("the dataset has boxes, so it needs the column box_id of labels.csv")
    for count, (row, cells) in enumerate(table.rows(), start=1):
        context.limits.check_files(count)
        name, label, verdict = (
            text_of(cell_at(cells, at)).strip() for at in (file, named[0] if named else None, verdicts)
        )
        if not (label or verdict):
            continue
        if len(matches := context.matcher.find(name, context.hints(document))) != 1:
            raise NotLabelsError(
                f"row {row} names {'several images' if matches else 'no image'} of the job: {name[:200]!r}"
            )
        item = f"{matches[0].path}#{text_of(cell_at(cells, box_ids)).strip()}" if boxes else matches[0].path
        if boxes and item not in boxes:
            raise NotLabelsError(f"row {row} names no box of the job: {item[:200]!r}")
        if verdict and verdict.lower() not in VERDICTS:
            raise NotLabelsError(f"row {row} has the decision {verdict[:100]!r}. Use one of {some(VERDICTS)}")
        if (len(label) > MAX_LABEL_LENGTH and label[0] != "[") or (verdict.lower() == "label" and not label):
            raise NotLabelsError(f"row {row} needs a label of 1 to {MAX_LABEL_LENGTH} characters")
        yield DecidedRow(item, storable(label) or None, "label" if verdicts is None else VERDICTS.get(verdict.lower()))
