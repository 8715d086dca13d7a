"""Requests that outlast a restart of the server."""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from email.message import Message
from itertools import count
from pathlib import Path
from typing import IO, Any

import httpx2 as httpx

from care_core.errors import ServerError
from care_core.outputs import Output

OUTAGE_SECONDS = 120
AWAY = (502, 503, 504)


class Transport:
    def __init__(self, url: str, key: str | None, timeout: float) -> None:
        headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
        self.http = httpx.Client(base_url=url if "://" in url else f"http://{url}", headers=headers, timeout=timeout)
        self._answered = False

    def patiently[Value](self, action: Callable[[], Value], progress: Callable[[], int] = lambda: 0) -> Value:
        """Repeats the action while a server that has answered before is away. Any progress renews the patience."""
        first_failure, furthest = 0.0, -1
        while True:
            try:
                return action()
            except ServerError as error:
                if progress() > furthest:
                    first_failure, furthest = time.monotonic(), progress()
                if error.status not in AWAY or not self._answered or time.monotonic() - first_failure > OUTAGE_SECONDS:
                    raise
                time.sleep(0.5)

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self.http.stream(method, path, **options) as response:
                self._answered = True
                if not response.is_success:
                    is_problem = response.read() and response.headers.get("content-type") == "application/problem+json"
                    detail = response.json()["detail"] if is_problem else f"{response.url} gave {response.status_code}."
                    raise ServerError(detail, response.status_code)
                yield response
        except httpx.TransportError as error:
            raise ServerError(f"No answer from {self.http.base_url} ({error}). Is `care serve` running?", 503) from None

    def once(self, method: str, path: str, **options: Any) -> httpx.Response:
        with self.stream(method, path, **options) as response:
            response.read()
        return response

    def request(self, method: str, path: str, headers: dict[str, str] | None = None, **options: Any) -> httpx.Response:
        headers = (headers or {}) | ({"Idempotency-Key": uuid.uuid4().hex} if method == "POST" else {})
        tries = count()

        def send() -> httpx.Response:
            repeated = next(tries)
            try:
                return self.once(method, path, headers=headers, **options)
            except ServerError as error:
                if repeated and (method, error.status) == ("DELETE", 404):  # The answer to an earlier try was lost.
                    return httpx.Response(204)
                raise

        return self.patiently(send)

    def json(self, method: str, path: str, **options: Any) -> Any:
        return self.request(method, path, **options).json()

    def save(self, path: str, target: Path, overwrite: bool = False, **params: Any) -> Path:
        """Downloads to a file, or into a folder under the server's name. A broken download goes on where it stopped."""
        known, output = httpx.Headers(), Output(overwrite)

        def fetch(stream: IO[bytes]) -> None:
            start = stream.seek(max(0, stream.tell() - 1))  # The break may have come after the last byte.
            rest = {"Range": f"bytes={start}-", "If-Range": known["etag"]} if start else {}
            with self.stream("GET", path, params=params, headers=rest) as response:
                known.update(response.headers)
                output.check(name())
                if response.status_code != httpx.codes.PARTIAL_CONTENT:
                    stream.truncate(stream.seek(0))
                stream.writelines(response.iter_bytes())

        def name() -> Path:
            header = Message()
            header["content-disposition"] = known["content-disposition"]
            return target / Path(header.get_filename("download")).name if target.is_dir() else target

        with output.file(target if target.is_dir() else target.parent, name) as stream:
            self.patiently(lambda: fetch(stream), stream.tell)
        return name()
