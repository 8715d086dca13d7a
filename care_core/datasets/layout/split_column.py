"""Which of a table's columns holds the split, and what its values stand for."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document
from care_core.datasets.scanning.splits import split_of, words
from care_core.datasets.tables import headings
from care_core.datasets.tables.base import Table, cell_at, text_of
from care_core.datasets.tables.headings import plain
from care_core.errors import some
from care_core.schemas.resources import Split

Meanings = dict[str, Split | None]  # By value in lower case, for those that name no split themselves.

_MOST_VALUES, _MOST_COLUMNS = 8, 200
_FLAGS = {"1": True, "1.0": True, "true": True, "yes": True, "0": False, "0.0": False, "false": False, "no": False}
_UNSET: Meanings = {"": None, "unassigned": None}


def find_split(
    table: Table, free: Sequence[int], given: int | None, document: Document, context: Context
) -> tuple[int | None, Meanings]:
    """`given` is the column that the option names. Otherwise a heading says so, or else the values do."""
    numbered: Meanings = {str(number): split for number, split in enumerate(context.options.split_names)}
    if context.options.split_column and given is None:
        return None, {}
    values = _few_values(table, free[:_MOST_COLUMNS] if given is None else [given])
    if given is not None:
        return given, _UNSET | (numbered or _by_flag(table.columns[given], values.get(given, Counter())))
    named = [at for at in free if headings.SPLIT.fullmatch(plain(table.columns[at]))]
    for at in named:
        if at in values and any(split_of(value) or value in numbered for value in values[at]):
            return at, _UNSET | numbered
    flags = [at for at in values if values[at] and values[at].keys() <= _FLAGS.keys()]
    for at, counts in values.items():
        heading = table.columns[at]
        is_flag = at in flags and (words(heading)[:1] == ["is"] or (len(flags) == 1 and len(words(heading)) == 1))
        meanings = _by_flag(heading, counts) if is_flag else {}
        held_out = sum(count for value, count in counts.items() if meanings.get(value) == "validation")
        # Where most rows are `is_valid`, that is about the rows.
        if _are_splits(counts) or (meanings and 2 * held_out < counts.total()):
            context.notes.append(f"The splits are read from the column {heading!r}. See split_column.")
            return at, _UNSET | meanings
    for at in (at for at in named if plain(table.columns[at]) in ("split", "partition") and values.get(at)):
        fault = f"The column {table.columns[at]!r} of {document.path!r} holds {some(values[at])}, which are not splits"
        if 1 < len(values[at]) <= 3:
            numbers = "Say what the numbers from 0 stand for with split_names."
            names = "Call them train, validation and test, or give the column another heading."
            context.doubts.append(f"{fault}. {numbers if all(map(str.isdigit, values[at])) else names}")
        else:
            context.notes.append(f"{fault}, and is not used.")
    return None, {}


def _few_values(table: Table, columns: Collection[int]) -> dict[int, Counter[str]]:
    """The values of the columns that have only a few."""
    values = {at: Counter[str]() for at in columns}
    for number, (_, cells) in enumerate(table.rows()):
        for at, counts in values.items():
            counts[text_of(cell_at(cells, at)).strip()[:100]] += 1
        if number % 64 == 0 and not (values := {at: one for at, one in values.items() if len(one) <= _MOST_VALUES}):
            break
    return {
        at: Counter({_folded(value): count for value, count in counts.items() if value.lower() not in _UNSET})
        for at, counts in values.items()
        if len(counts) <= _MOST_VALUES
    }


def _folded(value: str) -> str:
    return value.lower() if value.lower() in _FLAGS else value


def _are_splits(counts: Counter[str]) -> bool:
    """`test tube` may be a class, so some value must be the bare word. A few strays are then refused by their rows."""
    named = {value: split for value in counts if not re.search(r"[/\\]|\.\w", value) and (split := split_of(value))}
    are_most = len(set(named.values())) > 1 and 2 * sum(map(counts.__getitem__, named)) > counts.total()
    return (are_most or len(named) == len(counts)) and any(len(words(value)) == 1 for value in named)


def _by_flag(heading: str, counts: Collection[str]) -> Meanings:
    """For a column such as `is_test`."""
    if not (split := split_of(heading)) or not set(counts) <= _FLAGS.keys():
        return {}
    other: Split = "test" if split == "train" else "train"
    return {value: split if is_set else other for value, is_set in _FLAGS.items()}
