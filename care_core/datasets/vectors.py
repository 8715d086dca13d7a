"""A file with a vector for each image: a user's own embeddings, or their model's predictions."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from care_core.datasets.archives.members import Member
from care_core.datasets.contents import Entry
from care_core.datasets.layout.columns import find_columns
from care_core.datasets.limits import Limits
from care_core.datasets.scanning.arrays import Arrays
from care_core.datasets.scanning.documents import NotLabelsError, suffix_of
from care_core.datasets.scanning.matching import Hints, Matcher
from care_core.datasets.tables import headings
from care_core.datasets.tables.base import cell_at, number_in, text_of
from care_core.datasets.tables.lone import lone_table
from care_core.errors import InputError, some
from care_core.schemas.reading import ReadOptions

MOST_VALUES = 2**16  # In one vector.
_NPZ = "It needs an array 'files' with the images' names, and one array of numbers with a row for each"


class Vectors(NamedTuple):
    positions: list[int]  # [R], among the dataset's items
    values: NDArray[np.float32]  # [R, D]
    columns: list[str]  # [D] names, or none


def read_vectors(file: Member, items: Sequence[Entry], limits: Limits, classes: Sequence[str] = ()) -> Vectors:
    """Rows that name no image of the dataset are ignored. In a table with columns for `classes`, only those count.

    A row names a box as `Entry.name` does.
    """
    items = [item._replace(file=item.name) for item in items]
    is_arrays = suffix_of(file.path) in ("npz", "npy")
    names, values, columns = _from_arrays(file, limits) if is_arrays else _from_table(file, items, limits, classes)
    known = {item.file: position for position, item in enumerate(items)}
    matcher, best = Matcher(known), dict[int, tuple[int, int]]()
    for row, name in enumerate(names):
        matches = matcher.find(name, Hints())
        if len(matches) > 1:
            raise InputError(f"In {file.path!r}, several images fit {name!r}. Name each by its path in labels.csv.")
        for path, distance, _ in matches:
            nearest, other = best.setdefault(known[path], (distance, row))
            if distance < nearest:
                best[known[path]] = distance, row
            elif distance == nearest and not np.array_equal(values[row], values[other], equal_nan=True):
                raise InputError(f"{file.path!r} has two different rows for {path!r}.")
    if not best:
        raise InputError(f"{file.path!r} names none of the images. Paths look like {items[0].file!r}.")
    values = values[[row for _, row in best.values()]]
    if not (finite := np.isfinite(values).all(1)).all():
        raise InputError(f"{file.path!r} lacks a number for {items[list(best)[finite.argmin()]].file!r}.")
    return Vectors(list(best), values, columns)


def _from_arrays(file: Member, limits: Limits) -> tuple[list[str], NDArray[np.float32], list[str]]:
    try:
        with file.open() as stream:
            # Vectors may be larger than any table of labels.
            roomy = limits.model_copy(update={"max_table_bytes": limits.max_dataset_bytes})
            arrays = Arrays(file.path, stream, roomy, lambda size: limits.check_bytes(size, file.size))
            tables = [one for one in arrays.stored.values() if len(one.shape) == 2 and one.dtype.kind in "fiu"]
            texts = {key: arrays.stored[key] for key in ("files", "classes") if key in arrays.stored}
            if len(tables) != 1 or "files" not in texts or texts["files"].shape != tables[0].shape[:1]:
                raise InputError(f"{file.path!r} holds {some(arrays.stored) or 'no array'}. {_NPZ}.")
            _check_width(file, tables[0].shape[1])
            named: dict[str, Any] = {key: arrays.load(one).ravel().astype(str).tolist() for key, one in texts.items()}
            return named["files"], arrays.load(tables[0]).astype(np.float32, copy=False), named.get("classes", [])
    except InputError:
        raise
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{file.path!r} is not a whole .npz file ({error}). {_NPZ}.") from None


def _from_table(
    file: Member, items: Sequence[Entry], limits: Limits, classes: Sequence[str]
) -> tuple[list[str], NDArray[np.float32], list[str]]:
    with lone_table(file, "a table of numbers", items, limits, ReadOptions()) as (table, document, context):
        known = [at for at, name in enumerate(table.columns) if headings.plain(name) in ("file", "filename", "path")]
        table.file = known[0] if known else None
        own = find_columns(table, document, context).file
        rows = (cells for _, cells in table.rows() if context.names_image(text_of(cell_at(cells, own)), document))
        sample = list(islice(rows, 20))
        others = [at for at in range(len(table.columns)) if at != own]
        # Neither a label, nor the unnamed column of row numbers that pandas writes first.
        data = [at for at in others if not headings.is_label(table.columns[at]) and (at, table.columns[at]) != (0, "1")]
        wanted = [at for at in others if any(isinstance(cell_at(cells, at), list) for cells in sample)]
        wanted = wanted or [at for at in others if table.columns[at] in classes]
        wanted = wanted or [
            at for at in data if 2 * [number_in(cell_at(cells, at)) for cells in sample].count(None) < len(sample)
        ]
        if not wanted:
            raise NotLabelsError("it needs a column that names the images, and columns of numbers")
        names, vectors = list[str](), list[NDArray[np.float32]]()
        for row, cells in table.rows():
            if context.names_image(name := text_of(cell_at(cells, own)), document):
                numbers = np.array(list(_numbers([cell_at(cells, at) for at in wanted])), np.float32)
                if vectors and numbers.shape != vectors[0].shape:
                    raise NotLabelsError(f"row {row} has {len(numbers)} numbers, and the first has {len(vectors[0])}")
                _check_width(file, len(numbers))
                limits.check_files(len(names))
                names.append(name)
                vectors.append(numbers)
        is_listed = len(vectors[0]) != len(wanted)
        return names, np.stack(vectors), [] if is_listed else [table.columns[at] for at in wanted]


def _numbers(cells: Sequence[Any]) -> Iterator[float | None]:
    for cell in cells:
        yield from (
            value if type(value) is float else number_in(value)
            for value in (cell if isinstance(cell, list) else [cell])
        )


def _check_width(file: Member, width: int) -> None:
    if not 0 < width <= MOST_VALUES:
        raise InputError(f"{file.path!r} has {width:,} numbers for an image, and may have from 1 to {MOST_VALUES:,}.")
