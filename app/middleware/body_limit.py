"""Bounds request bodies. FastAPI's `max_body_size` answers in plain text, and does not say which limit was passed."""

import re

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from care_core.service.settings import Settings

UPLOADS = re.compile(r"/v1/(datasets(/\w+/(versions|files))?|jobs/\w+/predictions|uploads/\w+)$")


class BodyLimit:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        setting = "max_dataset_bytes" if UPLOADS.search(scope.get("path", "")) else "max_request_bytes"
        limit, received = getattr(self._settings, setting), 0

        def check(size: int) -> None:
            if size > limit:
                raise HTTPException(413, f"The body is larger than CARE_{setting.upper()} ({limit}).")

        async def counted() -> Message:
            nonlocal received
            if not received:
                check(int(Headers(scope=scope).get("content-length", 0)))
            message = await receive()
            received += len(message.get("body", b""))
            check(received)
            return message

        await self._app(scope, counted if scope["type"] == "http" else receive, send)
