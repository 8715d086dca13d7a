"""Sending a file or folder by tus, so that a broken connection costs only the part in flight."""

import base64
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from care_core.client.transport import Transport
from care_core.datasets.archives.members import Member, folder_members
from care_core.datasets.limits import DEFAULT_LIMITS
from care_core.datasets.scanning.documents import SUFFIXES as TABLE_SUFFIXES
from care_core.datasets.scanning.documents import suffix_of
from care_core.errors import InputError, ServerError, some
from care_core.schemas.reading import ReadOptions

TUS = {"Tus-Resumable": "1.0.0"}
PART_BYTES = 2**26
CHUNK = 2**20


def as_paths(data: object) -> list[Path]:
    """The path or paths that `data` is, if it is any."""
    given = data if isinstance(data, list | tuple) else [data]
    paths = [Path(one) for one in given if isinstance(one, str | os.PathLike)]
    if missing := [str(path) for path in paths if not path.exists()]:
        raise InputError(f"There is no file or folder at {some(missing)}.")
    return paths if len(paths) == len(given) else []


def send_dataset(transport: Transport, data: object, options: ReadOptions) -> tuple[dict[str, str], ReadOptions]:
    """Returns the form's fields with the ids of the uploads, and the options to read those with."""
    paths = as_paths(data)
    if len(paths) == 1 and paths[0].is_file() and suffix_of(paths[0].name) not in (*TABLE_SUFFIXES, "parquet"):
        return {"upload": send(transport, paths[0])}, options
    with tempfile.TemporaryFile() as stream:
        if not paths:
            from care_core.datasets.objects import in_memory

            options = in_memory(data, options).pack(stream)[1]
            return {"upload": _send(transport, stream, type(data).__name__)}, options
        if len(paths) == 1 and paths[0].is_dir():
            _zip(folder_members(paths[0]), stream)
            return {"upload": _send(transport, stream, paths[0].resolve().name)}, options
        from care_core.datasets.sources import local_parts

        source = local_parts(paths, DEFAULT_LIMITS, options)
        if len(paths) == 1 and not source.table:
            return {"upload": send(transport, paths[0])}, options
        _zip(source.members(DEFAULT_LIMITS), stream)
        ids = {"upload": _send(transport, stream, paths[0].resolve().name)}
        return ids | ({"table_upload": send(transport, paths[0])} if source.table else {}), options


def send(transport: Transport, path: Path) -> str:
    """Returns the id of the finished upload."""
    if not path.is_file():
        raise InputError(f"There is no file at {str(path)!r}.")
    with path.open("rb") as stream:
        return _send(transport, stream, path.resolve().name)


def _send(transport: Transport, stream: IO[bytes], title: str) -> str:
    length, name = stream.seek(0, os.SEEK_END), title.encode(errors="replace")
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


def _zip(members: Iterable[Member], stream: IO[bytes]) -> None:
    with zipfile.ZipFile(stream, "w") as archive:
        for member in members:
            if any(part.startswith(".") for part in member.path.split("/")):
                continue  # .git and .env are no part of a dataset, and stay on this machine.
            try:
                with member.opened() as source, archive.open(member.path, "w", force_zip64=True) as target:
                    shutil.copyfileobj(source, target)
            except (OSError, UnicodeError) as error:
                raise InputError(f"{member.path!r} cannot be packed for upload: {error}") from None
