"""Sending a file or folder by tus, so that a broken connection costs only the part in flight."""

import base64
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from care_core.client.transport import Transport
from care_core.datasets.archives.members import folder_members
from care_core.errors import InputError, ServerError

TUS = {"Tus-Resumable": "1.0.0"}
PART_BYTES = 2**26
CHUNK = 2**20


def send(transport: Transport, path: Path) -> str:
    """Returns the id of the finished upload."""
    if not path.exists():
        raise InputError(f"There is no file or folder at {str(path)!r}.")
    with _zipped(path) if path.is_dir() else path.open("rb") as stream:
        length, name = stream.seek(0, os.SEEK_END), path.resolve().name.encode(errors="replace")
        about = {"Upload-Length": str(length), "Upload-Metadata": f"filename {base64.b64encode(name).decode()}"}
        upload_id = transport.request("POST", "/v1/uploads", TUS | about).headers["location"].rpartition("/")[2]
        route = f"/v1/uploads/{upload_id}"
        offset = 0

        def go_on() -> int:
            nonlocal offset
            offset = int(transport.once("HEAD", route, headers=TUS).headers["upload-offset"])
            return _send_part(transport, route, stream, offset, min(PART_BYTES, length - offset))

        try:
            while transport.patiently(go_on, lambda: offset) < length:
                pass
        except BaseException:
            with suppress(ServerError):  # Otherwise it counts against the quota until it expires.
                transport.once("DELETE", route, headers=TUS)
            raise
    return upload_id


def _send_part(transport: Transport, route: str, stream: IO[bytes], offset: int, size: int) -> int:
    """Returns how many bytes the server has."""

    def chunks() -> Iterator[bytes]:
        stream.seek(offset)
        for start in range(0, size, CHUNK):
            if len(chunk := stream.read(wanted := min(CHUNK, size - start))) < wanted:
                raise InputError("The file changed while it was being uploaded.")
            yield chunk

    part = {
        "Upload-Offset": str(offset),
        "Content-Length": str(size),
        "Content-Type": "application/offset+octet-stream",
    }
    try:
        return int(transport.once("PATCH", route, headers=TUS | part, content=chunks()).headers["upload-offset"])
    except ServerError as error:
        if error.status != 409:  # The server was still storing what an earlier, broken request had brought.
            raise
        return offset


@contextmanager
def _zipped(folder: Path) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as stream:
        with zipfile.ZipFile(stream, "w") as archive:
            for member in folder_members(folder):
                if any(part.startswith(".") for part in member.path.split("/")):
                    continue  # .git and .env are no part of a dataset, and stay on this machine.
                try:
                    with member.open() as source, archive.open(member.path, "w", force_zip64=True) as target:
                        shutil.copyfileobj(source, target)
                except (OSError, UnicodeError) as error:
                    raise InputError(f"{member.path!r} cannot be packed for upload: {error}") from None
        stream.seek(0)
        yield stream
