"""What a reader may ask about the dataset around a file."""

from collections.abc import Iterator
from functools import cached_property

from care_core.datasets.scanning import class_folders
from care_core.datasets.scanning.class_folders import ClassFolders, split_of
from care_core.datasets.scanning.documents import Document, decoded, folder_of
from care_core.datasets.scanning.matching import Hints, Matcher
from care_core.datasets.scanning.scan import Scan
from care_core.errors import InputError


class Context:
    def __init__(self, scan: Scan) -> None:
        self.scan, self.options, self.limits = scan, scan.options, scan.limits
        self.notes: list[str] = []
        self.reasons: dict[str, str] = {}  # Why each document is in the skipped list.
        self.legacy: dict[str, str] = {}  # The codec of each file that is not Unicode.
        # Skipped images are among the paths, so that their rows do not go to another image of the same name.
        self.paths = scan.images.keys() | {skip.file for skip in scan.skipped if "/." not in f"/{skip.file}"}
        self.matcher = Matcher(self.paths)

    def hints(self, document: Document) -> Hints:
        return Hints("" if document.uploaded else folder_of(document.path))

    def names_image(self, cell: str, document: Document) -> bool:
        return bool(cell and self.matcher.find(cell, self.hints(document)))

    def text(self, document: Document) -> tuple[str, str]:
        """The file's text and its codec."""
        text, codec = decoded(document.read(), self.options.encoding)
        if not codec.startswith("utf") and not text.isascii():
            self.legacy[document.path] = codec
        return text, codec

    def loose_images(self) -> Iterator[str]:
        """Those that are in no shard or Parquet file."""
        inside = {path for paths in self.scan.containers.values() for path in paths}
        return (path for path in self.scan.images if path not in inside)

    @cached_property
    def folders(self) -> ClassFolders:
        """The loose images read as class folders, as far as that is possible."""
        try:
            return class_folders.recognise(self.loose_images(), self.scan.earlier.classes)
        except InputError:
            return ClassFolders("/", {})  # No path is inside it.

    @cached_property
    def folder_classes(self) -> set[str]:
        labels = map(self.folder_label, set(map(folder_of, self.loose_images())))
        return {label for label in labels if label and not split_of(label)}

    @property
    def has_class_folders(self) -> bool:
        return len(self.folder_classes) > 1

    def folder_label(self, path: str) -> str | None:
        place = self.folders.place(path)
        return place[1] if place else None
