"""Which tags a job's `class_map` renamed, so that each keeps its place, its column and its number."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from care_core.datasets.tables.rows import Row
from care_core.datasets.tag_sets import tags_in


def renames_in(rows: Iterable[Row]) -> dict[str, str]:
    """A tag is on the same images under its old name and its new one. Tags that always go together pair up in order."""
    before, after = defaultdict[str, int](int), defaultdict[str, int](int)
    for given, renamed in {(row.given_label, row.given_class) for row in rows}:
        for images, label in ((before, given), (after, renamed)):
            for tag in tags_in(label):
                images[tag] ^= hash((given, renamed))
    old, new = (
        sorted((images, tag) for tag, images in own.items() - rest.items())
        for own, rest in ((before, after), (after, before))
    )
    return {one: other for (_, one), (_, other) in zip(old, new, strict=False)}


def without_clashes(renames: Mapping[str, str], names: Collection[str]) -> dict[str, str]:
    """Those that leave the `names` distinct. A table may already have a column or a number for a new name."""
    fitting = {old: new for old, new in renames.items() if old in names and (new not in names or new in renames)}
    return fitting if len(fitting) == len(renames) else without_clashes(fitting, names)
