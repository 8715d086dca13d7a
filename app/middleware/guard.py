"""Keeps web pages from reaching a local service through the user's browser."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from app.problems import problem
from care_core.service.settings import Settings

LOOPBACK = ("localhost", "127.0.0.1", "::1")


def host_name(headers: Headers) -> str:
    authority = headers.get("host", "").lower()
    name, _, port = authority.rpartition(":")
    return (name if port.isdigit() else authority).strip("[]")


class SameSiteOnly:
    """Refuses a foreign `Host` (DNS rebinding) or `Origin` (a cross-site request), before any body is read."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._any_host = settings.require_keys and not settings.allowed_hosts  # Rebinding gains nothing without a key.
        self._hosts = {host.strip(" []").lower() for host in (*LOOPBACK, *settings.allowed_hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> ASGIApp | None:
        authority = headers.get("host", "").lower()
        if not self._any_host and host_name(headers) not in self._hosts:
            return problem(400, f"The host {authority!r} is not served here. CARE_ALLOWED_HOSTS lists further names.")
        origin = headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{authority}", f"https://{authority}"):
            return problem(403, f"Requests from pages at {origin!r} are refused.")
        return None
