"""Finds the files that hold a dataset's labels, and reads them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import Any, Protocol

from care_core.datasets.contents import NOT_LABELS
from care_core.datasets.layout import class_names, joins, webdataset
from care_core.datasets.layout.class_names import WHOLE_NUMBER
from care_core.datasets.layout.columns import column_named, find_columns
from care_core.datasets.layout.label_columns import declared_labels
from care_core.datasets.layout.listing import Listing
from care_core.datasets.scanning.class_folders import MANIFEST
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import CORRECTED, DamagedError, Document, NotLabelsError, suffix_of
from care_core.datasets.tables.base import Editor, Table
from care_core.errors import InputError, some
from care_core.schemas.formats import Layout

READ_AS_LABELS = "read as labels"
OF_EXPORT = "the names of an export's class folders"
_MEANT_AS_LABELS = re.compile(r"metadata|label|annotation|_classes|train|val|test")
LEAST_ROWS = 10  # Fewer show nothing by being all different.
_MOST_NAMESAKES = 10
_SIDECARS = "the files beside the images"
_WITHOUT_TABLE = ("folders", "parquet", "webdataset")


class Reader(Protocol):
    def read(self, document: Document, context: Context) -> Table | None:
        """The file as a table, if it is of this layout."""

    def rewrite(self, document: Document, form: dict[str, Any], editor: Editor) -> Iterable[bytes]:
        """The same file with corrections."""


Readers = Mapping[Layout, Reader]


def discover_as[Kind: Listing](
    kind: type[Kind],
    context: Context,
    readers: Readers,
    uploaded: Document | None,
    finish: Callable[[list[Kind], Context], None] = lambda *_: None,
) -> list[Kind]:
    """`finish` sees them all before their labels become classes. Each file's fate goes into `context.reasons`."""
    for path in (path for path, document in context.scan.documents.items() if document.name == MANIFEST):
        # It is no table, and all the folders are classes, even those called like images or masks.
        context.reasons[path] = OF_EXPORT
        context.masks.clear()
    listings = _read_all(kind, context, readers, uploaded)
    tables = {listing.document.path for listing in listings}
    for path in sorted(context.garbled):
        if path in tables or suffix_of(path) in ("csv", "tsv"):  # Garbled names of files match none.
            context.check_encoding(path)
    _check_options(context, listings)
    finish(listings, context)
    names_files = [one for one in class_names.names_files(context.scan.documents.values()) if one.path not in tables]
    for listing in listings:
        _name_classes(context, listing, names_files)
        listing.check_joined(context)
    counts = Counter(label for listing in listings for label in listing.all_labels())
    exact = {label for one in listings if one.table.exact or one.names for label in one.labels()}
    classes, notes = class_names.merge_spellings(counts, exact)
    context.notes += notes
    for listing in listings:
        listing.rename(classes)
        if codec := context.legacy.get(listing.document.path):
            context.notes.append(f"{listing.document.path!r} is not Unicode. If {codec} garbles it, give its encoding.")
    return listings


def _read_all[Kind: Listing](
    kind: type[Kind], context: Context, readers: Readers, uploaded: Document | None
) -> list[Kind]:
    """An uploaded table takes the place of the dataset's own, unless it only marks their labels."""
    given = list(_recognised(context, readers, uploaded)) if uploaded else []
    found = iter(()) if context.options.format == "folders" or context.options.unlabelled else _found(context, readers)
    for one in given:
        has_marks = (one.columns.verified, one.columns.group) != (None, None)
        if has_marks and not declared_labels(one.table, one.columns, context):
            own = _read(kind, context, found)
            return _read(kind, context, given, guess=not any(listing.columns.labelled for listing in own)) + own
    read = _read(kind, context, given)
    return read if any(one.columns.labelled for one in read) else read + _read(kind, context, found)


@contextmanager
def _excusing(context: Context, document: Document) -> Iterator[None]:
    """A file that gives no labels is skipped, unless it was plainly meant to give them."""
    try:
        yield
    except NotLabelsError as error:
        is_damaged = isinstance(error, DamagedError)
        is_meant = _MEANT_AS_LABELS.search(document.name) and not context.has_class_folders
        if document.uploaded or (is_damaged and is_meant):
            raise InputError(f"{document.path!r} cannot be read as labels: {error}.") from None
        context.reasons[document.path] = f"{NOT_LABELS}: {error}"
        if is_damaged or (is_meant and not class_names.names_files([document])):
            context.notes.append(f"{document.path!r} is not used: {error}.")


