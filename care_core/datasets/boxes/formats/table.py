"""Any table with a row for each box, or with lists of boxes in a row for each image."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from care_core.datasets import tables
from care_core.datasets.boxes.formats import label_studio, table_coordinates, table_rows
from care_core.datasets.boxes.formats.table_coordinates import Coordinates
from care_core.datasets.boxes.formats.table_rows import PER_ROW, Field
from care_core.datasets.boxes.formats.table_writing import class_features, key_of, write
from care_core.datasets.boxes.found import Found, Key, Record, Shape, class_in, damaged, size_in
from care_core.datasets.contents import NOT_LABELS
from care_core.datasets.formats import parquet
from care_core.datasets.formats import table as of_images
from care_core.datasets.layout import class_names
from care_core.datasets.layout.columns import Columns, column_named, find_columns
from care_core.datasets.layout.label_columns import SeveralLabelsError, declared_labels, guess_label, settle_label
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import DamagedError, Document, NotLabelsError
from care_core.datasets.scanning.splits import split_of
from care_core.datasets.tables.base import Cells, Table, cell_at, text_of
from care_core.datasets.tables.cells import labels_in
from care_core.errors import InputError, some

__all__ = ["files", "read", "write"]


def files(documents: Sequence[Document], context: Context) -> list[Document]:
    """Those that may hold boxes. Only reading one tells."""

    def is_likely(one: Document) -> bool:
        if one.suffix in ("txt", "lst", ""):
            return (one.uploaded and len(documents) < 2) or bool(context.options.box_columns and one.size > 0)
        is_binary = one.suffix in ("xlsx", "parquet")
        return bool(is_binary or context.options.box_columns or table_coordinates.MENTIONED.search(one.head()))

    return [one for one in documents if one.suffix in tables.FORMATS and is_likely(one)]


def read(files: Sequence[Document], documents: Sequence[Document], found: Found) -> None:
    context, headings = found.context, set[str]()
    for document in files:
        try:
            if table := parquet.read(document, context) or of_images.read(document, context):
                fields = table_rows.fields_of(table)
                flat = Table(list(fields), table.rows, numbered=table.numbered, typed=table.typed)
                headings.update(fields)
                if coordinates := table_coordinates.find(flat, document, context.options):
                    _TableReader(document, table, flat, [*fields.values()], coordinates, found).read(documents)
        except NotLabelsError as error:
            if isinstance(error, DamagedError) and document.path in found.forms:
                raise damaged(document, error) from None
            context.reasons[document.path] = f"{NOT_LABELS}: {error}"
    if headings and not found.forms and context.options.box_columns:
        raise InputError(f"box_columns: no table has {some(context.options.box_columns)}, only {some(headings, 20)}.")


class _TableReader:
    def __init__(
        self, document: Document, table: Table, flat: Table, fields: list[Field], coordinates: Coordinates, found: Found
    ) -> None:
        """`flat` has the headings of the `fields`, and is given a row for each box."""
        self._document, self._table, self._flat, self._fields = document, table, flat, fields
        self._coordinates, self._found, self._context, self._apart = coordinates, found, found.context, set[int]()
        flat.rows = partial(table_rows.by_box, table, fields, coordinates.columns, self._apart)
        flat.file = None if table.file is None else fields.index((table.file,))
        self._sizes = table_coordinates.size_columns(flat, coordinates.columns)
        # Label Studio's flat exports.
        self._regions = next((at for at, name in enumerate(flat.columns) if name.endswith(".rectanglelabels")), None)
        self._columns = self._find_columns()
        self._twins: dict[int, dict[str, Any]] = {at: {} for at in self._columns.twins}
        self._marks, self._is_text = table_rows.Marks("table", document, flat, self._columns), False

    def _find_columns(self) -> Columns:
        flat, document, context = self._flat, self._document, self._context
        for option, name in context.options:
            is_named = option.endswith("_column") and name and option not in context.scan.earlier.change.inherited
            if is_named and option != "annotator_column" and column_named(flat, name) is None:
                raise InputError(f"{option}: {document.path!r} has no column {name!r}, only {some(flat.columns, 20)}.")
        columns = find_columns(flat, document, context)
        taken = {*self._coordinates.columns, *self._sizes}
        others = [
            at for at, name in enumerate(flat.columns) if at not in taken and not table_coordinates.is_of_box(name)
        ]
        rest = replace(flat, labels=others, file=None)
        try:
            if self._regions is not None:
                columns.label = self._regions
            elif candidates := declared_labels(rest, columns, context):
                settle_label(rest, columns, candidates, document, context)
            else:
                guess_label(rest, columns, document._replace(uploaded=True), context)
        except SeveralLabelsError as error:  # A box has neither tags nor votes.
            raise InputError(str(error).partition(" If they are ")[0]) from None
        if columns.hot:
            raise InputError(f"In {document.path!r}, no column holds the class of a box. Give one as label_column.")
        return columns

    def read(self, documents: Sequence[Document]) -> None:
        document, columns, found = self._document, self._columns, self._found
        form = found.forms[document.path] = {"table": self._table.form}
        records, sizes = dict[Key, Record | None](), dict[Key, set[Any]]()

        for count, (place, cells) in enumerate(self._flat.rows(), start=1):
            self._context.limits.check_files(count)
            name, row = text_of(cell_at(cells, columns.file)), place // PER_ROW
            if not name.strip():
                if any(text_of(cell).strip() for cell in cells):
                    found.miss(document, "", "the row names no image", row)
                continue
            key = key_of(row, name, cell_at(cells, columns.split), self._table.form)
            if key not in records:
                records[key] = self._record(key, name, row, cells)
            if record := records[key]:
                sizes.setdefault(key, set()).add(size_in(*(cells[at] for at in self._sizes)) if self._sizes else None)
                try:
                    record.shapes += self._shapes(place, cells, record, self._marks.is_verified(row, cells))
                except ValueError as error:
                    found.miss(document, name, f"the row is not a box: {error}", row)
        own = [record for record in records.values() if record]
        self._place(own, sizes)
        names = self._name_classes(own, documents)
        found.records += own
        form |= {
            "fields": {name: None if at is None else self._fields[at] for name, at in self._roles().items()},
            "is_whole_box": len(self._coordinates.columns) == 1,
            "lists": sorted({field[0] for field in self._fields} - self._apart),
            "twins": [(self._fields[at], values) for at, values in self._twins.items()],
            "names": list(names.items()),
            "is_text": self._is_text,
            "damaged": self._damaged(),
        }

    def _roles(self) -> dict[str, int | None]:
        columns = self._columns
        return {
            "file": columns.file,
            "split": columns.split,
            "label": columns.label,
            "box": self._coordinates.columns[0],
        }

    def _damaged(self) -> list[tuple[int, int, int]]:
        """The rows that hold an unusable image, which goes back with them."""
        damaged, folder = self._context.scan.damaged, self._context.hints(self._document).folder
        paths = ((row, folder + text_of(cell_at(cells, self._table.file))) for row, cells in self._table.rows())
        return [(row, *damaged[path][1:]) for row, path in (paths if damaged else ()) if path in damaged]

    def _record(self, key: Key, name: str, row: int, cells: Cells) -> Record | None:
        columns, document = self._columns, self._document
        text = text_of(cell_at(cells, columns.split)).strip()
        split = columns.splits.get(text.lower()) or split_of(text[:100])
        if not (path := self._found.image(document, name, row, split)):
            return None
        if text and not split and text.lower() not in columns.splits:
            raise InputError(
                f"In {document.path!r}, row {row} has the split {text[:100]!r}. Use train, validation or test, or "
                "split_names."
            )
        return Record(document, key, path, split=split, group=self._marks.group_in(cells))

    def _shapes(self, place: int, cells: Cells, record: Record, verified: bool) -> list[Shape]:
        """The row's box, if it has one. Its bounds are its four numbers, until `_place` knows what those mean."""
        if not (numbers := table_coordinates.numbers_in([cells[at] for at in self._coordinates.columns])):
            return []
        cell = cell_at(cells, self._columns.label)
        if len(labels := labels_in(cell) if isinstance(cell, list) else [cell]) > 1:
            raise ValueError("it has several classes")
        if label := class_in(next(iter(labels), None)):
            self._is_text |= isinstance(labels[0], str)
            for at, values in self._twins.items():
                values.setdefault(
                    label.strip(), cells[at] if isinstance(cells[at], int | float) else text_of(cells[at])
                )
        if self._regions is not None:
            value = {name.rpartition(".")[2]: cell for name, cell in zip(self._flat.columns, cells, strict=True)}
            size = size_in(value.get("original_width"), value.get("original_height"))
            numbers = label_studio.bounds(value, size or self._context.scan.extent(record.path)[:2])
        return [Shape(place, None, label, numbers, verified)]

    def _place(self, records: list[Record], sizes: dict[Key, set[Any]]) -> None:
        """Columns called width and height are the image's only if they are the same for all its boxes."""
        options, extent, formats = self._context.options, self._context.scan.extent, self._coordinates.formats
        for record in records if all(len(own) == 1 for own in sizes.values()) else ():
            record.size = next(iter(sizes[record.key]))
        boxes = [(shape.bounds, record.size) for record in records for shape in record.shapes if record.size]
        if 2 * sum(abs(c - a - size[0]) + abs(d - b - size[1]) <= 2 < a + b for (a, b, c, d), size in boxes) > len(
            boxes
        ):
            for record in records:
                record.size = None  # They are the box's own.
        boxes = [(shape.bounds, one.size or extent(one.path)[:2]) for one in records for shape in one.shapes]
        unit, box_format = "percent", "xywh"
        if self._regions is None:
            unit = options.box_units or table_coordinates.units(boxes, self._document)
            box_format = options.box_format or table_coordinates.box_format(boxes, formats, unit, self._document)
        for record in records:
            record.whole = table_coordinates.WHOLES[unit]
            record.shapes = [
                one._replace(bounds=table_coordinates.bounds(one.bounds, box_format)) for one in record.shapes
            ]

    def _name_classes(self, records: list[Record], documents: Sequence[Document]) -> dict[int, str]:
        """The class of each number, where the labels are numbers."""
        context, labels = self._context, {shape.label for one in records for shape in one.shapes if shape.label}
        if (
            not labels
            or self._columns.label is None
            or not all(class_names.WHOLE_NUMBER.fullmatch(one.strip()) for one in labels)
        ):
            return {}
        numbers = {label: class_names.number_of(label.strip()) for label in labels}
        source, names = "class_names", class_names.distinct(context.options.class_names)
        if not names and self._document.suffix == "parquet":
            field = self._fields[self._columns.label]
            feature = class_features(self._document, [self._table.columns[field[0]], *field[1:]])[1]
            source, names = repr(self._document.path), class_names.distinct(map(text_of, feature.get("names", [])))
        for file in class_names.names_files(documents)[:1] if not names else ():
            with suppress(DamagedError):
                source, names = repr(file.path), class_names.read_names(file, context)
                self._found.forms[file.path] = {}
        if not names and not labels & context.scan.earlier.classes:
            source, names = "the previous version's class names", dict(context.scan.earlier.names)
        if names:
            self._found.names = names
            classes = class_names.named([*map(str, numbers.values())], names, source)
        else:
            names = {
                number: label.strip()
                for label, number in sorted(numbers.items())
                if number >= 0 or not self._table.numbered
            }
            classes = {str(number): names.get(number) for number in numbers.values()}
        for record in records:
            record.shapes = [
                one._replace(label=one.label and classes[str(numbers[one.label])]) for one in record.shapes
            ]
        return names
