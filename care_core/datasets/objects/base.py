"""What a dataset in memory must tell of itself, and how it is packed for reading."""

import hashlib
import io
import os
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image

from care_core.datasets.exporting.names import safe
from care_core.datasets.images import encoding
from care_core.datasets.images.decoding import is_image, without_suffix
from care_core.datasets.layout.class_names import distinct
from care_core.datasets.layout.label_columns import IF_TAGS
from care_core.datasets.objects.tagged import Edited, Tagged, are_asked, seem_several
from care_core.datasets.tables import headings
from care_core.datasets.tables.base import text_of
from care_core.datasets.tables.parquet import EXACT
from care_core.datasets.tags.reading import check_options
from care_core.errors import InputError, some
from care_core.schemas.reading import ReadOptions

TABLE, DIGITS = "labels.parquet", 8
PASSED_ON = {"bands", "several_labels", "split_names", "task"}  # The options that still apply once it is packed.


class InMemory(ABC):
    """Rows are counted from 0. In the packed dataset, an image's name starts with its row."""

    labels: list[Any]  # As they are stored, and None for no label.
    marks: dict[str, list[Any]]  # The columns of splits, verified labels and groups, under their usual headings.
    names: Sequence[str] = ()  # Of the classes, where labels are their numbers.
    voters: Mapping[str, list[Any]] = {}  # In place of `labels`: each annotator's.
    firsts: Sequence[int] = ()  # In a table with a row for each vote or tag: the first row of each row's image.
    tagged: Tagged | None = None  # If it has tags. `labels` then has a list of names for each row, or None.

    def __init__(self, data: Any, options: ReadOptions) -> None:
        self.data, self.options, self.marks = data, options, {}
        if unused := set(options.model_dump(exclude_defaults=True)) & {
            "format",
            "class_depth",
            "name_pattern",
            "encoding",
        }:
            raise InputError(f"{some(unused)} applies to files, not to a {type(data).__name__}.")
        if options.task == "boxes" or options.box_columns or options.box_format or options.box_units:
            raise InputError(f"Boxes are read from files, not from a {type(data).__name__}. Give their path.")
        check_options(options)

    @abstractmethod
    def images(self) -> Iterable[Any]:
        """Paths, bytes, PIL images, arrays or tensors."""

    def relabelled(self, changes: Mapping[int, Any]) -> Any:
        """A copy of the data, with new labels in some rows. New tags are a list of names."""
        return self._with_tags(self.tagged.edited(changes)) if self.tagged else self._with_labels(changes)

    @abstractmethod
    def _with_labels(self, changes: Mapping[int, Any]) -> Any: ...

    def _with_tags(self, edited: Edited) -> Any:
        raise NotImplementedError

    @property
    def has_tags(self) -> bool:
        return self.tagged is not None

    def _find_tags(self, columns: Mapping[Any, Sequence[Any]], names: Sequence[str]) -> bool:
        """Reads the columns that could be the label as tags, if that is what they are. `marks` is filled by now."""
        options, cells = self.options, {name: list(map(plain_cell, own)) for name, own in columns.items()}
        if options.tag_separator and not cells:
            raise InputError("tag_separator: the dataset has no labels, so there is nothing to part.")
        count, is_asked = max(map(len, cells.values()), default=0), are_asked(options)
        if not count or (not is_asked and (options.task or options.several_labels or options.annotator_column)):
            return False
        is_headed = any(headings.is_of_tags(str(name)) for name in cells) and "annotator" not in self.marks
        if not ((are_several := seem_several(cells, options)) or is_asked or is_headed):
            return False
        # Equal images stay apart where each row has all its tags.
        firsts = (() if are_several else self._first_rows()) or range(count)
        self.tagged = Tagged.find(cells, firsts, self.marks.get("verified"), options.class_names or names, options)
        if self.tagged:
            self.labels, self.firsts = self.tagged.labels, firsts if len(set(firsts)) < count else ()
            self.marks.pop("annotator", None)
            self.marks |= {"verified": self.tagged.verified} if "verified" in self.marks else {}
        return self.has_tags

    def _first_rows(self) -> Sequence[int]:
        return first_rows(self.images())

    def with_consensus(self, labels: list[Any]) -> Any:
        """A copy of a table of votes, with one more column."""
        raise NotImplementedError

    @property
    def has_votes(self) -> bool:
        return not self.has_tags and (bool(self.voters) or len(set(self.firsts)) < len(self.firsts))

    @property
    def class_names(self) -> Sequence[str]:
        return self.options.class_names or self.names

    def name_of(self, label: Any) -> str | None:
        if not (self.class_names and isinstance(label, int | float)):
            return text_of(label) or None
        if label >= len(self.class_names):
            raise InputError(f"The label {label} has no name among {len(self.class_names)} classes. Give class_names.")
        return self._numbered[int(label)] if label >= 0 else None

    @cached_property
    def _numbered(self) -> dict[int, str]:
        return distinct(self.class_names)

    def classes(self) -> dict[str, Any]:
        """Each class's stored label by its name. Numbered classes come in the order of their numbers."""
        if self.tagged:
            return {name: name for name in self.tagged.classes}
        stored = {
            name: label
            for label in dict.fromkeys(chain(self.labels, *self.voters.values()))
            if (name := self.name_of(label))
        }
        if self.class_names and all(isinstance(label, int | float) for label in stored.values()):
            return {name: number for number, name in self._numbered.items()}
        return dict(sorted(stored.items(), key=lambda item: (isinstance(item[1], str), item[1])))

    def pack(self, stream: IO[bytes], advance: Callable[[int], None] = lambda _: None) -> tuple[list[str], ReadOptions]:
        """Writes a zip. Returns the images' names in it, and the options to read it with."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        labels, files = self.labels if self.has_tags else [self.name_of(label) for label in self.labels], list[str]()
        is_labelled = any(labels) and not self.options.unlabelled
        with zipfile.ZipFile(stream, "w") as archive:
            for row, image in enumerate(self.images()):
                advance(1)
                if self.firsts and self.firsts[row] != row:
                    files.append(files[self.firsts[row]])
                    continue
                name, data = _as_file(image)
                files.append(f"{row:0{DIGITS}}{name}")
                archive.writestr(files[-1], data)
            columns: dict[str, list[Any]] = {
                heading: [text_of(cell) for cell in cells] for heading, cells in self.marks.items()
            }
            columns |= {heading: list(map(self.name_of, cells)) for heading, cells in self.voters.items()}
            if columns := columns | ({"label": labels} if is_labelled else {}):
                pq.write_table(pa.table({"file": files} | columns, metadata={EXACT: b""}), table := io.BytesIO())
                archive.writestr(TABLE, table.getvalue())
        options = self.options.model_dump(include=PASSED_ON) | ({"task": "tags"} if self.has_tags else {})
        named = {"file_column": "file"} | ({"label_column": "label"} if is_labelled else {}) if columns else {}
        split = [heading for heading in self.marks if heading not in ("verified", "group", "annotator")]
        return files, ReadOptions(
            **options, **named, split_column=next(iter(split), None), annotator_columns=list(self.voters)
        )


def row_of(file: str) -> int | None:
    return int(file[:DIGITS]) if file[:DIGITS].isdigit() else None


def plain_cell(cell: Any) -> Any:
    """As `plain_value`, but it may be a list."""
    value = cell.tolist() if hasattr(cell, "tolist") else cell
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(plain_cell, value if isinstance(value, list | tuple) else sorted(value, key=str)))
    return value if isinstance(value, dict) else plain_value(value)


def plain_value(cell: Any) -> Any:
    """Python's own value for NumPy's or torch's, and None for what is missing."""
    value = cell.tolist() if hasattr(cell, "tolist") else cell
    if isinstance(value, list | tuple | dict):
        if len(value) != 1 or isinstance(value, dict):
            raise InputError(f"A label must be one class, unlike {str(value)[:100]}. Check label_column. {IF_TAGS}")
        return plain_value(value[0])
    return None if value is None or type(value).__name__ in ("NAType", "NaTType") or value != value else value


