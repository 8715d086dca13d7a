"""The export `table`: the user's own table with its classes corrected, or a new one with a row for each box."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count
from typing import Any

from care_core.datasets import tables
from care_core.datasets.archives.streams import scratch_file
from care_core.datasets.boxes.catalogue import LabelFile
from care_core.datasets.boxes.corrections import Corrections, Numbering, one_or_zipped, pixels, safe_path
from care_core.datasets.boxes.formats import table_rows
from care_core.datasets.boxes.formats.table_rows import PER_ROW, Field
from care_core.datasets.boxes.found import Key
from care_core.datasets.exporting.base import Export, File
from care_core.datasets.layout.class_names import number_of
from care_core.datasets.scanning.documents import CORRECTED, Document
from care_core.datasets.tables import labels_csv
from care_core.datasets.tables.base import Cells, cell_at, text_of
from care_core.datasets.tables.cells import written_like
from care_core.schemas.formats import EXPORT_FILES

_COLUMNS = ("file", "split", "label", "xmin", "ymin", "xmax", "ymax", "image_width", "image_height")


def key_of(row: int, name: object, split: object, form: Mapping[str, Any]) -> Key:
    """What the rows of one image share. A row that holds its image has it to itself."""
    return row if "images" in form else f"{text_of(name)}\n{text_of(split)}"


def class_features(document: Document, keys: Sequence[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A Parquet file's Hugging Face metadata, and the part of it that names the classes at these keys."""
    from care_core.datasets.scanning import embedded

    try:
        info = json.loads(embedded.open_parquet(document.open()).schema_arrow.metadata[b"huggingface"])
        feature = info["info"]["features"]
        for key in keys:
            feature = feature[key]
            while isinstance(feature, list) or "feature" in feature:  # A list of them, in one of its spellings.
                feature = feature[0] if isinstance(feature, list) else feature["feature"]
        return info, feature if isinstance(feature["names"], list) else {}
    except TypeError, LookupError, ValueError, RecursionError:
        return {}, {}


class _Editor:
    names: dict[int, str] = {}  # noqa: RUF012
    consensus, as_text = None, False

    def __init__(self, file: LabelFile, corrections: Corrections) -> None:
        self._form, self._edits, self._row = file.form or {}, corrections.edits(file), 0
        self._fields: dict[str, Field] = {name: field for name, field in self._form["fields"].items() if field}
        self._listed, self._read_pack = dict(self._form["names"]), corrections.export.results.read_pack
        self.classes = Numbering(self._listed, corrections.renames)
        self.classes.add(corrections.given_anew if self._listed else (), count(max(self._listed, default=0) + 1))
        self.has_new_names = self.classes.names != self._listed
        self.columns: list[int] = list(
            dict.fromkeys([*(field[0] for field in self._fields.values()), *self._form["lists"]])
        )
        self._twins = [(field, self._renamed(values, corrections.given_anew)) for field, values in self._form["twins"]]
        self._images = {row: (offset, size) for row, offset, size in self._form["damaged"]}
        for frame in corrections.frames() if "images" in self._form["table"] else ():
            own = (key for name, key, _ in frame.sources if (frame.lot, name) == (file.lot, file.name))
            self._images |= dict.fromkeys(own, (frame.offset, frame.size))

    def _renamed(self, values: dict[str, Any], anew: set[str]) -> dict[str, Any]:
        """For each class, its cell in a column that says the same as the label, as a class's number does."""
        by_class = {self._class(label) or label: value for label, value in values.items()}
        if not all(text_of(value).isdecimal() for value in by_class.values()):
            return {name: value for name, value in by_class.items() if name not in self._edits.renames}
        classes = Numbering({int(value): name for name, value in by_class.items()}, self._edits.renames)
        classes.add(anew, count(max(classes.names, default=0) + 1))
        is_text = any(isinstance(value, str) for value in values.values())
        return {name: str(number) if is_text else number for name, number in classes.numbers.items()}

    def _class(self, cell: Any) -> str | None:
        text = text_of(cell[0] if isinstance(cell, list) and cell else cell)
        try:
            return self._listed.get(number_of(text.strip())) if self._listed else text
        except ValueError:
            return None

    def image(self) -> bytes | None:
        return self._read_pack(*self._images[self._row]) if self._row in self._images else None

    def edit(self, number: int, cells: Cells) -> dict[int, Any] | None:
        self._row, values = number, {name: table_rows.value_of(cells, field) for name, field in self._fields.items()}
        if number <= self._form["table"].get("header", 0):
            return {}
        boxes = table_rows.count_in(values["box"], self._form["is_whole_box"])
        dropped = {at for at in range(boxes or 1) if number * PER_ROW + at in self._edits.dropped}
        key = key_of(number, values["file"], values.get("split"), self._form["table"])
        if not self._edits.keeps(key) or (dropped and boxes is None):
            return None
        new: dict[int, Any] = {}
        labels = values.get("label")
        is_listed = boxes is not None and isinstance(labels, list) and len(labels) == boxes
        for at, cell in enumerate(labels or ()) if is_listed else [(None, labels)] * (boxes is None):
            label = self._edits.label(number * PER_ROW + (at or 0), old := self._class(cell))
            for field, value in self._cells(label) if label and label != old and "label" in self._fields else ():
                whole = new.get(field[0], table_rows.opened(cell_at(cells, field[0])))
                new[field[0]] = table_rows.with_value(whole, field[1:], at, value)
        for column in self._form["lists"] if dropped and boxes else ():
            whole = new.get(column, table_rows.opened(cell_at(cells, column)))
            new |= {column: table_rows.without(whole, boxes or 0, dropped)} if isinstance(whole, list | dict) else {}
        return {
            column: written_like(cell_at(cells, column), value) if isinstance(value, list | dict) else value
            for column, value in new.items()
        }

    def _cells(self, label: str) -> Iterator[tuple[Field, Any]]:
        value = self.classes.numbers[label] if self._listed else label
        yield self._fields["label"], str(value) if self._form["is_text"] else value
        yield from ((field, values.get(label, label)) for field, values in self._twins)


