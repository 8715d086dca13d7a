"""Gives every image its split, its label and its marks: from the tables' rows, or from its folders."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import groupby

from care_core.datasets.contents import Entry, Skipped, Unmatched, classes_in, composed, storable
from care_core.datasets.images.decoding import without_suffix
from care_core.datasets.layout import class_names, file_names
from care_core.datasets.layout.discovery import OF_EXPORT
from care_core.datasets.layout.label_columns import IF_TAGS, IF_VOTES
from care_core.datasets.layout.listing import NO_IMAGE, Line, Listing, asks_for_tags
from care_core.datasets.scanning import class_folders
from care_core.datasets.scanning.class_folders import ClassFolders
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import DamagedError, folder_of
from care_core.datasets.scanning.splits import SPLIT_NAMES, split_of
from care_core.datasets.tag_sets import label_of, united
from care_core.datasets.votes import Vote, Votes, majority, updated, worth_keeping
from care_core.errors import InputError, some
from care_core.schemas.resources import SPLITS, Split, Task

NO_ROW = "no row names this image"


def _keep_nearest(listings: list[Listing]) -> list[Listing]:
    """A row that only resembles an image's name loses it to a row that has the name."""
    nearest: dict[str, int] = {}
    for line in (line for listing in listings for line in listing.lines):
        nearest[line.path] = min(line.distance, nearest.get(line.path, line.distance))
    for listing in listings:
        for line in listing.lines:
            if line.distance > nearest[line.path]:
                listing.miss(line.row, line.name, NO_IMAGE)
        listing.lines = [line for line in listing.lines if line.distance == nearest[line.path]]
    return listings


