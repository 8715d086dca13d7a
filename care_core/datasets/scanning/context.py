"""What a reader may ask about the dataset around a file."""

from collections.abc import Iterator
from functools import cached_property

from care_core.datasets.scanning import class_folders
from care_core.datasets.scanning.class_folders import ClassFolders
from care_core.datasets.scanning.documents import Document, decoded, folder_of, looks_garbled
from care_core.datasets.scanning.masks import masks_among
from care_core.datasets.scanning.matching import Hints, Matcher
from care_core.datasets.scanning.scan import Scan
from care_core.datasets.scanning.splits import split_of
from care_core.errors import InputError


class Context:
    def __init__(self, scan: Scan) -> None:
        self.scan, self.options, self.limits = scan, scan.options, scan.limits
        self.notes: list[str] = []
        self.doubts: list[str] = []  # Each refuses the dataset.
        self.rivals: list[str] = []  # Each refuses it if its folders are taken for its classes.
        self.reasons: dict[str, str] = {}  # Why each document is in the skipped list.
        self.legacy: dict[str, str] = {}  # The codec of each file that is not Unicode.
        self.garbled: set[str] = set()  # Those of them that are likely in another.
        # Skipped images are among the paths, so that their rows do not go to another image of the same name.
        self.paths = scan.images.keys() | {skip.file for skip in scan.skipped if "/." not in f"/{skip.file}"}
        self.masks = masks_among(scan.images)
        self.matcher = Matcher(self.paths, self.masks)

    def hints(self, document: Document) -> Hints:
        return Hints("" if document.uploaded else folder_of(document.path))

    def names_image(self, cell: str, document: Document) -> bool:
        return bool(cell and self.matcher.find(cell, self.hints(document)))

    def text(self, document: Document) -> tuple[str, str]:
        """The file's text and its codec."""
        text, codec = decoded(document.read(), self.options.encoding)
        if not codec.startswith("utf") and not text.isascii():
            self.legacy[document.path] = codec
            if not self.options.encoding and looks_garbled(text):
                self.garbled.add(document.path)
        return text, codec

    def check_encoding(self, path: str) -> None:
        if path in self.garbled:
            raise InputError(
                f"{path!r} is not Unicode, and does not look like Western European text. Save it as UTF-8, or give its "
                "encoding, such as gbk, shift_jis, cp1251 or cp1252."
            )

    def loose_images(self) -> Iterator[str]:
        """Those that are in no shard or Parquet file."""
        inside = {path for paths in self.scan.containers.values() for path in paths}
        return (path for path in self.scan.images if path not in inside)

    @cached_property
    def folders(self) -> ClassFolders:
        """The loose images read as class folders, as far as that is possible."""
        photos = (path for path in self.loose_images() if path not in self.masks)
        try:
            return class_folders.recognise(photos, self.scan.earlier.classes, self.options.class_depth)
        except InputError:
            return ClassFolders("/")  # No path is inside it.

    @cached_property
    def folder_classes(self) -> set[str]:
        labels = () if self.folders.doubt else (label for _, label in self.folders.places.values())
        return {label for label in labels if label and not split_of(label)}

    @property
    def has_class_folders(self) -> bool:
        return len(self.folder_classes) > 1

    def folder_label(self, path: str) -> str | None:
        place = self.folders.place(path)
        return place[1] if place else None
