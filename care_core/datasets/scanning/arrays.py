"""Images inside a NumPy `.npz`, read one at a time. Nothing is unpickled."""

import csv
import io
import math
import zipfile
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from care_core.datasets.images.encoding import array_suffix, from_array, is_image_shape
from care_core.datasets.limits import Limits
from care_core.datasets.scanning.splits import other_words, split_of
from care_core.errors import InputError, some

TABLE = "labels.csv"  # Made from the other arrays, so that they are read, and handed back, as any table is.
_CLASS_NAMES = {"classes", "classnames", "labelnames", "targetnames"}
_MOST_COLUMNS = 5000


class Stored(NamedTuple):
    key: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    by_columns: bool

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def _header(key: str, stream: IO[bytes]) -> Stored:
    is_first = np.lib.format.read_magic(stream) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if is_first else np.lib.format.read_array_header_2_0
    shape, by_columns, dtype = read(stream)
    return Stored(key, shape, dtype, by_columns)


class Arrays:
    """Raises `OSError`, with the reason, for a file that is damaged. `spend` is told of each array's bytes first."""

    def __init__(self, name: str, stream: IO[bytes], limits: Limits, spend: Callable[[int], None]) -> None:
        self._name, self._limits, self._spend, self.stored = name, limits, spend, dict[str, Stored]()
        self._zip = zipfile.ZipFile(stream)
        for entry in self._zip.infolist():
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or entry.flag_bits & 1:
                raise OSError("it is not compressed as NumPy does it")
            if entry.filename.endswith(".npy"):
                with self._zip.open(entry) as part:
                    array = _header(entry.filename.removesuffix(".npy"), part)
                self.stored[array.key] = array

    def load(self, array: Stored) -> NDArray[Any]:
        if array.dtype.hasobject:
            raise InputError(
                f"In {self._name!r}, {array.key!r} holds pickled objects, which could run code. Save it as numbers or "
                "text, as with .astype(str)."
            )
        self._limits.check_table(f"{self._name}/{array.key}", array.bytes)
        self._spend(array.bytes)
        with self._zip.open(f"{array.key}.npy") as stream:
            values: NDArray[Any] = np.lib.format.read_array(stream, allow_pickle=False)
        return values

    def of_images(self, chosen: str | None) -> list[Stored]:
        """One array for each split. `chosen` names them, with or without the split."""
        found = [one for one in self.stored.values() if one.dtype.kind in "buif" and is_image_shape(one.shape[1:])]
        found = [one for one in found if chosen in (one.key, _heading(one.key))] or found
        if len({split_of(one.key) for one in found}) < len(found):
            names = some({_heading(one.key) for one in found})
            raise InputError(f"In {self._name!r}, {names} could each hold the images. Give one as file_column.")
        return found

    def images(self, array: Stored) -> Iterator[tuple[str, bytes]]:
        """Each one's name, and the image as a file."""
        if array.by_columns:
            yield from zip(_names(array), map(from_array, self.load(array)), strict=True)
            return
        size = math.prod(array.shape[1:]) * array.dtype.itemsize
        if size > self._limits.max_file_bytes:
            raise OSError(f"its images are past CARE_MAX_FILE_BYTES ({self._limits.max_file_bytes})")
        self._spend(array.bytes)
        with self._zip.open(f"{array.key}.npy") as stream:
            _header(array.key, stream)
            for name in _names(array):
                yield name, from_array(np.frombuffer(stream.read(size), array.dtype).reshape(array.shape[1:]))

    def table(self, images: list[Stored]) -> bytes | None:
        """A row for each image, from the arrays that are as long as its own."""
        tables = [self._columns(array) for array in images]
        if not (headings := list(dict.fromkeys(heading for table in tables for heading in table))):
            return None
        writer = csv.writer(text := io.StringIO())
        writer.writerow(["file", "split", *headings])
        for array, table in zip(images, tables, strict=True):
            blank, split = [""] * array.shape[0], [split_of(array.key) or ""] * array.shape[0]
            writer.writerows(zip(_names(array), split, *(table.get(one, blank) for one in headings), strict=True))
        return text.getvalue().encode(errors="backslashreplace")

    def _columns(self, images: Stored) -> dict[str, list[Any]]:
        listing = next((one for one in self.stored.values() if "".join(other_words(one.key)) in _CLASS_NAMES), None)
        names = _cells(self.load(listing).ravel()) if listing and listing.shape[:1] != images.shape[:1] else []
        columns = {}
        for array in self.stored.values():
            is_beside = array.shape[:1] == images.shape[:1] and split_of(array.key) == split_of(images.key)
            if not is_beside or len(array.shape) > 2 or math.prod(array.shape[1:]) > _MOST_COLUMNS or not array.bytes:
                continue
            values, heading = self.load(array).reshape(array.shape[0], -1), _heading(array.key)
            if values.shape[1] == 1:
                cells = _cells(values[:, 0])
                is_named = heading.startswith("label") and values.dtype.kind in "iu" and values.max() < len(names)
                columns[heading] = [names[at] if at >= 0 else "" for at in cells] if is_named else cells
            elif values.dtype.kind in "buif" and np.isin(values, (0, 1)).all():
                rows = ([names[at] if at < len(names) else at for at in np.flatnonzero(row).tolist()] for row in values)
                columns[heading] = [repr(row) if len(row) > 1 else "".join(map(str, row)) for row in rows]
        return columns


def _heading(key: str) -> str:
    """`train_labels` and `test_labels` are one column, and so are `y_train` and `y_test`."""
    heading = "_".join(other_words(key)) if split_of(key) else key
    return {"y": "label", "file": "file_name", "split": "subset"}.get(heading.lower(), heading)


def _names(array: Stored) -> Iterator[str]:
    folder, suffix = f"{split}/" if (split := split_of(array.key)) else "", array_suffix(array.shape[1:], array.dtype)
    return (f"{folder}{index:08}{suffix}" for index in range(array.shape[0]))


def _cells(values: NDArray[Any]) -> list[Any]:
    cells: list[Any] = (np.strings.decode(values, errors="replace") if values.dtype.kind == "S" else values).tolist()
    if values.dtype.kind == "f":
        return ["" if cell != cell else int(cell) if cell.is_integer() else cell for cell in cells]
    return cells
