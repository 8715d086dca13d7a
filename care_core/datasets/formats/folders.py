"""Corrected class folders, as torchvision reads them."""

from collections.abc import Iterator, Sequence
from itertools import product

from care_core.datasets.archives.zip_stream import MEDIA_TYPE, zip_stream
from care_core.datasets.exporting.base import Export, File
from care_core.datasets.exporting.names import Names, image_name, safe
from care_core.datasets.scanning.class_folders import MANIFEST, UNLABELLED_FOLDERS, recognise
from care_core.datasets.scanning.splits import split_of
from care_core.datasets.tables.records import dump
from care_core.schemas.formats import EXPORT_FILES


def plan_folders(classes: Sequence[str], has_splits: bool) -> tuple[dict[str, str], bytes | None]:
    """Each class's folder, and the `MANIFEST` if the folders alone would not be read as those classes."""
    names = Names()
    for name in (MANIFEST, *UNLABELLED_FOLDERS):
        names.take(name)
    # Classes that can keep their names choose first.
    folders = {label: names.unique(safe(label)) for label in sorted(classes, key=lambda label: safe(label) != label)}
    renamed = {folder: label for label, folder in folders.items() if folder != label}
    is_plain = not renamed and not any(map(split_of, classes))
    is_plain = is_plain and not recognise(f"{folder}/image" for folder in folders.values()).doubt
    return folders, None if is_plain else dump({"splits": has_splits, "classes": renamed}, indent=1)


def write(export: Export) -> File:
    def files() -> Iterator[tuple[str, bytes]]:
        classes, splits = export.classes_and_splits()
        has_splits = bool(set(splits) - {"train"}) or all(
            row.file.startswith("train/") for row in export.whole().kept()
        )
        (folders, manifest), names = plan_folders(classes, has_splits), Names()
        tops = [f"{split}/" for split in splits] if has_splits else [""]
        empty = {top + folder for top, folder in product(tops, folders.values())}
        for folder in empty:
            names.take(folder)
        if manifest:
            yield MANIFEST, manifest
        for row in export.kept():
            # An image without a label lies beside the class folders, where a loader takes it for no class.
            folder = (f"{row.split}/" if has_splits else "") + (f"{folders[row.label]}/" if row.label else "")
            stem, suffix = image_name(row.file, data := export.results.image(row))
            yield names.unique(folder + stem, suffix, row.position), data
            empty.discard(folder[:-1])
        # torchvision numbers a split's classes by the folders that it finds there.
        yield from ((f"{folder}/", b"") for folder in sorted(empty))

    return File(EXPORT_FILES["folders"], MEDIA_TYPE, lambda: zip_stream(files()))
