"""Counts and logs every request, and answers for those that fail."""

import logging
import re
import time
from http import HTTPMethod

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import problems
from app.metrics import Metrics
from care_core.service import logs

# Nothing else of a path is logged, nor any query or header: a client may have put its key there.
ID = re.compile(r"/v1/(dataset|job|prediction|upload)s/([0-9a-f]{32})\b")

log = logging.getLogger(__name__)


class Observed:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, answered = time.perf_counter(), False

        async def watched(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                self._record(scope, message, time.perf_counter() - started)
            await send(message)

        try:
            return await self._app(scope, receive, watched)
        except Exception as error:
            logs.failure(log, "The request failed", error, **_ids(scope["path"]))
            if answered:
                raise  # The server then breaks the connection, so that half a file does not look whole.
            # Were it raised, the connection would be reset before a client that is still sending has read why.
            return await problems.unexpected(error)(scope, receive, watched)

    def _record(self, scope: Scope, start: Message, seconds: float) -> None:
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        route, status = getattr(scope.get("route"), "path", "none"), start["status"]
        self._metrics.count(method, route, status, seconds)
        level = logging.DEBUG if method in ("GET", "HEAD") and status < 400 else logging.INFO
        if log.isEnabledFor(level):
            key = scope.get("state", {}).get("key")
            ids = _ids(scope["path"] + " " + Headers(raw=start.get("headers", [])).get("location", ""))
            about = {"status": status, "seconds": round(seconds, 4), "caller": key and key.name}
            log.log(level, "%s %s", method, route, extra=about | ids)


def _ids(paths: str) -> dict[str, str]:
    return {f"{kind}_id": found for kind, found in ID.findall(paths)}
