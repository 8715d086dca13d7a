"""Which of an image's folders is its split, and which its class."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from care_core.datasets.scanning.documents import folder_of
from care_core.datasets.scanning.splits import SPLIT_NAMES, only_split, other_words, split_of, words
from care_core.errors import InputError, some
from care_core.schemas.resources import SPLITS, Split

UNLABELLED_FOLDERS = ("_unlabeled", "_unlabelled", "no_label")
MANIFEST = "care-classes.json"  # In an export whose folders could not say everything.
# Names that say only that a folder holds images, and those of the lots in which images are collected.
IMAGE_FOLDER = re.compile(r"(jpeg|rgb|raw)?[ _-]?(images?|imgs?|photos?|pictures?|data)|jpe?g|png|rgb", re.IGNORECASE)
_LOT = re.compile(
    r"(.*[ _-])?(batch|part|shard|chunk|fold(er)?|day|week|session|run|set|upload|images?)[ _-]?\d+", re.I
)
_ARCHIVE = re.compile(r"\.(zip|tar|tgz|tar\.\w+|parquet|npz)\Z", re.IGNORECASE)

Parts = tuple[str, ...]
Tree = dict[str, Parts]  # For each folder that holds images, those of its parts that are still to be explained.


@dataclass
class ClassFolders:
    root: str  # The wrapping folders with a final slash, or nothing.
    places: dict[str, tuple[Split, str | None]] = field(default_factory=dict)  # The split and label, by folder.
    has_splits: bool = False
    notes: list[str] = field(default_factory=list)
    doubt: str | None = None  # Why another reading fits as well.

    def place(self, path: str) -> tuple[Split, str | None] | None:
        """An image's split and label, or None where it lies outside the layout."""
        return self.places.get(folder_of(path))


def as_exported(paths: Iterable[str], root: str, has_splits: bool, names: Mapping[str, str]) -> ClassFolders:
    """By a `MANIFEST`, whose `names` are the classes of the folders that are not named after theirs."""
    found, known = ClassFolders(root, has_splits=has_splits), {str(split): split for split in SPLITS}
    for folder in set(map(folder_of, paths)):
        parts = folder.removeprefix(root).split("/")
        if split := known.get(parts.pop(0)) if has_splits else "train":
            is_labelled = parts[0] and parts[0] not in UNLABELLED_FOLDERS
            found.places[folder] = split, names.get(parts[0], parts[0]) if is_labelled else None
    return found


def recognise(
    paths: Iterable[str], known: Collection[str] = (), depth: int | None = None, listed: Collection[str] = ()
) -> ClassFolders:
    """`known` are an earlier version's classes, and `listed` those in a file. `depth` is the option `class_depth`."""
    sizes = Counter(map(folder_of, paths))
    root, tree = _unwrapped({folder: tuple(folder.split("/")[:-1]) for folder in sizes}, known)
    found, tree = ClassFolders(root), _without_archives(tree, known, as_classes=depth is not None)
    splits, tree = _take_splits(_undoubled(tree), sizes, found)
    tree = _without_wrappers(tree, splits, known)
    tree = {folder: () if parts and parts[0] in UNLABELLED_FOLDERS else parts for folder, parts in tree.items()}
    labels = None if depth is not None else _by_paths(tree, sizes, [*known, *listed])
    if labels is None:
        depth = _class_depth(tree, sizes, known, found) if depth is None else depth
        labels = {folder: "/".join(parts[depth - 1 : depth] if depth else parts) for folder, parts in tree.items()}
    found.places = {folder: (splits.get(folder, "train"), labels[folder] or None) for folder in tree}
    return found


def _children(tree: Iterable[Parts]) -> dict[str, set[str]]:
    children: dict[str, set[str]] = defaultdict(set)
    for parts in filter(None, tree):
        children[parts[0]].update(parts[1:2])
    return dict(children)


