"""A dataset's next version, from its items and a new reading. Images are matched by their content."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from care_core.datasets.contents import Entry, Skipped, composed
from care_core.datasets.votes import majority, renamed, updated
from care_core.errors import InputError, some
from care_core.schemas.reading import Change

HELD_ALREADY = "an earlier version holds this image"
NOTHING_NEW = "There is nothing to add or change: the dataset holds these images and labels already."


class Version(NamedTuple):
    items: list[Entry]  # Those that stay keep their order, and the new ones follow.
    origins: list[int | None]  # Each one's position in the earlier version.
    skipped: list[Skipped]
    summary: str


def next_version(held: Sequence[Entry], found: Sequence[Entry], change: Change) -> Version:
    """A reading of boxes has `found` the whole version, in its order. Other readings have only what they were given."""
    is_whole = any(item.box for item in found[:1])
    adds, spellings = (
        change.kind == "add" and not is_whole,
        {composed(item.label): item.label for item in held if item.label},
    )

    def spelled(label: str) -> str:
        return spellings.get(composed(label), label)

    found = [one._replace(label=one.label and spelled(one.label), votes=renamed(one.votes, spelled)) for one in found]
    matches, unmatched = match(held, found, adds)
    gone, skipped = set(named(held, () if is_whole else change.remove)), []
    kept: dict[int, Entry] = {}
    for position, old in enumerate(held):
        new = matches.get(position)
        if new and adds:  # An upload of a few images need not repeat all that is known of them.
            votes = (
                updated(old.label, old.votes, new.votes) if new.votes else old.votes * (new.label in (None, old.label))
            )
            new = new._replace(label=majority(votes) or new.label, votes=votes)
            same = (composed(new.file), new.label or old.label, votes) == (composed(old.file), old.label, old.votes)
            skipped += [Skipped(new.file, HELD_ALREADY)] * same
            verified = new.verified or (old.verified and new.label in (None, old.label))
            new = (
                old
                if same
                else new._replace(label=new.label or old.label, verified=verified, group=new.group or old.group)
            )
        if position not in gone and (new or adds):
            kept[position] = new or old
    items, origins = [*kept.values(), *unmatched], [*kept, *[None] * len(unmatched)]
    if is_whole:  # The boxes of an image stay together.
        positions = {id(item): position for position, item in kept.items()}
        items, origins = list(found), [positions.get(id(item)) for item in found]
    check_clashes(item.name for item in items)
    if items == list(held) and change.kind in ("add", "labels") and not is_whole:
        raise InputError(NOTHING_NEW)
    counts = {
        "added": len(unmatched),
        "removed": len(held) - len(kept),
        "moved": sum(item.file != held[position].file for position, item in kept.items()),
        "with new votes": sum(item.votes != held[position].votes for position, item in kept.items()),
        "with a new label": sum(item.label != held[position].label for position, item in kept.items()),
    }
    summary = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "the same as before"
    return Version(items, origins, skipped, summary)


def check_clashes(names: Iterable[str]) -> None:
    if clashes := [name for name, count in Counter(map(composed, names)).items() if count > 1]:
        raise InputError(
            f"The dataset already has another image at {some(clashes)}. Give the new images new names, or upload the "
            "whole dataset with replace."
        )


def match(held: Sequence[Entry], found: Sequence[Entry], adds: bool) -> tuple[dict[int, Entry], list[Entry]]:
    """The new reading of each held position, and the images that match none.

    Among equal images, the same path goes first, then the same name. Where images are only added, one under another
    name in another split is a copy and no move, so that no test image slips into training unseen.
    """
    matches: dict[int, Entry] = {}
    rest = list(found)
    for likeness in (_path, _name, _split if adds else _anything):
        free: dict[tuple[bytes, str], list[int]] = defaultdict(list)
        for position in reversed(range(len(held))):
            if position not in matches:
                free[held[position].digest, likeness(held[position])].append(position)
        left = []
        for item in rest:
            if positions := free.get((item.digest, likeness(item))):
                matches[positions.pop()] = item
            else:
                left.append(item)
        rest = left
    return matches, rest


def _path(item: Entry) -> str:
    return composed(item.file)


def _name(item: Entry) -> str:
    return composed(item.file.rpartition("/")[2])


def _split(item: Entry) -> str:
    return item.split


def _anything(_: Entry) -> str:
    return ""


def named(held: Sequence[Entry], paths: Sequence[str]) -> Iterator[int]:
    """The positions of the images at or below these paths."""
    wanted = {composed(path).replace("\\", "/").strip("/"): path for path in paths}
    unused = set(wanted)
    for position, item in enumerate(held) if wanted else ():
        parts = composed(item.file).split("/")
        if places := wanted.keys() & {"/".join(parts[:end]) for end in range(1, len(parts) + 1)}:
            unused -= places
            yield position
    if unused:
        raise InputError(
            f"remove: the dataset has no image or folder {some(wanted[path] for path in unused)}. Paths look like "
            f"{held[0].file!r}."
        )
