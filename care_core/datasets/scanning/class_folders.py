"""The layout `[split/]class/image`, inside any number of wrapping folders."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from care_core.errors import InputError, some
from care_core.schemas.resources import Split

SPLIT_NAMES: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}
UNLABELLED_FOLDERS = ("_unlabeled", "_unlabelled", "no_label")
MANIFEST = "care-classes.json"  # In an export whose folders could not say everything.

Folder = tuple[str, ...]


@dataclass(frozen=True)
class ClassFolders:
    root: str  # The wrapping folders with a final slash, or nothing.
    splits: dict[str, Split]  # By top-level folder. Empty where the dataset has no splits.
    names: dict[str, str] = field(default_factory=dict)  # The class of each folder that is not named after it.

    def place(self, path: str) -> tuple[Split, str | None] | None:
        """An image's split and label, or None where it lies outside the layout."""
        if not path.startswith(self.root):
            return None
        folders = path.removeprefix(self.root).split("/")[:-1]
        split: Split = "train"
        if self.splits:
            if not folders or folders[0] not in self.splits:
                return None
            top = folders.pop(0)
            split = self.splits[top]
            if len(folders) > 1 and folders[0] == top:  # Unpacking often doubles a folder: train/train/cat.
                folders.pop(0)
        is_labelled = folders and folders[0] not in UNLABELLED_FOLDERS
        return split, self.names.get(folders[0], folders[0]) if is_labelled else None


def recognise(paths: Iterable[str], classes: Collection[str] = ()) -> ClassFolders:
    """`classes` are known from an earlier version. One of those is no wrapping folder, unless it holds others."""
    folders = {tuple(path.split("/")[:-1]) for path in paths} - {()}
    root = ""
    while len(tops := {folder[0] for folder in folders}) == 1 and any(len(folder) > 1 for folder in folders):
        top = tops.pop()
        inner = {folder[1:] for folder in folders} - {()}
        if top.lower() in SPLIT_NAMES and not all(split_of(folder[0]) for folder in inner):
            break
        if top in classes and not any(folder[0] in classes or folder[0].lower() in SPLIT_NAMES for folder in inner):
            break
        root, folders = f"{root}{top}/", inner
    return ClassFolders(root, _splits(folders))


def _words(name: str) -> list[str]:
    return re.split(r"[\W\d_]+", name.lower())


def split_of(name: str) -> Split | None:
    """The one split that a folder's or a file's name mentions."""
    named = {SPLIT_NAMES[word] for word in _words(name) if word in SPLIT_NAMES}
    return named.pop() if len(named) == 1 else None


def _splits(folders: Collection[Folder]) -> dict[str, Split]:
    children: dict[str, set[str]] = defaultdict(set)
    for folder in folders:
        children[folder[0]].update(folder[1:2])
    splits = {top: split for top in children if (split := split_of(top))}
    with_classes = [top for top in splits if len(children[top]) > 1]
    # Splits differ in nothing but the word: train_images and test_images, but not train station and test tube.
    rests = {tuple(word for word in _words(top) if word not in SPLIT_NAMES) for top in splits}
    are_alike = rests <= {()} or (len(rests) == 1 and len(set(splits.values())) > 1)
    if len(splits) == len(children) and (any(children.values()) or are_alike):
        return splits
    if with_classes and len(set(splits.values())) > 1 and "train" in splits.values():
        return splits
    if unclear := [top for top in with_classes if top.lower() in SPLIT_NAMES]:
        raise InputError(
            f"{some(unclear)} could be a split or a class, because {some(children.keys() - splits.keys())} beside it "
            "is not a split. Name every split train, validation or test, or move the other folders out."
        )
    return {}  # A folder of pictures of trains is a class.
