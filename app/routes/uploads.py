"""Resumable uploads: tus 1.0, with its extensions creation, expiration and termination."""

import base64
from contextlib import suppress
from email.utils import format_datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Header, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.dependencies import NewId, StoreDep
from care_core.errors import ConflictError, InputError
from care_core.service.datasets import uploads
from care_core.service.db.tables import Upload

VERSION = "1.0.0"
BYTES = "application/offset+octet-stream"

router = APIRouter(prefix="/v1/uploads", tags=["uploads"])


class Tus:
    """The protocol wants its version in every answer, errors included, and lets a header name a request's method."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or router.prefix not in scope["path"]:
            return await self._app(scope, receive, send)

        async def versioned(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Tus-Resumable"] = VERSION
            await send(message)

        method = Headers(scope=scope).get("x-http-method-override", scope["method"])
        return await self._app({**scope, "method": method.upper()}, receive, versioned)


async def _speaks_tus(tus_resumable: Annotated[str, Header(examples=[VERSION])] = "") -> None:
    if tus_resumable != VERSION:
        raise HTTPException(412, f"Send the header Tus-Resumable: {VERSION}.", {"Tus-Version": VERSION})


def _find(id: str, store: StoreDep) -> Upload:
    return uploads.describe(store, id)


TUS = [Depends(_speaks_tus)]
Found = Annotated[Upload, Depends(_find)]
Metadata = Annotated[str, Header(max_length=8192)]
Count = Annotated[int, Header(ge=0, lt=2**63)]


def _answer(status: int, upload: Upload, **more: str) -> Response:
    headers = {
        "Upload-Offset": str(upload.received),
        "Upload-Length": str(upload.length),
        "Upload-Expires": format_datetime(upload.touched_at + uploads.KEPT, usegmt=True),
        "Cache-Control": "no-store",
    }
    return Response(status_code=status, headers=headers | more)


def _filename(metadata: str) -> str:
    """Checks the whole header, which is sent back as it is."""
    pairs = [pair.strip().partition(" ")[::2] for pair in metadata.split(",")] if metadata else []
    with suppress(ValueError):
        values = {key: base64.b64decode(value, validate=True) for key, value in pairs if key and key.isprintable()}
        if len(values) == len(pairs):
            return values.get("filename", b"").decode()
    raise InputError("Upload-Metadata must list distinct keys with values in Base64, and its filename must be UTF-8.")


@router.options("", status_code=204)
async def describe_uploads(store: StoreDep) -> Response:
    """The protocol's version and extensions, and the largest upload."""
    headers = {
        "Tus-Version": VERSION,
        "Tus-Extension": "creation,expiration,termination",
        "Tus-Max-Size": str(store.settings.max_dataset_bytes),
    }
    return Response(status_code=204, headers=headers)


@router.post("", status_code=201, response_class=Response, dependencies=TUS)
def create_upload(store: StoreDep, new_id: NewId, upload_length: Count, upload_metadata: Metadata = "") -> Response:
    """Starts an upload. Once it is whole, give its id to `POST /v1/datasets` in the field `upload`."""
    upload = uploads.create(store, _filename(upload_metadata) or "upload", upload_length, new_id)
    if upload_metadata:
        uploads.keep_metadata(store, upload.id, upload_metadata)
    return _answer(201, upload, Location=f"{router.prefix}/{upload.id}")


@router.head("/{id}", response_class=Response, dependencies=TUS)
def get_offset(upload: Found, store: StoreDep) -> Response:
    """How many bytes have arrived, in `Upload-Offset`, and the `Upload-Metadata` that the upload began with."""
    metadata = uploads.metadata(store, upload.id)
    return _answer(200, upload, **{"Upload-Metadata": metadata} if metadata else {})


@router.patch(
    "/{id}",
    status_code=204,
    dependencies=TUS,
    openapi_extra={"requestBody": {"content": {BYTES: {"schema": {"type": "string", "format": "binary"}}}}},
)
async def append(upload: Found, request: Request, store: StoreDep, upload_offset: Count) -> Response:
    """Adds the body at `Upload-Offset`. If the connection breaks, what has arrived is kept."""
    if request.headers.get("content-type") != BYTES:
        raise HTTPException(415, f"Send the body as {BYTES}.")
    if upload_offset != upload.received:
        raise ConflictError(f"The upload has {upload.received} bytes, so Upload-Offset must be that.")
    appender = await run_in_threadpool(uploads.Appender, store, upload)
    try:
        with suppress(ClientDisconnect):
            async for chunk in request.stream():
                await run_in_threadpool(appender.write, chunk)
        await run_in_threadpool(appender.commit)
    finally:
        await run_in_threadpool(appender.abandon)
    return _answer(204, appender.upload)


@router.delete("/{id}", status_code=204, dependencies=TUS)
def delete_upload(id: str, store: StoreDep) -> None:
    """Removes an upload that no dataset has taken."""
    uploads.terminate(store, id)
