"""The columns of a dataset in memory."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from PIL import Image

from care_core.datasets.images.decoding import without_suffix
from care_core.datasets.images.encoding import is_image_shape
from care_core.datasets.layout.voters import is_of_annotator
from care_core.datasets.objects.base import plain_value
from care_core.datasets.scanning.splits import only_split, split_of, words
from care_core.datasets.tables import headings
from care_core.errors import InputError, some
from care_core.schemas.reading import ReadOptions

SAMPLE = 200


def is_picture(cell: Any) -> bool:
    if isinstance(cell, str | os.PathLike):
        return without_suffix(os.fspath(cell)) != os.fspath(cell)
    is_array = hasattr(cell, "shape") and is_image_shape(tuple(cell.shape))
    return is_array or isinstance(cell, bytes | Image.Image) or (isinstance(cell, dict) and "bytes" in cell)


def chosen(option: str, wanted: str | None, names: Sequence[Any], candidates: Sequence[Any]) -> Any:
    """The column that the option names, or else the one candidate, or None."""
    if wanted is not None:
        if not (found := [name for name in names if str(name) == wanted]):
            raise InputError(f"{option}: there is no column {wanted!r}, only {some(map(str, names), 20)}.")
        return found[0]
    if len(candidates) > 1:
        raise InputError(f"{some(map(str, candidates), 20)} could each be meant. Give one as {option}.")
    return next(iter(candidates), None)


def marks(names: Sequence[Any], cells: Callable[[Any], Sequence[Any]], options: ReadOptions) -> dict[Any, str]:
    """The heading that each column of marks gets in the packed table."""

    def holds_splits(name: Any) -> bool:
        if words(str(name))[:1] == ["is"] and split_of(str(name)):
            return True
        sample = cells(name)[:SAMPLE]
        are_splits = all(isinstance(cell, str) and only_split(cell) for cell in sample)
        return headings.plain(str(name)) in ("split", "partition") or (are_splits and not headings.is_label(str(name)))

    found = {}
    for heading, pattern in (("verified", headings.VERIFIED), ("group", headings.GROUP), ("annotator", headings.BY)):
        alike = [name for name in names if pattern.fullmatch(headings.plain(str(name))) and len(names) > 1]
        found[chosen(f"{heading}_column", getattr(options, f"{heading}_column"), names, alike)] = heading
    split = chosen("split_column", options.split_column, names, list(filter(holds_splits, names)))
    # The heading of a column such as `is_test` says what its values mean.
    found[split] = str(split) if split_of(str(split)) else "split"
    return {name: heading for name, heading in found.items() if name is not None}


def voters(names: Sequence[Any], marks: dict[Any, str], options: ReadOptions) -> list[Any]:
    """The columns that each hold one annotator's labels."""
    if options.annotator_columns:
        return [chosen("annotator_columns", name, names, ()) for name in options.annotator_columns]
    found = [name for name in names if is_of_annotator(str(name))]
    is_clear = (
        len(found) > 1 and "annotator" not in marks.values() and not any(headings.is_label(str(name)) for name in names)
    )
    return found if is_clear and not (options.label_column or options.unlabelled) else []


def for_tags(names: Sequence[Any], free: Sequence[Any], typed: Sequence[Any], options: ReadOptions) -> Sequence[Any]:
    """The columns that could hold tags: those that could be the label, or else any."""
    if options.label_column or options.unlabelled:
        return [name for name in [label_column(names, free, typed, options)] if name is not None]
    named = typed or [name for name in free if headings.is_label(str(name))]
    return named if len(named) == 1 else free


def label_column(names: Sequence[Any], free: Sequence[Any], typed: Sequence[Any], options: ReadOptions) -> Any:
    """Among the `free` ones: one that is `typed` as classes or named as a label, or else the only one."""
    if options.unlabelled:
        return None
    candidates = typed or [name for name in free if headings.is_label(str(name))] or free
    return chosen("label_column", options.label_column, names, candidates)


def values(cells: Sequence[Any]) -> list[Any]:
    return list(map(plain_value, cells))
