"""FiftyOne's image classification dataset: one, or one in the folder of each split."""

from collections.abc import Iterable, Iterator

from care_core.datasets.archives.streams import Spool
from care_core.datasets.archives.zip_stream import MEDIA_TYPE, zip_stream
from care_core.datasets.exporting.base import Export, File
from care_core.datasets.exporting.names import Names, image_name
from care_core.datasets.tables.records import dump
from care_core.schemas.reading import EXPORT_FILES


def _labels(classes: list[str], targets: Spool) -> Iterator[bytes]:
    yield b'{"classes": ' + dump(classes) + b',\n"labels": {'
    for number, (name, target) in enumerate(targets):
        yield (b",\n" if number else b"\n") + dump(name) + b": " + dump(target)
    yield b"\n}}\n"


def write(export: Export) -> File:
    def files() -> Iterator[tuple[str, bytes | Iterable[bytes]]]:
        classes, splits = export.classes_and_splits()
        numbers, names = {name: number for number, name in enumerate(classes)}, Names()
        folders = {split: f"{split}/" for split in splits} if set(splits) - {"train"} else {"train": ""}
        targets = {split: Spool() for split in folders}
        for row in export.kept():
            stem, suffix = image_name(row.file, data := export.results.image(row))
            path = names.unique(f"{folders[row.split]}data/{stem}", "", row.position)  # FiftyOne ignores the ending.
            yield path + suffix, data
            targets[row.split].append((path.rpartition("/")[2], numbers[row.label] if row.label else None))
        for split, folder in folders.items():
            if targets[split] or not folder:
                yield f"{folder}labels.json", _labels(classes, targets[split])

    return File(EXPORT_FILES["fiftyone"], MEDIA_TYPE, lambda: zip_stream(files()))