def _unwrapped(tree: Tree, known: Collection[str]) -> tuple[str, Tree]:
    """A known class is no wrapping folder, unless it holds others."""
    root = ""
    while len(children := _children(tree.values())) == 1 and any(children.values()):
        ((top, inner),) = children.items()
        if top.lower() in SPLIT_NAMES and not all(map(split_of, inner)):
            break
        if top in known and not any(name in known or name.lower() in SPLIT_NAMES for name in inner):
            break
        root, tree = f"{root}{top}/", {folder: parts[1:] for folder, parts in tree.items() if parts}
    return root, tree


def _without_archives(tree: Tree, known: Collection[str], as_classes: bool) -> Tree:
    """An archive's name may be a split. Otherwise it is only where the dataset was cut."""
    if not any(_ARCHIVE.search(part) for parts in tree.values() for part in parts):
        return tree

    def opened(parts: Parts) -> Parts:
        stems = [_ARCHIVE.sub("", part) for part in parts]
        named = [stem == part or split_of(stem) for stem, part in zip(stems, parts, strict=True)]
        return tuple(stem for stem, kept in zip(stems, named, strict=True) if kept or (as_classes and len(parts) == 1))

    return _unwrapped({folder: opened(parts) for folder, parts in tree.items()}, known)[1]


def _undoubled(tree: Tree) -> Tree:
    """Unpacking often doubles a folder: train/train/cat. But train/train beside train/cat holds pictures of trains."""
    children = _children(tree.values())

    def is_doubled(parts: Parts) -> bool:
        return len(parts) > 1 and parts[0] == parts[1] and (len(parts) > 2 or len(children[parts[0]]) == 1)

    return {folder: parts[is_doubled(parts) :] for folder, parts in tree.items()}


def _take_splits(tree: Tree, sizes: Counter[str], found: ClassFolders) -> tuple[dict[str, Split], Tree]:
    if tops := _top_splits(_children(tree.values())):
        found.has_splits = True
        if outside := {parts[0] for parts in tree.values() if parts and parts[0] not in tops}:
            found.notes.append(f"The images in {some(outside)} are left out, since they lie in no split's folder.")
        inside = {folder: parts for folder, parts in tree.items() if parts and parts[0] in tops}
        rests = {top: _without_split(top) for top in tops}
        # In cat_train and dog_test, the rest of the name is the class.
        are_classes = len(set(rests.values())) > 1 and all(count > 1 for count in Counter(rests.values()).values())
        own = {one: parts[1:] or (rests[parts[0]],) * are_classes for one, parts in inside.items()}
        return {one: tops[parts[0]] for one, parts in inside.items()}, own
    inner = {
        folder: (at, split)
        for folder, parts in tree.items()
        for at, part in reversed(list(enumerate(parts)))
        if at and (split := split_of(part)) and set(other_words(part)) <= {"set", "images", "data", "split"}
    }
    if 2 * sum(map(sizes.__getitem__, inner)) <= sizes.total() and len({split for _, split in inner.values()}) < 2:
        return {}, tree
    found.has_splits = True
    found.notes.append(f"The splits are read from inner folders, such as {min(inner).removeprefix(found.root)!r}.")
    others = {folder: tree[folder][:at] + tree[folder][at + 1 :] for folder, (at, _) in inner.items()}
    return {folder: split for folder, (_, split) in inner.items()}, tree | others


def _without_split(name: str) -> str:
    return re.sub(rf"[ _.-]?(?<![a-z])({'|'.join(SPLIT_NAMES)})(?![a-z])", "", name, flags=re.I).strip(" _.-")


def _top_splits(children: Mapping[str, set[str]]) -> dict[str, Split]:
    splits = {top: split for top in children if (split := split_of(top))}
    with_classes = [top for top in splits if len(children[top]) > 1]
    # Splits differ in nothing but the word: train_images and test_images, but not train station and test tube.
    kinds: dict[Parts, set[Split]] = defaultdict(set)
    for top, split in splits.items():
        kinds[other_words(top)].add(split)
    are_alike = any("train" in alike and len(alike) > 1 for alike in kinds.values())
    if len(splits) == len(children) and (any(children.values()) or kinds.keys() <= {()}):
        return splits
    if are_alike or (with_classes and len(set(splits.values())) > 1 and "train" in splits.values()):
        return splits
    if unclear := [top for top in with_classes if top.lower() in SPLIT_NAMES]:
        raise InputError(
            f"{some(unclear)} could be a split or a class, because {some(children.keys() - splits.keys())} beside it "
            "is not a split. Name every split train, validation or test, or move the other folders out."
        )
    return {}  # A folder of pictures of trains is a class.