def _keys(file: LabelFile, document: Document) -> list[str]:
    from care_core.datasets.scanning import embedded

    field = (file.form or {})["fields"]["label"]
    return [embedded.open_parquet(document.open()).schema_arrow.names[field[0]], *field[1:]]


def _rewrite(file: LabelFile, corrections: Corrections) -> Iterable[bytes]:
    editor, document = _Editor(file, corrections), corrections.document(file)
    chunks = tables.rewrite(document, (file.form or {})["table"], editor)
    if editor.has_new_names and document.suffix == "parquet":
        info, feature = class_features(document, _keys(file, document))
        if feature:
            feature["names"] = [editor.classes.names.get(at, str(at)) for at in range(max(editor.classes.names) + 1)]
            return _with_metadata(chunks, info)
    return chunks


def _with_metadata(chunks: Iterable[bytes], info: dict[str, Any]) -> Iterator[bytes]:
    from care_core.datasets.scanning import embedded

    with scratch_file() as written:
        for chunk in chunks:
            written.write(chunk)
        schema = (file := embedded.open_parquet(written)).schema_arrow
        schema = schema.with_metadata(schema.metadata | {b"huggingface": json.dumps(info)})
        yield from embedded.parquet_stream(schema, embedded.batches(file))


def _new_names(file: LabelFile, corrections: Corrections) -> bytes | None:
    """A new number means nothing without a list, unless the table has its own."""
    if not (file.form or {})["names"] or not (editor := _Editor(file, corrections)).has_new_names:
        return None
    document = corrections.document(file)
    if document.suffix == "parquet" and class_features(document, _keys(file, document))[1]:
        return None
    return "".join(f"{at} {' '.join(name.split())}\n" for at, name in sorted(editor.classes.names.items())).encode()


def _converted(corrections: Corrections) -> Iterator[bytes]:
    """An image with no boxes has a row with no coordinates."""

    def pages() -> Iterator[list[tuple[object, ...]]]:
        for image in corrections.converted("table"):
            boxes = [
                (label, *map(pixels, (*box[1:3], box.x + box.width, box.y + box.height)))
                for box, label in image.boxes()
            ]
            frame = image.frame
            yield [(frame.file, frame.split, *box, frame.width, frame.height) for box in boxes or [(None,) * 5]]

    return labels_csv.write(pages(), _COLUMNS)


def write(export: Export) -> File:
    corrections = Corrections(export)
    own = [one for one in corrections.files("table") if one.form]
    parts: list[tuple[str, Callable[[], Iterable[bytes]]]] = [
        (one.name, partial(_rewrite, one, corrections)) for one in own
    ]
    lists = dict.fromkeys(filter(None, (_new_names(one, corrections) for one in own)))
    parts += [("classes.txt", partial(list, [text])) for text in lists]
    parts += [("boxes.csv", partial(_converted, corrections))] * bool(corrections.converted_splits("table"))
    stem, suffix = safe_path(parts[0][0].rpartition("/")[2])
    return one_or_zipped(
        f"{stem.removesuffix(CORRECTED[:-1])}{CORRECTED}{suffix[1:] or 'csv'}", EXPORT_FILES["table"], parts
    )
