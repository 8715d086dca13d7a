"""Finds out who is asking, before any body is read."""

import ipaddress
from contextlib import suppress

from fastapi.concurrency import run_in_threadpool
from sqlalchemy.exc import OperationalError
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from app.middleware.guard import host_name
from app.problems import problem
from care_core.service.accounts import keys
from care_core.service.storage.store import Store

COOKIE = "care_key"
METRICS = "/metrics"
GUARDED = ("/v1/", METRICS)
SIGN_OUT = ("DELETE", "/v1/session")


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def secret_of(connection: HTTPConnection) -> str | None:
    scheme, _, secret = connection.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else connection.cookies.get(COOKIE)


def _path(scope: Scope) -> str:
    return str(scope["path"]).removeprefix(scope.get("root_path", ""))


class Access:
    """Leaves the caller's `Key` in the request's state, or None where none is needed and none is given."""

    def __init__(self, app: ASGIApp, store: Store) -> None:
        self._app, self._store, self._had_keys = app, store, False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] == "http":
            path = _path(scope)
            if path.startswith(GUARDED) and (scope["method"], path) != SIGN_OUT:
                answer = await self._refusal(HTTPConnection(scope)) or answer
        await answer(scope, receive, send)

    async def _refusal(self, connection: HTTPConnection) -> ASGIApp | None:
        secret = secret_of(connection)
        key = await run_in_threadpool(keys.identify, self._store, secret) if secret else None
        # Cookies do not tell ports apart, so an unknown one may be another service's on this host.
        keyless = secret is None or "authorization" not in connection.headers
        if key or (keyless and self._is_local(connection) and not await self._keys_in_use(connection)):
            connection.state.key, self._had_keys = key, self._had_keys or key is not None
            return None
        cause = "This service needs a key." if secret is None else "The key is not known, or was revoked."
        how = "Send it as Authorization: Bearer KEY. The operator makes one with `care keys create NAME`."
        return problem(401, f"{cause} {how}", {"WWW-Authenticate": "Bearer"})

    async def _keys_in_use(self, connection: HTTPConnection) -> bool:
        """A proxy can pass for a local client, so with keys nobody is trusted for being one."""
        try:
            self._had_keys = await run_in_threadpool(keys.in_use, self._store)
        except OperationalError:
            if self._had_keys or _path(connection.scope) != METRICS:  # That route reports the outage.
                raise
        return self._had_keys

    def _is_local(self, connection: HTTPConnection) -> bool:
        """A proxy on this machine connects over loopback too, but brings another host name or says that it forwards."""
        address = (connection.scope.get("server") or [""])[0]
        forwarded = {"forwarded", "x-forwarded-for", "x-real-ip"} & set(connection.headers)
        local = is_loopback(address) and is_loopback(host_name(connection.headers)) and not forwarded
        return local and not self._store.settings.require_keys