def _without_wrappers(tree: Tree, splits: Mapping[str, Split], known: Collection[str]) -> Tree:
    """A split may hold just one folder that is no class, as in train/images/cat and test/unknown."""
    by_split: dict[Split, Tree] = defaultdict(dict)
    for folder, split in splits.items():
        by_split[split][folder] = tree[folder]
    tops = (_children(own.values()) for own in by_split.values())
    classes = set(known).union(*(children for children in tops if len(children) > 1))
    for own in by_split.values():
        while len(children := _children(own.values())) == 1:
            ((top, inner),) = children.items()
            says_nothing = IMAGE_FOLDER.fullmatch(top) or only_split(top) or top.lower() in ("unknown", "unlabeled")
            if top in classes or not (says_nothing or len(inner) > 1):
                break
            own = {folder: parts[1:] for folder, parts in own.items()}
        tree = tree | own
    return tree


def _by_paths(tree: Tree, sizes: Counter[str], classes: Iterable[str]) -> dict[str, str] | None:
    """The labels, where classes are paths such as `b/bakery/shop` and account for most of the images."""
    names = {name.strip("/") for name in classes}
    if not any("/" in name for name in names):
        return None

    def longest(folder: str) -> str:
        parts = folder.split("/")[:-1]
        runs = ("/".join(parts[start:stop]) for stop in range(len(parts) + 1) for start in range(stop))
        return max(names.intersection(runs), key=lambda run: (len(run), run), default="")

    labels = {folder: longest(folder) for folder in tree}
    is_most = 2 * sum(sizes[folder] for folder in tree if labels[folder]) > sizes.total()
    return {folder: label or "/".join(tree[folder]) for folder, label in labels.items()} if is_most else None


def _class_depth(tree: Tree, sizes: Counter[str], known: Collection[str], found: ClassFolders) -> int:
    """The first folders are the classes, unless they seem only to group those."""
    children = _children(tree.values())
    if len(children) < 2 or children.keys() <= set(known):
        return 1
    inner = {name for names in children.values() for name in names}
    groups = {top for top, names in children.items() if len(names) > 1}
    grouped = sum(sizes[folder] for folder, parts in tree.items() if len(parts) > 1 and parts[0] in groups)
    are_lots, are_groups = all(map(_LOT.fullmatch, children)), 3 * grouped >= sizes.total()
    if are_groups and all(len(top) == 1 and name.startswith(top) for top in children for name in children[top]):
        found.notes.append("The first folders only sort those below them by letter, so a class is a whole path.")
        return 0
    if are_groups and (inner <= set(known) or (are_lots and not _are_numbered(inner))):
        found.notes.append(f"{some(children)} only group the class folders. If they are classes, give class_depth=1.")
        return 2
    if are_groups and not are_lots and (_are_numbered(inner) or any(map(IMAGE_FOLDER.fullmatch, inner))):
        found.notes.append(f"The folders below the classes, such as {min(inner)!r}, are not classes. See class_depth.")
    elif are_groups:
        found.doubt = (
            f"The classes could be the folders {some(children)}, or those below them, such as {some(inner, 3)}. Give "
            "class_depth: 1 for the first, 2 for the second, or 0 for whole paths."
        )
    elif are_lots or sum(bool(split_of(top) or IMAGE_FOLDER.fullmatch(top)) for top in children) > len(children) / 2:
        found.doubt = (
            f"The folders {some(children)} do not look like classes. If they are, give class_depth=1. Otherwise give "
            "a label table, or unlabelled=true to have the images audited alone."
        )
    return 1


def _are_numbered(names: Collection[str]) -> bool:
    """As `video1` and `video2` are."""
    kinds = {tuple(words(name)) for name in names}
    return len(kinds) == 1 and kinds != {()} and all(re.search(r"\d", name) for name in names)
