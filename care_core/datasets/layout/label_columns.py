"""Which of a table's columns hold the labels."""

import re
from collections import Counter
from collections.abc import Collection
from string import digits

from care_core.datasets.layout import voters
from care_core.datasets.layout.class_names import WHOLE_NUMBER
from care_core.datasets.layout.columns import Columns, column_named, free_columns, label_text, named_rows, values_of
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document
from care_core.datasets.tables import headings
from care_core.datasets.tables.base import Table, cell_at, text_of
from care_core.datasets.tables.headings import plain
from care_core.errors import InputError, some

# Columns that describe an image without being its class.
DESCRIPTIVE = re.compile(
    r"(image|img)?(width|height|size)|date|time(stamp)?|.*(created|updated)(at)?|notes?|comments?|caption|text|"
    r"description|licen[cs]e|source|url|fold|kfold|index|idx|confidence|score|unnamed\d*|isvalid"
)
_CREDIT = re.compile(r"author|photographer|owner|credit")  # A label only where nothing else is.
_CORNER = re.compile(r"(b?box|boundingbox)?([xy](min|max|center|centre|[012])?|[wh]|width|height|left|top)?(?<=.)")
IF_TAGS = "If they are tags, give several_labels=tags."
IF_VOTES = "If they are the votes of several annotators, give several_labels=votes."
JOINED = re.compile(r"\w[;|]\w")
_FLAGS = {"", "0", "1", "0.0", "1.0"}


class SeveralLabelsError(InputError):
    """An image has more labels than one, which may be its tags."""


def declared_labels(table: Table, columns: Columns, context: Context) -> list[int]:
    """The columns that an option, the format or a heading calls the label."""
    free = free_columns(table, columns)
    if table.one_hot or (table.labels is not None and table.file is not None):
        return free
    known = [at for at in free if at in table.names or headings.is_label(table.columns[at])]
    if context.options.label_column:
        return [] if (given := column_named(table, context.options.label_column)) is None else [given]
    return free if table.exact and table.labels is not None else known


def settle_votes(table: Table, columns: Columns, declared: list[int], document: Document, context: Context) -> bool:
    """Whether the labels are in a column for each annotator, or are counts of votes."""
    options, free = context.options, free_columns(table, columns)
    if options.annotator_columns:
        named = [column_named(table, name) for name in options.annotator_columns]
        columns.voters = [at for at in named if at is not None]
    elif options.label_column or table.one_hot or (table.labels is not None and table.file is not None):
        return False
    elif options.several_labels or not declared:
        if len(alike := [at for at in free if voters.is_of_annotator(table.columns[at])]) > 1:
            columns.voters = alike if columns.annotator is None else []  # Else they describe the row's annotator.
        free = [at for at in free if not DESCRIPTIVE.fullmatch(plain(table.columns[at]))]
        if not columns.voters:
            beside_classes = context.has_class_folders and not (document.uploaded or options.several_labels)
            columns.voters, columns.tallies = [], [] if beside_classes else voters.hold_counts(table, free, context)
        if options.several_labels and not (columns.voters or columns.tallies):
            values = values_of(table, free, named_rows(table, columns, document, context))
            columns.voters = with_shared_values(values, declared)
    if columns.tallies:
        names = some(table.columns[at] for at in columns.tallies)
        context.notes.append(f"In {document.path!r}, {names} are read as classes, each with its number of votes.")
    columns.label = next(iter(columns.voters), None)
    return columns.labelled


def with_shared_values(values: dict[int, Counter[str]], declared: list[int]) -> list[int]:
    """The largest set of columns that are mostly filled with the values of one of them, if that is several."""

    def like(one: int) -> list[int]:
        known = values[one].keys() - {""}
        return [at for at, own in values.items() if 2 * sum(own[value] for value in known) > own.total() - own[""]]

    found = max(map(like, [at for at in declared if at in values][:1] or list(values)[:20]), key=len, default=[])
    return found if len(found) > 1 else []


def settle_label(table: Table, columns: Columns, candidates: list[int], document: Document, context: Context) -> None:
    """Takes the one candidate, or the best of several that say the same."""
    if table.one_hot:
        columns.hot = candidates
        return
    if context.options.label_column:
        columns.label = candidates[0]
        known = [at for at in free_columns(table, columns) if headings.is_label(table.columns[at])]
        columns.twins = [at for at in known if at != columns.label and _are_twins(table, at, columns.label)]
        return
    _check_neighbours(table, columns, candidates, document)
    if len(candidates) > 1:
        values = values_of(table, candidates, named_rows(table, columns, document, context))
        candidates = [at for at in candidates if values[at].keys() - {""}] or candidates[:1]
        numeric = {at: all(WHOLE_NUMBER.fullmatch(value) for value in values[at] if value) for at in candidates}
        candidates.sort(key=lambda at: (at not in table.names, numeric[at] != bool(context.options.class_names)))
    label, *twins = candidates
    if not all(_are_twins(table, at, label) for at in twins):
        raise SeveralLabelsError(
            f"In {document.path!r}, {some((table.columns[at] for at in candidates), 20)} could each be the label. "
            f"Give one as label_column{', or use the class folders with format=folders' * context.has_class_folders}. "
            f"{IF_TAGS} {IF_VOTES}"
        )
    # An object such as SageMaker's `pets-metadata` describes the class whose number is in `pets`.
    outer = table.columns[label].partition(".")[0]
    numbers = [at for at in free_columns(table, columns) if outer.startswith(f"{table.columns[at]}-")]
    columns.label, columns.twins = label, twins + [at for at in numbers if _are_twins(table, at, label)]