class Assignment:
    """Paths here are whole. `root` is what they share, and is taken off afterwards."""

    def __init__(self, context: Context, listings: list[Listing]) -> None:
        self.context, self.listings = context, listings
        self.skipped: list[Skipped] = []
        self.unlisted: list[Unmatched] = []
        self.in_two_splits: set[str] = set()
        self.labelled = [listing for listing in listings if listing.columns.labelled]
        self.task: Task = next((one.task for one in self.labelled), "tags" if asks_for_tags(context) else "images")
        self._further: dict[str, list[Vote]] = defaultdict(list)  # The votes of an image's later rows.
        self.lines = self._claim()
        self.paths = self._usable()
        self.folders = self._class_folders()
        self.root = "" if context.scan.earlier.stands_in else self._root()

    def _claim(self) -> dict[str, Line]:
        """One line for each image that has any, merged from all the rows that name it."""
        merged: dict[str, Line] = {}
        scan = self.context.scan
        for _, listings in groupby(self.listings, lambda listing: listing.document.uploaded):
            for listing in _keep_nearest(list(listings)):
                for line in listing.lines:
                    if line.path in scan.images:
                        line = line._replace(split=listing.split) if listing.split and not line.split else line
                        merged[line.path] = (
                            self._merge(merged[line.path], line, listing) if line.path in merged else line
                        )
                    elif line.path not in scan.damaged:
                        listing.miss(line.row, line.name, "its image was skipped")
        while self._further:
            path, further = self._further.popitem()
            votes = self._counted(merged[path], [*merged[path].votes, *further])
            merged[path] = merged[path]._replace(label=majority(votes), votes=votes)
        return merged

    def _counted(self, line: Line, votes: list[Vote]) -> Votes:
        """A row that repeats an annotator's vote counts once."""
        named = dict.fromkeys(vote for vote in votes if vote.annotator)
        twice = [name for name, count in Counter(vote.annotator for vote in named).items() if count > 1]
        if twice and not self.context.options.several_labels:
            raise InputError(
                f"{twice[0]!r} gave {line.name!r} several labels: "
                f"{some(vote.label for vote in named if vote.annotator == twice[0])}. Keep one, or give "
                f"several_labels=votes to count them all. {IF_TAGS}"
            )
        return tuple(vote for vote in votes if not vote.annotator or named.pop(vote, True) is None)

    def _merge(self, first: Line, second: Line, listing: Listing) -> Line:
        are_votes = bool(first.votes and second.votes) and first.verified == second.verified
        if are_votes:
            self._further[first.path] += second.votes
        elif second.verified and second.label and not first.verified:
            self._further.pop(first.path, None)
        elif first.label and second.label and first.label != second.label and first.verified == second.verified:
            other = next(
                one
                for one in self.listings
                if any((line.row, line.path, line.label) == (first.row, first.path, first.label) for line in one.lines)
            )
            fix = (
                f"Keep one row for each image. {IF_TAGS}"
                if other is listing
                else "Give the table that you mean as the label table (--labels), or its layout as format."
            )
            raise InputError(
                f"{second.name!r} has several labels: {first.label!r} in {other.document.path!r}, row {first.row}, "
                f"and {second.label!r} in {listing.document.path!r}, row {second.row}. {fix}"
                + f" {IF_VOTES}"
                * listing.may_have_votes
            )
        best, rest = sorted([first, second], key=lambda line: (line.label is None, not line.verified))
        splits = [split for split in (first.split, second.split) if split]
        if len(set(splits)) > 1:
            self.in_two_splits.add(first.path)
            self.context.notes.append("Some images are listed in two splits, and are kept in the held-out one.")
        split = max(splits, key=SPLITS.index, default=None)
        verified = best.verified or (rest.verified and rest.label in (None, best.label))
        return best._replace(split=split, verified=verified, group=best.group or rest.group)

    def _usable(self) -> list[str]:
        """The images that the dataset consists of. A backup beside class folders is no part of it."""
        context, containers = self.context, self.context.scan.containers
        loose = list(context.loose_images())
        masks = {path for path in loose if path in context.masks and path not in self.lines}
        if masks:
            self.skipped += [Skipped(path, "a mask of another image") for path in masks]
            context.notes.append(f"{len(masks):,} images are left out as masks, such as {min(masks)!r}.")
            loose = [path for path in loose if path not in masks]
        used = {name for name, paths in containers.items() if any(path in self.lines for path in paths)}
        if used and not any(path in self.lines for path in loose):
            if context.has_class_folders and not context.options.format:
                raise InputError(
                    f"The dataset has class folders, and also images inside {some(used)}. Say which to read, with "
                    f"format=folders or format={self.listings[0].layout}."
                )
            self.skipped += [Skipped(path, "beside the files that hold the dataset's images") for path in loose]
            loose = []
        if not loose:
            explained = {skip.file for skip in context.scan.skipped} | context.scan.documents.keys()
            used = {
                name
                for name in containers
                if containers[name] or any(path.startswith(f"{name}/") for path in explained)
            }
        context.scan.leave_out(containers.keys() - used)
        return sorted([*loose, *(path for name in used for path in containers[name])])

    def _classes(self) -> set[str]:
        """Those in the tables."""
        return {name for label in {line.label for line in self.lines.values()} for name in classes_in(label, self.task)}

    def _class_folders(self) -> ClassFolders | None:
        """The folders, if they are the classes: there are no other labels, or those are the folders' names."""
        if self.context.scan.earlier.change.kind == "labels":
            return None
        if self.labelled:
            labels = self._classes()
            shared = labels & {self.context.folder_label(path) for path in self.paths}
            return self.context.folders if self.context.has_class_folders and 2 * len(shared) >= len(labels) else None
        if folders := self._from_manifest():
            return folders
        context, listed = self.context, list[str]()
        for file in class_names.names_files(context.scan.documents.values())[:1]:
            with suppress(DamagedError):
                listed = list(class_names.read_names(file, context).values())
        folders = class_folders.recognise(self.paths, context.scan.earlier.classes, context.options.class_depth, listed)
        if {label for _, label in folders.places.values()} & {name.strip("/") for name in listed}:
            context.reasons[file.path] = "read as the names of the classes"
        context.notes += folders.notes
        return folders

    def _from_manifest(self) -> ClassFolders | None:
        for path, document in self.context.scan.documents.items():
            if self.context.reasons.get(path) == OF_EXPORT and all(
                image.startswith(folder_of(path)) for image in self.paths
            ):
                try:
                    manifest = json.loads(document.read())
                    names = {folder: storable(name) for folder, name in manifest["classes"].items()}
                    has_splits = bool(manifest["splits"])
                except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
                    raise InputError(f"{path!r} is damaged ({error!r}). Remove it to use the folders' names.") from None
                self.context.reasons[path] = "read as the names of the classes"
                return class_folders.as_exported(self.paths, folder_of(path), has_splits, names)
        return None

    def _root(self) -> str:
        """The folders that wrap everything: the images, their tables, and the paths as the tables give them."""
        if not self.labelled and self.folders:
            return self.folders.root
        containers = self.context.scan.containers
        inside = [
            one.document.path
            for one in self.listings
            if self.context.scan.documents.get(one.document.path) is one.document
        ]
        shared = [*self.paths[:1], *self.paths[-1:], *(path for path in inside if path not in containers)]
        shared += [self.folders.root] if self.folders else []
        for line in (one.lines[0] for one in self.listings if one.document.uploaded and one.lines):
            name = without_suffix(line.name.strip().replace("\\", "/")).removeprefix("./")
            if f"/{without_suffix(line.path)}".endswith(f"/{name}"):
                shared.append(without_suffix(line.path).removesuffix(name))
        root = folder_of(os.path.commonprefix(shared))  # noqa: RUF071
        return folder_of(root[:-1]) if root[:-1].rpartition("/")[2].lower() in SPLIT_NAMES else root

    def entries(self) -> Iterable[Entry]:
        if self.task == "images" or self.labelled or not self._folder_classes(set()):
            return self._entries()
        # Folders give an image several tags by each holding a copy of it.
        firsts: dict[tuple[bytes, Split], Entry] = {}
        for entry in self._entries():
            if (first := firsts.setdefault(key := (entry.digest, entry.split), entry)) is not entry:
                firsts[key] = first._replace(label=united(first.label, entry.label))
                self.skipped.append(Skipped(self.root + entry.file, f"a copy of {first.file!r}, which gets its tag"))
        return firsts.values()

    def _entries(self) -> Iterator[Entry]:
        context, labels = self.context, self._classes()
        # Lists such as ImageNet-LT's pick a dataset out of a larger collection.
        splits = {one.document.split for one in self.labelled if one.layout == "lists"}
        only_listed = "train" in splits or (None in splits and not self.folders)
        with_label = {line.path for listing in self.labelled for line in listing.lines}
        from_folder = self._folder_classes(labels)
        from_name, revised = self._name_reader(from_folder), 0

        @cache
        def split_in(folder: str) -> Split:
            parts = folder.removeprefix(self.root).split("/")[:-1]
            # A class folder called `test tube` is no split, nor is `test` if that is a label.
            if parts and parts[-1] == context.folder_label(folder) and context.has_class_folders:
                parts = parts[:-1] if parts[-1] in labels or parts[-1].lower() not in SPLIT_NAMES else parts
            return next(filter(None, map(split_of, parts)), "train")

        for path in self.paths:
            line, place = self.lines.get(path), self.folders and self.folders.place(path)
            if self.labelled and not line:
                self.unlisted.append(Unmatched(path, NO_ROW))
                if only_listed:
                    self.skipped.append(Skipped(path, "in none of the lists"))
                    continue
            if self.folders and not place and path not in with_label:
                self.skipped.append(Skipped(path, "outside the dataset's split and class folders"))
                continue
            label = from_folder.get(place[1]) if place and place[1] else None
            name = from_name(path) if from_name else label
            label = label_of(name, self.task)
            if line and path in with_label:
                revised += bool(name and name not in classes_in(line.label, self.task))
                label = line.label
            split = (line and line.split) or (place[0] if place else split_in(folder_of(path)))
            label = None if context.options.unlabelled else label
            marks = (line.verified and label is not None, line.group) if line else (False, None)
            votes = worth_keeping(line.votes) if line and label else ()
            yield Entry(path.removeprefix(self.root), split, label, *context.scan.images[path], *marks, votes)
        if revised:
            context.notes.append(
                f"The table and the folders disagree on {revised:,} of the labels. The table is used; format=folders "
                "ignores one inside the dataset."
            )

    def updated(self) -> Iterator[Entry]:
        """The earlier version's items, changed only in what a table says of them."""
        with_label = {line.path for listing in self.labelled for line in listing.lines}
        # In a table of votes, a row without one says nothing.
        unanswered = {line.path for one in self.labelled if any(line.votes for line in one.lines) for line in one.lines}
        marks_verified = any(listing.columns.verified is not None for listing in self.listings)
        marks_groups = any(listing.columns.group is not None for listing in self.listings)
        for item in sorted(self.context.scan.earlier.items):
            if line := self.lines.get(item.file):
                label, votes = (line.label, ()) if item.file in with_label else (item.label, item.votes)
                if line.votes:
                    votes = updated(item.label, item.votes, line.votes)
                    label = majority(votes) or label
                elif item.file in unanswered:
                    label, votes = item.label, item.votes
                verified = line.verified if marks_verified else item.verified and label == item.label
                group = line.group if marks_groups else item.group
                item = item._replace(
                    split=line.split or item.split,
                    label=label,
                    verified=verified and bool(label),
                    group=group,
                    votes=votes,
                )
            yield item

    def _folder_classes(self, labels: set[str]) -> dict[str, str | None]:
        """The class of each folder's name."""
        if not self.folders:
            return {}
        places = filter(None, map(self.folders.place, self.paths))
        counts = Counter(label for _, label in places if label)
        if self.context.options.class_names and counts and all(map(class_names.WHOLE_NUMBER.fullmatch, counts)):
            return class_names.named(counts, class_names.distinct(self.context.options.class_names), "class_names")
        spellings = {composed(label): label for label in labels}
        return {label: spellings.setdefault(composed(label), label) for label in counts}

    def _name_reader(self, from_folder: Collection[str]) -> Callable[[str], str | None] | None:
        """A folder of training images has labels somewhere. Where nothing else holds them, the files' names may."""
        context, options, earlier = self.context, self.context.options, self.context.scan.earlier
        if options.name_pattern:
            read = file_names.reader(options.name_pattern)
            if self.paths and not any(map(read, self.paths)) and "name_pattern" not in earlier.change.inherited:
                raise InputError(f"name_pattern: it fits no file's name, such as {self.paths[0].rpartition('/')[2]!r}.")
            return read
        if self.labelled or from_folder or options.format or not (self.folders and self.folders.has_splits):
            return None
        places = self.folders.places
        training = (path for path in self.paths if places.get(folder_of(path), ("test",))[0] == "train")
        if not (words := set(file_names.likely_labels(training))):
            return None
        context.notes.append(f"The labels are read from the names of the files: {some(words)}. See name_pattern.")
        return lambda path: word if (word := file_names.word_in(path)) in words else None
