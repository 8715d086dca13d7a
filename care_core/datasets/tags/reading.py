"""Whether a dataset's tables hold one class for each image, or tags.

They are read for classes first, unless tags are asked for. Where that finds several labels for an image, they are read
again for tags, and the dataset is refused unless that is plainly what they are.
"""

from collections.abc import Collection, Iterable
from copy import copy
from typing import Any

from care_core.datasets.layout import discovery
from care_core.datasets.layout.discovery import Reader, Readers
from care_core.datasets.layout.label_columns import IF_VOTES, SeveralLabelsError
from care_core.datasets.layout.listing import Listing, asks_for_tags
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document
from care_core.datasets.scanning.splits import only_split
from care_core.datasets.tables import headings
from care_core.datasets.tables.base import Editor, Table
from care_core.datasets.tables.brackets import bracketed
from care_core.datasets.tag_sets import tags_in
from care_core.datasets.tags import separators
from care_core.datasets.tags.listing import TagListing
from care_core.datasets.tags.parting import part
from care_core.errors import InputError, some
from care_core.schemas.reading import ReadOptions
from care_core.schemas.resources import Split

_MOST_SLIPS = 0.02  # Of the images. So few with several labels are likelier mistakes than tags.


class _Remembering:
    """A reader that parses each file once."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._tables = reader, dict[Document, Table | None]()

    def read(self, document: Document, context: Context) -> Table | None:
        if document not in self._tables:
            self._tables[document] = self._reader.read(document, context)
        return copy(self._tables[document])

    def rewrite(self, document: Document, form: dict[str, Any], editor: Editor) -> Iterable[bytes]:
        return self._reader.rewrite(document, form, editor)


def discover(context: Context, readers: Readers, uploaded: Document | None) -> list[Listing]:
    """Every table that names images, read for one class each or for tags."""
    options, earlier = context.options, context.scan.earlier
    is_asked = asks_for_tags(context)
    stays_single = earlier.task == "images" and earlier.change.kind != "reread" and bool(earlier.classes)
    check_options(options, earlier.change.inherited, is_asked)
    if is_asked or (
        options.tag_separator and not ("tag_separator" in earlier.change.inherited and _is_single(context))
    ):
        return _as_tags(context, readers, uploaded, None)
    if _is_single(context) or stays_single:
        return discovery.discover_as(Listing, context, readers, uploaded)

    readers = {layout: _Remembering(reader) for layout, reader in readers.items()}
    before = [copy(one) for one in (context.notes, context.doubts, context.rivals)], dict(context.reasons)
    refusal: InputError | None = None
    try:
        listings = discovery.discover_as(Listing, context, readers, uploaded)
        if not any(_has_rows_of_tags(one) or _has_joined_tags(one, context) for one in listings):
            return listings
    except SeveralLabelsError as error:
        refusal = error
    (context.notes, context.doubts, context.rivals), context.reasons = before
    return _as_tags(context, readers, uploaded, refusal)


def _is_single(context: Context) -> bool:
    options = context.options
    are_votes = options.several_labels == "votes" or options.annotator_column or options.annotator_columns
    return bool(are_votes or options.task not in (None, "tags") or options.unlabelled)


def check_options(options: ReadOptions, inherited: Collection[str] = (), has_tags: bool = False) -> None:
    """Refuses those that contradict each other, or a dataset that `has_tags` already."""
    given = options.model_dump(exclude_defaults=True, exclude=set(inherited))
    several = {given.get("several_labels"): ["several_labels"]}
    for_tags = several.get("tags", []) + ["tag_separator"] * ("tag_separator" in given)
    for_votes = several.get("votes", []) + [name for name in given if name.startswith("annotator_")]
    if for_tags and (options.task not in (None, "tags") or options.unlabelled):
        other = "unlabelled reads no labels" if options.unlabelled else f"task={options.task} has none"
        raise InputError(f"{for_tags[0]}: this is for tags, and {other}. Leave out one of the two.")
    if for_votes and (has_tags or for_tags or options.task == "tags"):
        raise InputError(
            f"{for_votes[0]}: annotators vote for one class of an image, and this dataset has tags. Leave it out, "
            "and an image has every tag that any of its rows gives it."
        )


def _has_rows_of_tags(listing: Listing) -> bool:
    """Whether rows give an image different labels under a heading such as `tag`."""
    label, lines = listing.columns.label, listing.lines
    if label is None or not headings.is_of_tags(listing.table.columns[label]) or any(line.votes for line in lines):
        return False
    given = {(line.path, line.distance, line.verified, line.label) for line in lines if line.label}
    return len({one[:-1] for one in given}) < len(given)


def _has_joined_tags(listing: Listing, context: Context) -> bool:
    """Whether what passed for classes are lists, or tags with a separator."""
    if listing.columns.label is None or listing.table.exact or listing.names:
        return False
    lists = [bracketed(label) for label in listing.labels()]
    are_lists = all(lists) and any(one and len(one.items) > 1 for one in lists)
    return are_lists or separators.seem_joined(listing.labels() - set(context.options.class_names))


def _as_tags(
    context: Context, readers: Readers, uploaded: Document | None, refusal: InputError | None
) -> list[Listing]:
    """`refusal` is that of the reading for classes."""
    listings = discovery.discover_as(TagListing, context, readers, uploaded, part)
    tagged = [listing for listing in listings if listing.columns.labelled]
    if not asks_for_tags(context):
        _check_plain(tagged, context, refusal)
    for listing in tagged:
        _untag_held_out(listing, context)
    return list(listings)


def _check_plain(listings: list[TagListing], context: Context, refusal: InputError | None) -> None:
    for listing in listings:
        if line := listing.maybe_votes:
            raise listing.several(line.row, tags_in(line.label), f" {IF_VOTES}")
    labels = {line.path: line.label for listing in listings for line in listing.lines if line.label}
    several = sum(len(tags_in(label)) > 1 for label in labels.values())
    is_told = context.options.tag_separator or any(listing.says_tags for listing in listings)
    if several <= (0 if is_told else _MOST_SLIPS * len(labels)):
        raise refusal or InputError(
            f"Only {several:,} of the images have several labels, among {some({*filter(None, labels.values())}, 3)}. "
            "If they are tags all the same, give task=tags. If each has one class, give task=images alone."
        )


def _untag_held_out(listing: TagListing, context: Context) -> None:
    """A test set in which no image has any tag has not been tagged."""
    splits = [line.split or listing.split or _folder_split(line.path) for line in listing.lines]
    tagged = {"train", None} | {own for own, line in zip(splits, listing.lines, strict=True) if tags_in(line.label)}
    if context.scan.earlier.change.kind != "labels":
        listing.lines = [
            line if own in tagged else line._replace(label=None)
            for own, line in zip(splits, listing.lines, strict=True)
        ]


def _folder_split(path: str) -> Split | None:
    return next(filter(None, map(only_split, path.split("/")[:-1])), None)