def _check_neighbours(table: Table, columns: Columns, labels: list[int], document: Document) -> None:
    """Refuses a table whose other columns show that a row's label is not the one class of its image."""
    others = [at for at in free_columns(table, columns) if at not in labels]
    stems = {plain(table.columns[at]).rstrip(digits) for at in labels} - {""}
    further = [at for at in others if plain(table.columns[at]).rstrip(digits) in stems]
    values = values_of(table, further, None)
    if further := [at for at in further if values[at].keys() - {""} and not _are_twins(table, at, labels[0])]:
        raise SeveralLabelsError(
            f"In {document.path!r}, {some(table.columns[at] for at in further)} could give an image further labels. "
            f"To clean just one of those columns, give it as label_column. {IF_TAGS} {IF_VOTES}"
        )
    corners = [table.columns[at] for at in others if _CORNER.fullmatch(plain(table.columns[at]))]
    if len(corners) >= 4 or any(plain(name) in ("bbox", "box", "boundingbox") for name in corners):
        raise InputError(
            f"In {document.path!r}, {some(corners)} show that each row is a box. To clean the boxes, give "
            "task=boxes. To take a row's label for its whole image, give label_column."
        )


def _are_twins(table: Table, one: int, other: int) -> bool:
    """Whether two columns are the same, or are the numbers and the names of the same classes."""
    pairs = {
        (text_of(cell_at(cells, one)).strip(), text_of(cell_at(cells, other)).strip()) for _, cells in table.rows()
    }
    pairs = {pair for pair in pairs if all(pair)} or pairs
    sides = [{pair[side] for pair in pairs} for side in (0, 1)]
    numeric = [all(map(WHOLE_NUMBER.fullmatch, side)) for side in sides]
    return all(a == b for a, b in pairs) or (len(pairs) == len(sides[0]) == len(sides[1]) and numeric[0] != numeric[1])


def _lies_beside_class_folders(named: Collection[str], context: Context) -> bool:
    """`images` and `masks` look like classes too, but then the table names just one of them, and most of that."""
    spanned = set(map(context.folder_label, named)) & context.folder_classes
    return context.has_class_folders and (
        len(spanned) > 1 or 4 * len(named) < len(context.scan.images) or context.folders.has_splits
    )


def _follows_folders(table: Table, candidates: list[int], images: dict[int, str], context: Context) -> bool:
    """Whether one of the columns has a value for each class folder, as the classes' numbers would."""
    pairs = {at: set[tuple[str, str | None]]() for at in candidates}
    for number, cells in table.rows():
        for at, own in pairs.items() if number in images else ():
            own.add((label_text(cell_at(cells, at)), context.folder_label(images[number])))
    return any(len(own) == len(dict(own)) == len({folder for _, folder in own}) for own in pairs.values())


def guess_label(table: Table, columns: Columns, document: Document, context: Context) -> None:
    """Where no heading says which column is the label, looks at what the columns hold."""
    if not (free := free_columns(table, columns)) or not (images := named_rows(table, columns, document, context)):
        return
    values = values_of(table, free, images)
    free = [at for at in free if values[at].keys() - {""} and not DESCRIPTIVE.fullmatch(plain(table.columns[at]))]
    flags = [at for at in free if values[at].keys() <= _FLAGS]
    ones = sum(values[at]["1"] + values[at]["1.0"] for at in flags)
    is_one_hot = len(flags) > 1 and not table.typed and ones >= len(images) / 2
    repeating = [at for at in free if len(values[at]) < max(len(images) * 0.9, min(len(images) + 1, 10))]
    candidates = [
        at for at in repeating if not any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", value) for value in values[at])
    ]
    # Sets of tags may all differ.
    candidates = candidates or [
        at for at in free if headings.is_of_tags(table.columns[at]) or any(map(JOINED.search, values[at]))
    ]
    candidates = [at for at in candidates if len(values[at]) > 1] or candidates
    candidates = [at for at in candidates if len(values[at]) < len(images)] or candidates
    if _lies_beside_class_folders(images.values(), context) and (columns.marked or not document.uploaded):
        # The folders are the labels, unless one column is a revision of them.
        revisions = [
            at
            for at in candidates
            if 2 * sum(values[at][name] for name in values[at].keys() & context.folder_classes) > len(images)
        ]
        rivals = flags if is_one_hot else [at for at in candidates if not _CREDIT.fullmatch(plain(table.columns[at]))]
        if rivals and not revisions and not _follows_folders(table, candidates, images, context):
            context.rivals += [
                f"{document.path!r} says more of the images than their folders do. If one of "
                f"{some(table.columns[at] for at in rivals)} is the label, give it as label_column. If the folders are "
                "the classes, give class_depth=1."
            ] * (2 * len(images) >= len(context.scan.images))
        candidates, is_one_hot = revisions if len(revisions) == 1 else [], False
    if is_one_hot and set(candidates) <= set(flags):
        columns.hot = flags
    elif candidates:
        settle_label(table, columns, candidates, document, context)
