"""Sends a job's files, whole or by range."""

import re
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from sqlalchemy import select

from app.problems import problem
from care_core.service import idempotency
from care_core.service.db.tables import Dataset, Job
from care_core.service.storage.downloads import Download
from care_core.service.storage.store import Store

RELEASE = version("care-labels")
REMEMBERED_LENGTHS = 1000

_RANGE = re.compile(r"bytes=(?=-?\d)(\d{0,18})-(\d{0,18})")  # Any other is ignored, as HTTP allows.
_lengths: dict[str, int] = {}  # Of files that are made on the way, by ETag.


def documented(media_type: str) -> dict[str, Any]:
    """A download route's arguments, for the OpenAPI page."""
    return {"response_class": Response, "responses": {status: {"content": {media_type: {}}} for status in (200, 206)}}


def send(request: Request, store: Store, job_id: str, file: Download) -> Response:
    """Call it from a route that is not async: it may read the whole file to learn its length."""
    tag = f'"{_version(request, store, job_id, file)}"'
    name = quote(file.name, safe="")
    headers = {
        "Content-Disposition": "attachment; "
        + (f'filename="{name}"' if name == file.name else f"filename*=utf-8''{name}"),
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, no-cache",
        "Accept-Ranges": "bytes",
        "ETag": tag,
    }
    wanted = _RANGE.fullmatch(request.headers.get("range", ""))
    if not wanted or request.headers.get("if-range", tag) != tag:
        if file.blob:
            headers["Content-Length"] = str(store.blobs.size(file.blob))
        return StreamingResponse(file.chunks(), headers=headers, media_type=file.media_type)

    length, (first, last) = _length(store, file, tag), wanted.groups()
    start = int(first) if first else max(0, length - int(last))
    end = min(int(last) + 1, length) if first and last else length
    if start >= end:
        return problem(416, f"The file has {length} bytes.", {"Content-Range": f"bytes */{length}"})
    headers |= {"Content-Range": f"bytes {start}-{end - 1}/{length}", "Content-Length": str(end - start)}
    chunks = (
        _cut(store.blobs.chunks(file.blob, start), 0, end - start) if file.blob else _cut(file.chunks(), start, end)
    )
    return StreamingResponse(chunks, 206, headers, file.media_type)


def _version(request: Request, store: Store, job_id: str, file: Download) -> str:
    if file.blob:
        return idempotency.fingerprint(file.blob)
    with store.db.read() as session:
        state = session.execute(select(Job.token, Dataset.revision).join(Dataset).where(Job.id == job_id)).first()
    token, latest = state or (None, None)
    revision = latest if file.revision is None else file.revision
    return idempotency.fingerprint(RELEASE, request.url.path, request.url.query, token, revision)


def _length(store: Store, file: Download, tag: str) -> int:
    if file.blob:
        return store.blobs.size(file.blob)
    if (length := _lengths.get(tag)) is None:
        if len(_lengths) >= REMEMBERED_LENGTHS:
            _lengths.clear()
        length = _lengths[tag] = sum(map(len, file.chunks()))
    return length


def _cut(chunks: Iterator[bytes], start: int, end: int) -> Iterator[bytes]:
    position = 0
    for chunk in chunks:
        if part := chunk[max(0, start - position) : end - position]:
            yield part
        position += len(chunk)
        if position >= end:
            return
