"""What reading a dataset finds."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from care_core.datasets.images.box import Box
from care_core.datasets.limits import Limits
from care_core.datasets.tag_sets import tags_in
from care_core.datasets.votes import Votes
from care_core.errors import InputError, LimitError, some
from care_core.schemas.reading import Change
from care_core.schemas.resources import SPLITS, ClassCount, Split, Task

UNREAD = "which CARE does not read"
MOST_DOUBTS = 3  # In one message.
NOT_LABELS = "not an image, and not labels"


class Entry(NamedTuple):
    """An item: a usable image, or a box in one.

    The image's bytes lie at `offset` in the pack, or in the user's own folder where that is -1.
    """

    file: str
    split: Split
    label: str | None  # With tags, all of them, as `tag_sets` describes.
    digest: bytes  # Of the file, or the box's.
    offset: int
    size: int
    verified: bool = False
    group: str | None = None
    votes: Votes = ()  # Where it has several labels, or it is known who gave its one. `label` is their majority.
    box: Box | None = None

    @property
    def image_digest(self) -> bytes:
        return self.box.image_digest if self.box else self.digest

    @property
    def name(self) -> str:
        """What options and tables call it."""
        return f"{self.file}#{self.box.id}" if self.box else self.file


class Skipped(NamedTuple):
    file: str
    reason: str


class Unmatched(NamedTuple):
    """A table's row that matches no image, or an image that matches no row."""

    file: str
    reason: str
    table: str | None = None
    row: int | None = None


def _nothing(*_: object) -> bytes:
    raise LookupError("A first version has none before it.")


@dataclass(frozen=True)
class Earlier:
    """What the reading of a later version knows of the one before it. A first version has the defaults."""

    items: Sequence[Entry] = ()
    packed: int = 0  # Offsets go on from here.
    names: Mapping[int, str] = field(default_factory=dict)  # The class of each number in its tables.
    change: Change = field(default_factory=Change)
    task: Task | None = None
    catalogue: Mapping[str, Any] | None = None  # Where it has label files of boxes. See `boxes/catalogue.py`.
    read_pack: Callable[[int, int], bytes] = _nothing
    read_image: Callable[[Entry], bytes] = _nothing

    @property
    def stands_in(self) -> bool:
        """Whether its images take the place of an upload's."""
        return self.change.kind in ("labels", "reread")

    @cached_property
    def classes(self) -> set[str]:
        return {name for label in {item.label for item in self.items} for name in classes_in(label, self.task)}


@dataclass(frozen=True)
class Contents:
    root: str
    images: list[Entry]  # Sorted by file, so that results do not depend on the order of packing.
    skipped: list[Skipped]
    classes: list[ClassCount]
    layout: str
    unmatched: list[Unmatched]
    notes: list[str]
    tables: list[dict[str, Any]]  # The user's own, kept in the pack to be handed back.
    documents: list[dict[str, Any]] = field(default_factory=list)  # Its other label files, for reading it again.
    doubts: list[str] = field(default_factory=list)  # What looks like labels or splits, and was not read.
    task: Task = "images"

    def without_lone_class(self) -> Contents:
        """The one folder in which all the images lie is no class."""
        if self.layout != "folders" or len(self.classes) != 1 or self.classes[0].count < len(self.images):
            return self
        note = f"All the images lie in {self.classes[0].name!r}, so they have no labels, and can only be audited."
        images = [image._replace(label=None) for image in self.images]
        return replace(self, images=images, classes=[], notes=[*self.notes, note])

    def check(self, limits: Limits) -> None:
        """Raises unless the dataset can be cleaned, or has no labels and can be audited."""
        if not self.images and self.task == "boxes":
            example = "".join(f" In {row.table!r}, for {row.file!r}, {row.reason}." for row in self.unmatched[:1])
            raise InputError(f"The dataset's label files give none of its images a box.{example}")
        if not self.images:
            raise InputError(f"The dataset has no readable image: {self._why_empty()}.")
        if self.doubts:
            raise InputError(" ".join(self.doubts[:MOST_DOUBTS]))
        if len(self.classes) > limits.max_classes:
            raise LimitError(f"{len(self.classes)} classes is past CARE_MAX_CLASSES ({limits.max_classes}).")
        if (self.classes or self.tables) and not self.has_contrast:
            raise InputError(self._why_no_contrast())

    @property
    def has_contrast(self) -> bool:
        """Whether the training items differ in their labels, so that there is something to learn."""
        labels = (item.label for item in self.images if item.split == "train" and item.label)
        first = next(labels, None)
        return any(label != first for label in labels)

    def _why_no_contrast(self) -> str:
        trained = [item.name for item in self.classes if item.splits.get("train")]
        if self.task == "tags":
            have = f"all have {some(trained)}" if trained else "have none"
            return f"Cleaning tags needs one that some training images have and others lack, and they {have}."
        if len(self.classes) > 1:
            fix = "The other classes are only in validation or test: move some of their images to train."
        elif self.task == "boxes" and self.layout != "table":
            fix = "CARE cleans the classes of boxes, and does not look for boxes that are missing or misplaced."
        elif self.layout == "folders":
            fix = "Put each class in a folder of its own (CLASS/IMAGE, or train/CLASS/IMAGE), or give a label table."
        else:
            fix = "If the labels are in another column, give it as label_column."
        unread = [skip for skip in self.skipped if skip.reason.startswith(f"{NOT_LABELS}:")]
        causes = "".join(f" {file!r} is {reason}." for file, reason in unread[:3])
        return (
            f"Cleaning needs at least two classes with training {self.task}, and the dataset has "
            f"{f'only {some(trained)}' if trained else 'none'}.{causes} {fix}"
        )

    def _why_empty(self) -> str:
        reasons = Counter(skip.reason for skip in self.skipped)
        if not reasons:
            return "it is empty"
        reason = max(reasons, key=lambda reason: (UNREAD in reason, reasons[reason]))
        example = next(skip.file for skip in self.skipped if skip.reason == reason)
        return f"{len(self.skipped)} files were skipped, such as {example!r}: {reason}"


def classes_in(label: str | None, task: Task | None) -> list[str]:
    return tags_in(label) if task == "tags" else [label] if label else []


def count_classes(images: Sequence[Entry], first: Sequence[str] = (), task: Task = "images") -> list[ClassCount]:
    """In the order of `first`, and then by name."""
    counts = Counter[tuple[str, Split]]()
    for (label, split), count in Counter((image.label, image.split) for image in images).items():
        counts.update({(name, split): count for name in classes_in(label, task)})
    outvoted = {vote.label for image in images for vote in image.votes}
    classes = []
    for name in [*first, *sorted(({label for label, _ in counts} | outvoted) - set(first))]:
        splits = {split: counts[name, split] for split in SPLITS if counts[name, split]}
        classes.append(ClassCount(name=name, count=sum(splits.values()), splits=splits))
    return classes


def composed(text: str) -> str:
    """Composed and decomposed accents spell one name."""
    return unicodedata.normalize("NFC", text)


def storable(text: str) -> str:
    """The text with NUL and lone surrogates spelled out, since PostgreSQL holds neither."""
    if not text.isascii():
        text = text.encode(errors="backslashreplace").decode()
    return text.replace("\0", r"\0")