def _listing(context: Context, layout: Layout, document: Document, table: Table) -> Listing:
    return Listing(layout, document, table, find_columns(table, document, context))


def _recognised(context: Context, readers: Readers, document: Document) -> Iterator[Listing]:
    # A format with no table of its own says nothing about one that is uploaded.
    chosen = None if document.uploaded and context.options.format in _WITHOUT_TABLE else context.options.format
    with _excusing(context, document):
        for layout, reader in readers.items():
            if chosen in (None, layout) and (table := reader.read(document, context)):
                yield _listing(context, layout, document, table)
                return
        if chosen:
            raise NotLabelsError(f"it is not in the format {chosen}")
        raise NotLabelsError("its format is unknown. A table can be .csv, .xlsx, .jsonl or .parquet")


def _found(context: Context, readers: Readers) -> Iterator[Listing]:
    documents, beside = context.scan.documents, webdataset.sidecars(context)
    sidecars = {document.path for paths in beside.values() for document in paths}
    if beside and context.options.format in (None, "webdataset"):
        yield _listing(context, "webdataset", Document(_SIDECARS, lambda *_: b"", 0, 0), webdataset.read(beside))
    # A folder of boxes or captions has a file for each image, and trying every one as a table would take minutes.
    rest = (one for path, one in documents.items() if path not in sidecars and one.suffix in ("txt", "xml", "json"))
    namesakes = {one.path for one in rest if context.names_image(one.name.rpartition(".")[0], one)}
    sidecars |= namesakes if len(namesakes) > _MOST_NAMESAKES else set()
    originals = {document.name for document in documents.values()}
    if context.options.format in (None, "lists"):
        for document, table in joins.joined(context, [documents[path] for path in sorted(documents.keys() - sidecars)]):
            sidecars.add(document.path)
            yield _listing(context, "lists", document, table)
    for path in sorted(documents.keys() - sidecars - context.reasons.keys()):
        name = documents[path].name
        if CORRECTED in name and name.replace(CORRECTED, ".") in originals:
            context.reasons[path] = "the results of an earlier cleaning"
        else:
            yield from _recognised(context, readers, documents[path])


def _read[Kind: Listing](
    kind: type[Kind], context: Context, found: Iterable[Listing], guess: bool = True
) -> list[Kind]:
    # Tables without labels, such as Kaggle's test.csv, share their other columns with the one that has them.
    listings = [kind(one.layout, one.document, one.table, one.columns) for one in found]
    listings.sort(key=lambda listing: listing.document.split == "test")
    _drop_row_numbers(context, listings)
    declared = [declared_labels(listing.table, listing.columns, context) for listing in listings]
    guessed: set[str] = set()
    kept: list[Kind] = []
    for listing, candidates in sorted(zip(listings, declared, strict=True), key=lambda pair: not pair[1]):
        document, table, columns = listing.document, listing.table, listing.columns
        is_list_of_split = not candidates and len(table.columns) <= 2
        if (len(listings) > 1 or is_list_of_split) and listing.layout != "webdataset":
            listing.split = document.split
            # Clothing1M lists the labels that people checked beside the noisy ones.
            listing.verified = document.name.startswith("clean_") and any(
                other.document.name == document.name.replace("clean_", "noisy_") for other in listings
            )
        with _excusing(context, document):
            if not candidates:  # It may have those that were guessed for another split's table.
                candidates = [at for at, name in enumerate(table.columns) if name in guessed]
                table.one_hot = table.one_hot or (len(candidates) > 1 and any(one.columns.hot for one in kept))
            may_guess = guess and not context.options.label_column and not any(one.columns.labelled for one in kept)
            listing.settle(candidates, may_guess, context)
            if not (candidates or columns.voters):
                guessed.update(table.columns[at] for at in (columns.label, *columns.hot) if at is not None)
            if context.options.several_labels and len(listings) > 1 and not document.split:
                listing.annotator = document.path.rpartition("/")[2].rpartition(".")[0]  # A table from each.
            listing.read(context)
            if len(listings) == 1 and context.has_class_folders and len(listing.lines) < len(context.scan.images):
                listing.split = listing.split if context.folders.has_splits else document.split
            _check_use(context, listing)
            kept.append(listing)
    return kept


