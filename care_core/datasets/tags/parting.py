"""Parts the cells of all a dataset's tables into tags. They share a separator, which a small table may not show."""

from care_core.datasets.layout.listing import asks_for_tags
from care_core.datasets.scanning.context import Context
from care_core.datasets.tags import separators
from care_core.datasets.tags.listing import TagListing
from care_core.errors import InputError


def part(listings: list[TagListing], context: Context) -> None:
    options, earlier = context.options, context.scan.earlier
    for listing in listings:
        listing.survey()
    parted = [one for one in listings if not (one.table.exact or one.layout == "label-studio")]
    separator = None
    if options.tag_separator:
        parted, separator = listings, separators.named(options.tag_separator)
    elif texts := {text for listing in parted for text in listing.texts() if text.strip()}:
        known = {*options.class_names, *(earlier.classes if asks_for_tags(context) else ())}
        are_single = any(one.by_rows or one.style.sample is not None for one in parted)
        separator = separators.guess(texts, known, are_single, parted[0].document.path)
    if options.tag_separator and "tag_separator" not in earlier.change.inherited:
        _check_separator(separator, [text for listing in listings for text in listing.texts()], context)
    for listing in listings:
        listing.finish(separator if any(listing is one for one in parted) else None, context)


def _check_separator(separator: str | None, texts: list[str], context: Context) -> None:
    if not texts:
        raise InputError("tag_separator: no table has tags as text in a cell, so there is nothing to part.")
    if separator and not any(separator in text for text in texts) and not asks_for_tags(context):
        raise InputError(f"tag_separator: no cell holds {separator!r}. They look like {max(texts, key=len)[:200]!r}.")
