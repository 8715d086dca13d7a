"""Which of a table's columns name the image, and which hold its label and its marks."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import islice
from string import digits

from care_core.datasets.images.decoding import without_suffix
from care_core.datasets.layout import voters
from care_core.datasets.layout.class_names import WHOLE_NUMBER
from care_core.datasets.layout.split_column import Meanings, find_split
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document, NotLabelsError
from care_core.datasets.tables import headings
from care_core.datasets.tables.base import CONSENSUS, Table, cell_at, text_of
from care_core.datasets.tables.cells import labels_in
from care_core.datasets.tables.headings import plain
from care_core.errors import InputError, some

# Columns that describe an image without being its class.
_DESCRIPTIVE = re.compile(
    r"(image|img)?(width|height|size)|date|time(stamp)?|.*(created|updated)(at)?|notes?|comments?|caption|text|"
    r"description|licen[cs]e|source|url|fold|kfold|index|idx|confidence|score|unnamed\d*|isvalid"
)
_CREDIT = re.compile(r"author|photographer|owner|credit")  # A label only where nothing else is.
_CORNER = re.compile(r"(b?box|boundingbox)?([xy](min|max|center|centre|[012])?|[wh]|width|height|left|top)?(?<=.)")
IF_VOTES = "If they are the votes of several annotators, give several_labels=votes."
_FLAGS = {"", "0", "1", "0.0", "1.0"}
_MOST_COMPARED = 200
_MOST_VALUES = 100_000


@dataclass
class Columns:
    file: int
    split: int | None = None
    splits: Meanings = field(default_factory=dict)
    verified: int | None = None
    group: int | None = None
    label: int | None = None
    twins: list[int] = field(default_factory=list)  # They say the same as the label, as a class's number does.
    hot: list[int] = field(default_factory=list)  # In place of a label: a column of 0 and 1 for each class.
    annotator: int | None = None
    voters: list[int] = field(default_factory=list)  # In place of a label: a column for each annotator,
    tallies: list[int] = field(default_factory=list)  # or one with each class's number of votes.

    @property
    def labelled(self) -> bool:
        return self.label is not None or bool(self.hot or self.tallies)

    @property
    def marked(self) -> bool:
        return (self.split, self.verified, self.group) != (None, None, None)


def column_named(table: Table, name: str | None) -> int | None:
    """The column that an option names: exactly, in any case, by the object that holds it, or by its number."""
    if name is None:
        return None
    for names, wanted in ((table.columns, name), ([*map(plain, table.columns)], plain(name))):
        if wanted and names.count(wanted) == 1:
            return names.index(wanted)
    inner = [at for at, heading in enumerate(table.columns) if heading.startswith(f"{name}.")]
    if inner := [at for at in inner if headings.is_label(f"label{table.columns[at].removeprefix(name)}")] or inner:
        return min(inner, key=lambda at: plain(table.columns[at]).endswith("id"))
    return int(name) - 1 if re.fullmatch(r"[1-9][0-9]{0,5}", name) and int(name) <= len(table.columns) else None


def find_columns(table: Table, document: Document, context: Context) -> Columns:
    """All but the label, which depends on the other tables."""
    options = context.options
    columns = Columns(_file_column(table, document, context) if table.file is None else table.file)
    taken = {columns.file, column_named(table, options.label_column), *(table.labels or [] if table.one_hot else [])}

    def mark(option: str | None, pattern: re.Pattern[str]) -> int | None:
        if option:
            return column_named(table, option)
        return next(
            (at for at, name in enumerate(table.columns) if pattern.fullmatch(plain(name)) and at not in taken), None
        )

    columns.verified = mark(options.verified_column, headings.VERIFIED)
    columns.group = mark(options.group_column, headings.GROUP)
    columns.annotator = mark(options.annotator_column, headings.BY)
    if not options.annotator_column and not voters.names_people(table, columns.annotator):
        columns.annotator = None
    taken |= {columns.annotator, columns.verified, columns.group}
    taken.update(table.labels if table.labels and table.file is not None else ())
    free = [at for at, name in enumerate(table.columns) if at not in taken and not headings.is_label(name)]
    columns.split, columns.splits = find_split(
        table, free, column_named(table, options.split_column), document, context
    )
    return columns


def _file_column(table: Table, document: Document, context: Context) -> int:
    if context.options.file_column:
        if (given := column_named(table, context.options.file_column)) is None:
            raise NotLabelsError(f"it has no column {context.options.file_column!r}, only {some(table.columns, 20)}")
        return given
    sample = [cells for _, cells in islice(table.rows(), headings.SAMPLE_ROWS)]
    hints, found, ranks = context.hints(document), {}, {}
    for at, name in enumerate(table.columns[:_MOST_COMPARED]):
        cells = [text_of(cell_at(cells, at)).strip() for cells in sample]
        matches = {cell: match[0].path for cell in set(cells) if cell and (match := context.matcher.find(cell, hints))}
        found[at] = [matches.get(cell) for cell in cells], len(matches)
        has_suffix = any(without_suffix(cell) != cell for cell in matches or cells)
        heading = plain(name)
        is_known = bool(headings.FILE.fullmatch(heading))
        ranks[at] = has_suffix, is_known, heading != "id", not headings.is_label(name), not name.isdigit()
    most = max((count for _, count in found.values()), default=0)
    # A table may list far more images than were sent, so that none is in the sample.
    fitting = [at for at, (_, count) in found.items() if (2 * count >= most if most else ranks[at][1])]
    if not fitting:
        raise NotLabelsError("it names none of the images")
    best = max(fitting, key=lambda at: (ranks[at], found[at][1]))
    rivals = [at for at in fitting if (ranks[at], found[at][1]) == (ranks[best], found[best][1])]
    if any(found[at][0] != found[best][0] for at in rivals):
        names = some(table.columns[at] for at in rivals)
        raise InputError(f"In {document.path!r}, {names} could each name the image. Give one as file_column.")
    return best


def _free(table: Table, columns: Columns) -> list[int]:
    taken = {columns.file, columns.split, columns.verified, columns.group, columns.annotator}
    if CONSENSUS in table.columns and len(table.columns) - len(taken - {None}) > 1:  # From an earlier cleaning.
        taken.add(table.columns.index(CONSENSUS))
    return [at for at in (range(len(table.columns)) if table.labels is None else table.labels) if at not in taken]


def declared_labels(table: Table, columns: Columns, context: Context) -> list[int]:
    """The columns that an option, the format or a heading calls the label."""
    free = _free(table, columns)
    if table.one_hot or (table.labels is not None and table.file is not None):
        return free
    known = [at for at in free if at in table.names or headings.is_label(table.columns[at])]
    if context.options.label_column:
        return [] if (given := column_named(table, context.options.label_column)) is None else [given]
    return free if table.exact and table.labels is not None else known


def settle_votes(table: Table, columns: Columns, declared: list[int], document: Document, context: Context) -> bool:
    """Whether the labels are in a column for each annotator, or are counts of votes."""
    options, free = context.options, _free(table, columns)
    if options.annotator_columns:
        named = [column_named(table, name) for name in options.annotator_columns]
        columns.voters = [at for at in named if at is not None]
    elif options.label_column or table.one_hot or (table.labels is not None and table.file is not None):
        return False
    elif options.several_labels or not declared:
        if len(alike := [at for at in free if voters.is_of_annotator(table.columns[at])]) > 1:
            columns.voters = alike if columns.annotator is None else []  # Else they describe the row's annotator.
        free = [at for at in free if not _DESCRIPTIVE.fullmatch(plain(table.columns[at]))]
        if not columns.voters:
            beside_classes = context.has_class_folders and not (document.uploaded or options.several_labels)
            columns.voters, columns.tallies = [], [] if beside_classes else voters.hold_counts(table, free, context)
        if options.several_labels and not (columns.voters or columns.tallies):
            values = _values(table, free, _named_rows(table, columns, document, context))
            columns.voters = _with_shared_values(values, declared)
    columns.label = next(iter(columns.voters), None)
    return columns.labelled


def _with_shared_values(values: dict[int, Counter[str]], declared: list[int]) -> list[int]:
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
    if not context.options.label_column:
        _check_neighbours(table, columns, candidates, document, context)
    if context.options.label_column:
        columns.label = candidates[0]
        known = [at for at in _free(table, columns) if headings.is_label(table.columns[at])]
        columns.twins = [at for at in known if at != columns.label and _are_twins(table, at, columns.label)]
        return
    if len(candidates) > 1:
        values = _values(table, candidates, _named_rows(table, columns, document, context))
        candidates = [at for at in candidates if values[at].keys() - {""}] or candidates[:1]
        numeric = {at: all(WHOLE_NUMBER.fullmatch(value) for value in values[at] if value) for at in candidates}
        candidates.sort(key=lambda at: (at not in table.names, numeric[at] != bool(context.options.class_names)))
    label, *twins = candidates
    if not all(_are_twins(table, at, label) for at in twins):
        raise InputError(
            f"In {document.path!r}, {some((table.columns[at] for at in candidates), 20)} could each be the label. "
            f"Give one as label_column{', or use the class folders with format=folders' * context.has_class_folders}. "
            f"{IF_VOTES}"
        )
    # An object such as SageMaker's `pets-metadata` describes the class whose number is in `pets`.
    outer = table.columns[label].partition(".")[0]
    numbers = [at for at in _free(table, columns) if outer.startswith(f"{table.columns[at]}-")]
    columns.label, columns.twins = label, twins + [at for at in numbers if _are_twins(table, at, label)]


def _check_neighbours(table: Table, columns: Columns, labels: list[int], document: Document, context: Context) -> None:
    """Refuses a table whose other columns show that a row's label is not the one class of its image."""
    others = [at for at in _free(table, columns) if at not in labels]
    stems = {plain(table.columns[at]).rstrip(digits) for at in labels} - {""}
    further = [at for at in others if plain(table.columns[at]).rstrip(digits) in stems]
    values = _values(table, further, None)
    if further := [at for at in further if values[at].keys() - {""} and not _are_twins(table, at, labels[0])]:
        raise InputError(
            f"In {document.path!r}, {some(table.columns[at] for at in further)} could give an image further labels. "
            f"To clean just one of those columns, give it as label_column. {IF_VOTES}"
        )
    corners = [table.columns[at] for at in others if _CORNER.fullmatch(plain(table.columns[at]))]
    if len(corners) >= 4 or any(plain(name) in ("bbox", "box", "boundingbox") for name in corners):
        raise InputError(
            f"In {document.path!r}, {some(corners)} show that each row is a box, and CARE reads one class for each "
            "image. To take a row's label for its whole image, give label_column."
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


def _named_rows(table: Table, columns: Columns, document: Document, context: Context) -> dict[int, str]:
    """The image of each row that has one. Totals and remarks below a table say nothing about its columns."""
    hints = context.hints(document)
    names = ((number, text_of(cell_at(cells, columns.file))) for number, cells in table.rows())
    return {number: found[0].path for number, name in names if name and (found := context.matcher.find(name, hints))}


def _text(cell: object) -> str:
    """Of a cell's labels, without what wraps them."""
    return ";".join(dict.fromkeys(map(text_of, labels_in(cell)))).strip()


def _values(table: Table, columns: Iterable[int], rows: Collection[int] | None) -> dict[int, Counter[str]]:
    values: dict[int, Counter[str]] = {at: Counter() for at in columns}
    for number, cells in table.rows() if values else ():
        if rows is None or number in rows:
            for at, counts in values.items():
                if len(counts) < _MOST_VALUES:
                    counts[_text(cell_at(cells, at))[:200]] += 1
    return values


def _lies_beside_class_folders(named: Collection[str], context: Context) -> bool:
    """`images` and `masks` look like classes too, but then the table names just one of them, and most of that."""
    spanned = set(map(context.folder_label, named)) & context.folder_classes
    return context.has_class_folders and (
        len(spanned) > 1 or 4 * len(named) < len(context.scan.images) or bool(context.folders.has_splits)
    )


def _follows_folders(table: Table, candidates: list[int], images: dict[int, str], context: Context) -> bool:
    """Whether one of the columns has a value for each class folder, as the classes' numbers would."""
    pairs = {at: set[tuple[str, str | None]]() for at in candidates}
    for number, cells in table.rows():
        for at, own in pairs.items() if number in images else ():
            own.add((_text(cell_at(cells, at)), context.folder_label(images[number])))
    return any(len(own) == len(dict(own)) == len({folder for _, folder in own}) for own in pairs.values())


def guess_label(table: Table, columns: Columns, document: Document, context: Context) -> None:
    """Where no heading says which column is the label, looks at what the columns hold."""
    if not (free := _free(table, columns)) or not (images := _named_rows(table, columns, document, context)):
        return
    values = _values(table, free, images)
    free = [at for at in free if values[at].keys() - {""} and not _DESCRIPTIVE.fullmatch(plain(table.columns[at]))]
    flags = [at for at in free if values[at].keys() <= _FLAGS]
    ones = sum(values[at]["1"] + values[at]["1.0"] for at in flags)
    is_one_hot = len(flags) > 1 and not table.typed and ones >= len(images) / 2
    repeating = [at for at in free if len(values[at]) < max(len(images) * 0.9, min(len(images) + 1, 10))]
    candidates = [
        at for at in repeating if not any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", value) for value in values[at])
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
