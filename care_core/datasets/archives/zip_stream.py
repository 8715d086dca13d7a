"""A zip made while it is sent: in flat memory, and the same bytes every time."""

import zipfile
from collections.abc import Iterable, Iterator
from typing import cast

from care_core.datasets.archives.streams import CHUNK, Outlet, Spool

EPOCH = (1980, 1, 1, 0, 0, 0)
PERMISSIONS = 0o100644 << 16
FOLDER_PERMISSIONS = 0o40755 << 16 | 0x10  # The last is MS-DOS's mark of a folder.
MEDIA_TYPE = "application/zip"


def zip_stream(files: Iterable[tuple[str, bytes | Iterable[bytes]]]) -> Iterator[bytes]:
    """A file given whole is an image, and is not compressed again. One given in pieces is.

    A name that ends in a slash is a folder.
    """
    outlet = Outlet()
    with zipfile.ZipFile(outlet, "w") as archive:
        archive.filelist = cast(list[zipfile.ZipInfo], Spool())  # A list would grow by 500 bytes for each file.
        for name, data in files:
            entry = zipfile.ZipInfo(name, EPOCH)
            # Even without compression: some unzippers cannot find the end of a stored entry in a streamed zip.
            entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, PERMISSIONS
            if entry.is_dir():
                entry.CRC, entry.compress_type, entry.external_attr = 0, zipfile.ZIP_STORED, FOLDER_PERMISSIONS
                archive.mkdir(entry)
            elif isinstance(data, bytes):
                archive.writestr(entry, data, compresslevel=0)
            else:
                with archive.open(entry, "w", force_zip64=True) as target:
                    for chunk in data:
                        target.write(chunk)
                        yield from outlet.drain(CHUNK)
            archive.NameToInfo.clear()
            yield from outlet.drain(CHUNK)
    yield from outlet.drain()
