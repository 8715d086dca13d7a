"""Where a stored dataset is read from. A server folder or an S3 prefix must lie below the roots that are listed."""

import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from fsspec.core import url_to_fs

from care_core.datasets import sources
from care_core.datasets.archives.members import Member
from care_core.datasets.scanning.documents import Document
from care_core.errors import InputError
from care_core.schemas.reading import ReadOptions
from care_core.service.db.tables import Dataset, Upload
from care_core.service.settings import Settings
from care_core.service.storage.blobs import Blobs, explained
from care_core.service.storage.store import Store

S3 = "s3://"
PATHS_APART = "\0"  # In `Dataset.local_path`, which only a scratch store in SQLite has.


def _place(location: str) -> PurePosixPath:
    """Paths that can be compared: local ones are absolute, and S3's are not."""
    if location.startswith(S3):
        return PurePosixPath("s3", *location.removeprefix(S3).split("/"))
    return PurePosixPath(os.path.realpath(location.removeprefix("file://")))


def _allowed(settings: Settings, location: str) -> bool:
    if "\0" in location or "::" in location or ".." in location.split("/") or not location.startswith((S3, "/")):
        return False
    place = _place(location)
    own = [_place(str(url)) for url in (settings.data_dir, settings.blob_url, settings.checkpoint_url)]
    listed = any(place.is_relative_to(_place(root)) for root in settings.source_roots)
    return listed and not any(place.is_relative_to(folder) or folder.is_relative_to(place) for folder in own)


def check(settings: Settings, source: str) -> None:
    if not _allowed(settings, source):
        raise InputError(
            "A source is an absolute path or an s3:// prefix below one of CARE_SOURCE_ROOTS, and outside the "
            f"service's own data. {source!r} is not."
        )


def of_dataset(
    store: Store, dataset: Dataset, uploads: Sequence[Upload], documents: Sequence[Document]
) -> tuple[sources.Source, Member | None]:
    """Its source, and the label table that was uploaded beside it. `documents` are an earlier version's."""
    files, table = sorted((one for one in uploads if not one.is_table), key=lambda one: one.name), None
    for upload in (one for one in uploads if one.is_table):
        table = Member(upload.name, upload.received, 0, partial(store.blobs.open, *upload.parts))
    if dataset.local_path:
        paths = map(Path, dataset.local_path.split(PATHS_APART))
        return sources.local_parts(list(paths), store.settings, ReadOptions.checked(**dataset.options)), table
    if dataset.source:
        return _on_server(store.settings, dataset.source), table
    if not files:
        if not table and (beside := next((one for one in documents if one.uploaded), None)):
            table = Member(beside.path, beside.size, 0, beside.open)
        return sources.kept([one for one in documents if not one.uploaded]), table
    parts = [(_plain(one.name), sources.archive(one.name, partial(store.blobs.open, *one.parts))) for one in files]
    return sources.several(parts) if parts[1:] else parts[0][1], table


def _plain(name: str) -> str:
    return re.split(r"[/\\]", name)[-1].lstrip(".") or "upload"


def _on_server(settings: Settings, source: str) -> sources.Source:
    check(settings, source)
    fs, root = url_to_fs(source, use_listings_cache=False)
    root = root.rstrip("/")

    def open_file(path: str) -> IO[bytes]:
        if source.startswith(S3):
            bucket, _, key = path.partition("/")
            return Blobs(S3 + bucket).open(key)
        if not (_allowed(settings, path) and Path(path).is_file()):
            raise OSError("not a regular file below CARE_SOURCE_ROOTS")
        return Path(path).open("rb")

    with explained():
        # `find` does not follow links to folders, and S3's tools mark a folder with a key that ends in a slash.
        listed = {root: fs.info(root)} if fs.isfile(root) else fs.find(root, detail=True)
    if not (sizes := {path: about["size"] for path, about in listed.items() if not path.endswith("/")}):
        raise InputError(f"The worker finds no file at {source!r}.")
    return sources.listed(root, sizes, open_file)
