"""Lists that name their images by an id, which another list gives for each path."""

import re
from collections.abc import Iterator

from care_core.datasets.images.decoding import without_suffix
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import DamagedError, Document, folder_of
from care_core.datasets.scanning.splits import SPLIT_NAMES, split_of, words
from care_core.datasets.tables.base import Rows, Table
from care_core.datasets.tables.delimited import lines
from care_core.schemas.resources import Split

_PAIR = re.compile(r"\s*(\S+)[ \t]+(.*\S)\s*")
Pairs = dict[str, tuple[int, str]]  # By id, a line's number and the rest of it.


def joined(context: Context, documents: list[Document]) -> Iterator[tuple[Document, Table]]:
    """The lists of labels and of splits that have exactly the ids of a list of paths in their folder."""
    lists = [one for one in documents if one.suffix == "txt"]
    for index in (one for one in lists if _lists_paths(one, context)):
        paths, beside = _pairs(index, context), folder_of(index.path)
        for document in (one for one in lists if one is not index and folder_of(one.path) == beside):
            is_split, is_label = "split" in document.name, re.search("label|class", document.name)
            if not (is_split or is_label) or (pairs := _pairs(document, context)).keys() != paths.keys():
                continue
            if table := _table(document, pairs, paths, context, is_split):
                context.reasons[index.path] = "read as the ids of the images"
                yield document, table


def _lists_paths(document: Document, context: Context) -> bool:
    pair = _PAIR.fullmatch(document.head().partition(b"\n")[0][:5000].decode(errors="replace"))
    is_path = pair and without_suffix(pair[2]) != pair[2] and without_suffix(pair[1]) == pair[1]
    return bool(pair and is_path and context.names_image(pair[2], document))


def _pairs(document: Document, context: Context) -> Pairs:
    try:
        found = enumerate(map(_PAIR.fullmatch, lines(document, context.text(document)[1])), start=1)
    except DamagedError:
        return {}
    return {pair[1]: (number, pair[2]) for number, pair in found if pair}


def _table(document: Document, pairs: Pairs, paths: Pairs, context: Context, is_split: bool) -> Table | None:
    flags: dict[str, Split] = {}
    if is_split and not context.options.split_names:
        values = {value for _, value in pairs.values()}
        named = [SPLIT_NAMES[word] for word in words(document.name) if word in SPLIT_NAMES]
        if values <= {"0", "1"} and len(named) == 2:
            flags = {"1": named[0], "0": named[1]}
            context.notes.append(f"In {document.path!r}, 1 is read as {named[0]} and 0 as {named[1]}. See split_names.")
        elif not all(split_of(value) or value.isdigit() for value in values):
            return None

    def rows() -> Rows:
        return ((number, [paths[key][1], flags.get(value, value)]) for key, (number, value) in pairs.items())

    form = {"codec": context.text(document)[1], "first": True}
    return Table(["file", "split" if is_split else "label"], rows, form, 0, [] if is_split else [1], numbered=True)
