"""Streams a multipart upload into the blob store. FastAPI's own parser would spool it to the temp folder first."""

from typing import IO

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import ClientDisconnect

from care_core.errors import InputError

HOW = "Send the archive as multipart/form-data in the field 'file', as in: curl -F file=@pets.zip"


class _Form:
    """Parser callbacks that copy the part named `file` to a stream."""

    def __init__(self, target: IO[bytes]) -> None:
        self.name: str | None = None
        self.ended = False
        self._target = target
        self._header = b""

    def on_header_field(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def on_header_end(self) -> None:
        header, self._header = self._header, b""
        if header[:19].lower() != b"content-disposition":
            return
        options = parse_options_header(header[19:])[1]
        if options.get(b"name") != b"file" or b"filename" not in options or self.name is not None:
            raise InputError(f"The form must hold one file and nothing else. {HOW}")
        self.name = options[b"filename"].decode(errors="replace").replace("\0", "")[:255]

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        self._target.write(data[start:end])

    def on_end(self) -> None:
        self.ended = True


async def receive_file(request: Request, target: IO[bytes]) -> str:
    """Writes the upload to `target`, and returns the name that the client gave it."""
    kind, options = parse_options_header(request.headers.get("content-type"))
    if kind != b"multipart/form-data" or not options.get(b"boundary"):
        raise InputError(HOW)
    form = _Form(target)
    try:
        parser = MultipartParser(
            options[b"boundary"],
            {
                "on_header_field": form.on_header_field,
                "on_header_value": form.on_header_field,
                "on_header_end": form.on_header_end,
                "on_part_data": form.on_part_data,
                "on_end": form.on_end,
            },
        )
        async for chunk in request.stream():
            await run_in_threadpool(parser.write, chunk)
    except (FormParserError, ClientDisconnect) as error:
        raise InputError(f"The upload is not a whole multipart form ({error!r}). {HOW}") from None
    if form.name is None or not form.ended:
        raise InputError(f"The upload holds no whole file. {HOW}")
    return form.name
