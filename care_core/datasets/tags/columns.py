"""Which of a table's columns hold the tags."""

import re
from collections import defaultdict
from string import digits
from typing import NamedTuple

from care_core.datasets.layout.columns import column_named, free_columns, named_rows, values_of
from care_core.datasets.layout.label_columns import DESCRIPTIVE, SeveralLabelsError, guess_label, settle_label
from care_core.datasets.layout.listing import Listing, asks_for_tags
from care_core.datasets.scanning.context import Context
from care_core.datasets.tables import headings
from care_core.datasets.tables.headings import plain
from care_core.datasets.tags.flags import Flags
from care_core.errors import some

_NO_TAG = re.compile(r"k?fold|index|idx|confidence|score|unnamed\d*|isvalid")


class Found(NamedTuple):
    """Beside `Columns.label` and `Columns.hot`."""

    flags: Flags = Flags({})
    slots: tuple[int, ...] = ()  # Such as `tag1`, `tag2` and `tag3`.
    present: Flags = Flags({})  # One that says whether a row gives its tag or denies it, as in Open Images.


def settle(listing: Listing, candidates: list[int], may_guess: bool, context: Context) -> Found:
    """`candidates` are the columns that a heading or the format calls the label."""
    table, columns, document = listing.table, listing.columns, listing.document
    if table.exact and table.labels is not None and len(candidates) == 1:
        columns.label = candidates[0]
        return Found()
    free, rows = free_columns(table, columns), named_rows(table, columns, document, context)
    given = column_named(table, context.options.label_column)
    group = [columns.group] if columns.group is not None and not context.options.group_column else []
    fit = [at for at in sorted(free + group) if given is None and not _NO_TAG.fullmatch(plain(table.columns[at]))]
    flags = Flags.among(table, fit, rows)
    if not context.options.label_column:
        candidates = candidates + [at for at in free if headings.is_of_tags(table.columns[at]) and at not in candidates]
        if slots := _slots(listing, [at for at in free if at not in flags.in_use], context):
            columns.label = slots[0]
            return Found(slots=slots)
    named = [at for at in candidates if at not in flags.columns]
    if len(flags.in_use) > 1 and (table.one_hot or not named) and (candidates or may_guess):
        _check_flags(listing, flags, [at for at in free if at not in flags.columns], rows, context)
        columns.hot, columns.group = list(flags.columns), None if columns.group in flags.columns else columns.group
        return Found(flags)
    if candidates:
        settle_label(table, columns, candidates, document, context)
    elif may_guess:
        guess_label(table, columns, document, context)
    columns.hot = []
    others = [at for at in free if re.fullmatch("confidence|present", plain(table.columns[at])) and at != columns.label]
    present = Flags.among(table, others[:1] if len(set(rows.values())) < len(rows) else (), rows)
    return Found(present=present if present.meanings["1"] else Flags({}))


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
