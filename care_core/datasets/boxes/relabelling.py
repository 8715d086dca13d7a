"""New classes for the boxes that a dataset has, from a table with the column `box_id`, as `labels.csv` is."""

from collections import Counter

from care_core.datasets import tables
from care_core.datasets.boxes.formats import table_coordinates
from care_core.datasets.boxes.formats.table_rows import Marks
from care_core.datasets.boxes.found import Found, class_in
from care_core.datasets.boxes.lots import Labelled
from care_core.datasets.contents import Entry
from care_core.datasets.layout.class_names import merge_spellings
from care_core.datasets.layout.columns import column_named, find_columns
from care_core.datasets.scanning.documents import Document, NotLabelsError
from care_core.datasets.tables import headings
from care_core.datasets.tables.base import cell_at, text_of
from care_core.errors import InputError

Revisions = dict[str, Entry]  # By name.


def read(document: Document, found: Found) -> Revisions | None:
    """None for any other file. A table with coordinates of its own gives its images new boxes instead."""
    context = found.context
    try:
        table = tables.read(document, context) if document.suffix != "json" else None
        if not table or (ids := column_named(table, "box_id")) is None:
            return None
        if "given_label" not in table.columns and table_coordinates.find(table, document, context.options):
            return None
        columns = find_columns(table, document, context)
    except NotLabelsError:
        return None
    context.check_encoding(document.path)
    labels = [at for at, name in enumerate(table.columns) if headings.is_label(name)]
    if (label := column_named(table, context.options.label_column)) is None and labels[1:]:
        raise InputError(f"In {document.path!r}, several columns could be the label. Give one as label_column.")
    label, marks = next(iter(labels), None) if label is None else label, Marks("table", document, table, columns)
    boxes, revisions = {item.name: item for item in context.scan.earlier.items}, Revisions()
    for row, cells in table.rows():
        name, box_id = text_of(cell_at(cells, columns.file)), text_of(cell_at(cells, ids)).strip()
        if not name.strip() or not (path := found.image(document, name, row)):
            continue
        if not (old := boxes.get(f"{path}#{box_id}")):
            found.miss(document, f"{name}#{box_id}", "its image has no box with this id", row)
            continue
        try:
            new = old.label if label is None else class_in(cell_at(cells, label))
        except ValueError as error:
            raise InputError(f"In {document.path!r}, row {row} is not a label: {error}.") from None
        verified = marks.is_verified(row, cells) if columns.verified is not None else old.verified and new == old.label
        group = old.group if columns.group is None else marks.group_in(cells)
        if (other := revisions.get(old.name)) and other.label != new:
            raise InputError(
                f"In {document.path!r}, row {row} gives {old.name!r} a second class. Keep one row for each box."
            )
        revisions[old.name] = old._replace(label=new, verified=verified and bool(new), group=group)
    if not revisions:
        example = "".join(f", such as {miss.file!r}: {miss.reason}" for miss in found.unmatched[:1])
        raise InputError(f"{document.path!r} names none of the dataset's boxes{example}.")
    held = [item.label for item in boxes.values() if item.label]
    given = [item.label for item in revisions.values() if item.label]
    classes, notes = merge_spellings(Counter(held + given), set(held))
    context.notes += notes
    return {name: item._replace(label=item.label and classes[item.label]) for name, item in revisions.items()}


def revised(image: Labelled, revisions: Revisions) -> Labelled:
    """Its label files stay, with their masks and other fields, and an export brings them up to date."""
    return Labelled(image.frame, [revisions.get(box.name, box) for box in image.boxes])
