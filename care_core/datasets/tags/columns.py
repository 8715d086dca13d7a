"""Which of a table's columns hold the tags."""

import re
from collections import defaultdict
from collections.abc import Collection
from itertools import islice
from string import digits
from typing import NamedTuple

from care_core.datasets.layout.columns import free_columns, named_rows, values_of
from care_core.datasets.layout.label_columns import DESCRIPTIVE, IF_TAGS, JOINED, SeveralLabelsError, with_shared_values
from care_core.datasets.layout.listing import Listing, asks_for_tags
from care_core.datasets.scanning.context import Context
from care_core.datasets.tables import headings
from care_core.datasets.tables.base import Table, cell_at
from care_core.datasets.tables.headings import plain
from care_core.datasets.tags.cells import Style
from care_core.datasets.tags.flags import Flags, spelled
from care_core.errors import InputError, some

_NO_TAG = re.compile(r"k?fold|index|idx|confidence|score|unnamed\d*|isvalid")


class Found(NamedTuple):
    """Beside `Columns.label` and `Columns.hot`."""

    flags: Flags = Flags({})
    slots: tuple[int, ...] = ()  # Such as `tag1`, `tag2` and `tag3`.
    present: Flags = Flags({})  # One that says whether a row gives its tag or denies it, as in Open Images.
    twin: tuple[int, Style] | None = None  # One that lists what the flags say, and is corrected with them.


def settle(listing: Listing, candidates: list[int], may_guess: bool, context: Context) -> Found:
    """`candidates` are the columns that a heading or the format calls the label."""
    table, columns = listing.table, listing.columns
    if table.exact and table.labels is not None and len(candidates) == 1:
        columns.label = candidates[0]
        return Found()
    free, rows = free_columns(table, columns), named_rows(table, columns, listing.document, context)
    if not context.options.label_column:
        candidates = candidates + [at for at in free if headings.is_of_tags(table.columns[at]) and at not in candidates]
        group = [columns.group] if columns.group is not None and not context.options.group_column else []
        fit = [at for at in sorted(free + group) if not _NO_TAG.fullmatch(plain(table.columns[at]))]
        flags = Flags.among(table, fit, rows)
        others = [at for at in free if at not in flags.columns]
        may_guess = may_guess and not candidates
        if slots := _slots(listing, [at for at in free if at not in flags.in_use], context):
            columns.label = slots[0]
            return Found(slots=slots)
        if len(flags.in_use) > 1 and (candidates or may_guess):
            twin = _twin(table, flags, others, rows)
            if twin or table.one_hot or set(others).isdisjoint(candidates):
                _check_flags(listing, flags, [] if twin else others, rows, context)
                columns.hot = list(flags.columns)
                columns.group = None if columns.group in flags.columns else columns.group
                return Found(flags, twin=twin)
        if may_guess and asks_for_tags(context):
            values = values_of(
                table, [at for at in others if not DESCRIPTIVE.fullmatch(plain(table.columns[at]))], rows
            )
            candidates = [at for at, own in values.items() if any(map(JOINED.search, own))]
            if not candidates and not table.form.get("header", 1) and (own := with_shared_values(values, [])):
                columns.label = own[0]  # Without a header, each row goes on for as long as it has tags.
                return Found(slots=tuple(at for at in free if at >= own[0]))
    _settle_one(listing, candidates, may_guess, context)
    marks = [at for at in free if plain(table.columns[at]) in ("confidence", "present") and at != columns.label]
    present = Flags.among(table, marks[:1] if len(set(rows.values())) < len(rows) else (), rows)
    return Found(present=present if present.meanings["1"] else Flags({}))


def _settle_one(listing: Listing, candidates: list[int], may_guess: bool, context: Context) -> None:
    try:
        Listing.settle(listing, candidates, may_guess, context)
    except SeveralLabelsError as error:
        if not asks_for_tags(context):
            raise
        raise InputError(str(error).partition(f" {IF_TAGS}")[0]) from None
    listing.columns.hot = []


def _twin(table: Table, flags: Flags, others: list[int], rows: Collection[int]) -> tuple[int, Style] | None:
    """The column whose cells list the flags that are set."""
    sample = list(islice((cells for number, cells in table.rows() if number in rows), headings.SAMPLE_ROWS))
    sets = [{table.columns[at] for at in flags.columns if spelled(cell_at(cells, at)) == "1"} for cells in sample]
    for column in others if any(sets) else ():
        own = [cell_at(cells, column) for cells in sample]
        whole = Style.of(own)
        texts = [cell for cell in own if isinstance(cell, str) and not whole.is_list(cell)]
        for style in (whole.parted_by(mark, texts) for mark in ";|, "):
            if all({item.text for item in style.items(cell)} == tags for cell, tags in zip(own, sets, strict=True)):
                return column, style
    return None


def _slots(listing: Listing, free: list[int], context: Context) -> tuple[int, ...]:
    stems: dict[str, list[int]] = defaultdict(list)
    for at in free:
        stems[plain(listing.table.columns[at]).rstrip(digits)].append(at)
    for stem, own in stems.items():
        if len(own) > 1 and (headings.is_of_tags(stem) or (headings.is_label(stem) and asks_for_tags(context))):
            return tuple(own)
    return ()


def _check_flags(listing: Listing, flags: Flags, others: list[int], rows: dict[int, str], context: Context) -> None:
    """Refuses what is not plain, unless tags were asked for."""
    if asks_for_tags(context):
        return
    table, where = listing.table, listing.document.path
    names = some(table.columns[at] for at in flags.in_use)
    values = values_of(table, [at for at in others if not DESCRIPTIVE.fullmatch(plain(table.columns[at]))], rows)
    if rivals := [table.columns[at] for at, own in values.items() if 1 < len(own) < len(rows) and not table.one_hot]:
        raise SeveralLabelsError(
            f"In {where!r}, {some(rivals)} could each be the label. Give one as label_column. If {names} are tags, "
            "give several_labels=tags."
        )
    if flags.meanings["0"] and flags.meanings["-1"]:
        raise SeveralLabelsError(
            f"In {where!r}, {names} hold -1 as well as 0, so -1 may mean uncertain. To have only 1 count as a tag, "
            "give several_labels=tags."
        )