def _drop_row_numbers(context: Context, listings: Sequence[Listing]) -> None:
    """Lists whose numbers only count their lines have no labels, unless another list shows those to be classes."""
    lists = [listing for listing in listings if listing.layout == "lists" and listing.table.labels]

    def counted(listing: Listing) -> int:
        numbers = [label for _, (name, label) in listing.table.rows() if name]
        are_serial = any(all(text == str(at) for at, text in enumerate(numbers, first)) for first in (0, 1))
        return len(numbers) * are_serial

    counts = list(takewhile(bool, map(counted, lists)))
    if len(counts) == len(lists) and max(counts, default=0) >= LEAST_ROWS and not context.options.label_column:
        for listing in lists:
            listing.table.labels = []
            context.notes.append(f"The numbers in {listing.document.path!r} only count its lines, and are not labels.")


def _check_use(context: Context, listing: Listing) -> None:
    document, columns = listing.document, listing.columns
    if columns.labelled:
        is_key = len(listing.labels()) == len(listing.lines) < len(context.scan.images) / 2
        if is_key and not document.uploaded and all(line.name.strip().isdigit() for line in listing.lines):
            raise NotLabelsError("it numbers the classes, not the images")
    elif not (columns.marked or listing.split or document.path in context.scan.containers):
        wanted = context.options.label_column
        cause = f"it has no column {wanted!r}" if wanted else "no column looks like a label"
        reason = f"{cause}. Give one of {some(listing.table.columns, 20)} as label_column"
        if not document.uploaded and listing.layout != "lists" and not listing.table.columns[-1].isdigit():
            context.notes.append(f"{document.path!r} names images, but {reason} to use it.")
        raise NotLabelsError(reason)
    if listing.layout == "webdataset":
        used = (
            one.path
            for beside in webdataset.sidecars(context).values()
            for one in filter(webdataset.holds_label, beside)
        )
        context.reasons |= dict.fromkeys(used, READ_AS_LABELS)
    elif not document.uploaded:
        context.reasons[document.path] = READ_AS_LABELS if columns.labelled else "read for its splits or marks"


def _check_options(context: Context, listings: Sequence[Listing]) -> None:
    """An option that settles nothing is a mistake, and must not pass in silence."""
    options = context.options.model_copy(update=dict.fromkeys(context.scan.earlier.change.inherited))
    why = " ".join(
        f"{path!r}: {reason}." for path, reason in list(context.reasons.items())[:3] if reason != READ_AS_LABELS
    )
    if options.format not in (None, "folders") and not listings:
        raise InputError(f"The dataset has no labels in the format {options.format}. {why}".strip())
    named = [(option, name) for option, name in options if option.endswith("_column")]
    for option, name in named + [("annotator_columns", name) for name in options.annotator_columns or ()]:
        if name and all(column_named(listing.table, name) is None for listing in listings):
            columns = {column for listing in listings for column in listing.table.columns}
            have = f"The columns are {some(columns, 20)}." if columns else why
            raise InputError(f"{option}: no table that names the images has a column {name!r}. {have}".strip())


def _name_classes(context: Context, listing: Listing, files: list[Document]) -> None:
    labels, table = listing.labels(), listing.table
    numbers = {label: label.strip() for label in labels}
    if (listing.columns.label is None and not listing.columns.tallies) or not all(
        map(WHOLE_NUMBER.fullmatch, numbers.values())
    ):
        return
    if context.options.class_names:
        source, listing.names = "class_names", class_names.distinct(context.options.class_names)
    elif listing.columns.label is not None and listing.columns.label in table.names:
        source, listing.names = repr(listing.document.path), class_names.distinct(table.names[listing.columns.label])
    elif files and not table.exact:
        with _excusing(context, files[0]):
            source, names = repr(files[0].path), class_names.read_names(files[0], context)
            context.check_encoding(files[0].path)
            if not names:
                raise DamagedError("it is empty")
            if table.numbered or not labels <= set(names.values()):
                listing.names, context.reasons[files[0].path] = names, "read as the names of the classes"
    elif (earlier := context.scan.earlier).names and not labels & earlier.classes:
        source, listing.names = "the previous version's class names", dict(earlier.names)
    if listing.names:
        classes = class_names.named(set(numbers.values()), listing.names, source)
        listing.rename({label: classes[number] for label, number in numbers.items()})
    elif table.numbered:
        listing.rename({label: None if label.startswith("-") else label for label in labels})