def list_like(old: Any, new: Any) -> Any:
    """A list as the tuple, the set or the array that its cell held."""
    if isinstance(new, list) and isinstance(old, np.ndarray):
        return np.array(new, old.dtype if old.dtype.kind in "Obiuf" and old.size else None)
    return type(old)(new) if isinstance(new, list) and isinstance(old, tuple | set | frozenset) else new


def _as_file(image: Any) -> tuple[str, bytes]:
    """The end of its name, and its bytes. What is no image becomes an empty file, so that it never leaves."""
    if isinstance(image, dict):
        name = f"-{safe(Path(str(image['path'])).name)}" if image.get("path") else ""
        return (_named(name), image["bytes"]) if image.get("bytes") else _as_file(image.get("path"))
    if isinstance(image, str | os.PathLike):
        path = Path(image).expanduser()
        data = path.read_bytes() if os.path.isfile(path) else b""  # noqa: PTH113
        return _named(f"-{safe(os.fsencode(path.name).decode(errors='replace'))}"), data if is_image(data) else b""
    if isinstance(image, bytes):
        return "", image
    if isinstance(image, Image.Image):
        return encoding.from_pillow(image)
    values = np.asarray(image.detach().cpu() if hasattr(image, "detach") else image)
    if values.dtype.kind not in "buif" or not encoding.is_image_shape(values.shape):
        return "", b""
    return encoding.array_suffix(values.shape, values.dtype), encoding.from_array(values)


def _named(name: str) -> str:
    """With no ending that would have it read as a table or an archive."""
    return name if without_suffix(name) != name else name.replace(".", "_")


def first_rows(images: Iterable[Any]) -> list[int]:
    """For each row, the first with its path, its bytes or its very object."""
    first: dict[Any, int] = {}
    cells = ((image.get("bytes") or image.get("path")) if isinstance(image, dict) else image for image in images)
    keys = (
        hashlib.sha256(cell).digest() if isinstance(cell, bytes) else cell if isinstance(cell, str | Path) else id(cell)
        for cell in cells
    )
    return [first.setdefault(key, row) for row, key in enumerate(keys)]
