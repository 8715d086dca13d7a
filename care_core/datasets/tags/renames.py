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
    new_names = defaultdict[int, list[str]](list)
    for tag, own in sorted(after.items() - before.items()):
        new_names[own].append(tag)
    return {tag: new_names[own].pop(0) for tag, own in sorted(before.items() - after.items()) if new_names[own]}


def without_clashes(renames: Mapping[str, str], names: Collection[str]) -> dict[str, str]:
    """Those that leave the `names` distinct. A table may already have a column or a number for a new name."""
    fitting = {old: new for old, new in renames.items() if old in names and (new not in names or new in renames)}
    return fitting if len(fitting) == len(renames) else without_clashes(fitting, names)
