"""Streams a multipart form's files into the blob store. FastAPI's own parser would spool them to the temp folder."""

from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager
from typing import Any, get_origin

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import ClientDisconnect

from care_core.errors import InputError, LimitError, some
from care_core.schemas.options import Options
from care_core.service.datasets import uploads
from care_core.service.db.tables import Upload
from care_core.service.storage.store import Store

SEVERAL, MOST_FILES = "file", 100  # This field may come again. Its further files are `file 1`, `file 2` and so on.
HOW = "Send the archive as multipart/form-data in the field 'file', as in: curl -F file=@pets.zip"


def documented_form(files: Mapping[str, str], shape: type[Options]) -> dict[str, Any]:
    """For a route's `openapi_extra`. `files` has each one's description."""
    binary = {"type": "string", "format": "binary"}
    properties: dict[str, Any] = {name: binary | {"description": text} for name, text in files.items()}
    for name, field in shape.model_json_schema()["properties"].items():
        plain = {**field.get("anyOf", [field])[0], "description": field["description"]}
        # Without a default, the OpenAPI page fills in, and sends, made-up values.
        properties[name] = plain | {"default": {"array": [], "boolean": False}.get(plain["type"], "")}
    schema = {"type": "object", "properties": properties}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}


@asynccontextmanager
async def received[Fields: Options](
    request: Request, store: Store, files: Collection[str], shape: type[Fields]
) -> AsyncIterator[tuple[dict[str, Upload], Fields]]:
    """The form's files and fields. On leaving, the files that no dataset has taken are removed."""
    form = _Form(store, files, shape.model_fields)
    try:
        await form.receive(request)
        try:
            texts = {name: [value.decode() for value in values if value] for name, values in form.fields.items()}
        except UnicodeDecodeError:
            raise InputError("The form's fields must be UTF-8 text.") from None
        lists = {name for name, field in shape.model_fields.items() if get_origin(field.annotation) is list}
        fields = {
            name: values if name in lists or values[1:] else values[0] for name, values in texts.items() if values
        }
        yield {name: file.upload for name, file in form.files.items()}, shape.checked(**fields)
    finally:
        await run_in_threadpool(form.discard)


class _Form:
    def __init__(self, store: Store, files: Collection[str], fields: Collection[str]) -> None:
        self.files: dict[str, uploads.Appender] = {}
        self.fields: dict[str, list[bytearray]] = defaultdict(list)
        self._store, self._file_names, self._field_names = store, files, fields
        self._header, self._ended = b"", False
        self._target: uploads.Appender | bytearray | None = None
        self._room = store.settings.max_request_bytes  # For all but the files.

    async def receive(self, request: Request) -> None:
        kind, options = parse_options_header(request.headers.get("content-type"))
        if kind != b"multipart/form-data" or not options.get(b"boundary"):
            raise InputError(HOW)
        try:
            parser = MultipartParser(
                options[b"boundary"],
                {
                    "on_header_field": self._on_header,
                    "on_header_value": self._on_header,
                    "on_header_end": self._on_header_end,
                    "on_part_data": self._on_data,
                    "on_part_end": self._on_part_end,
                    "on_end": self._on_end,
                },
            )
            async for chunk in request.stream():
                await run_in_threadpool(parser.write, chunk)
        except (FormParserError, ClientDisconnect) as error:
            raise InputError(f"The upload is not a whole multipart form ({error!r}). {HOW}") from None
        if not self._ended:
            raise InputError(f"The upload holds no whole file. {HOW}")

    def discard(self) -> None:
        """Removes the files that no dataset has taken."""
        for file in self.files.values():
            file.abandon()
        for file in self.files.values():  # Second, since on a full disk SQL needs the room that the first made.
            uploads.drop_unless_taken(self._store, file.upload.id)

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            limit = self._store.settings.max_request_bytes
            raise LimitError(f"The form's fields are larger than CARE_MAX_REQUEST_BYTES ({limit}).")

    def _on_header(self, data: bytes, start: int, end: int) -> None:
        self._spend(end - start)
        self._header += data[start:end]

    def _on_header_end(self) -> None:
        header, self._header = self._header, b""
        if header[:19].lower() != b"content-disposition":
            return
        options = parse_options_header(header[19:])[1]
        name, filename = (options.get(key, b"").decode(errors="replace") for key in (b"name", b"filename"))
        may_repeat = name == SEVERAL and len(self.files) < MOST_FILES
        if name in self._file_names and filename and (may_repeat or name not in self.files):
            name = f"{name} {len(self.files)}" if name in self.files else name
            self._target = self.files[name] = uploads.Appender(self._store, uploads.create(self._store, filename))
        elif name in self._field_names:
            self._target = bytearray()
            self.fields[name].append(self._target)
        elif name not in self._file_names or filename:  # A browser sends an empty part for a file that was not chosen.
            raise InputError(
                f"The form may hold one file in each of {some(self._file_names)}, and the fields "
                f"{some(self._field_names, 20)}. It has another part, {name!r}. {HOW}"
            )

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        if isinstance(self._target, uploads.Appender):
            self._target.write(data[start:end])
        elif self._target is not None:
            self._spend(end - start)
            self._target += data[start:end]
        elif end > start:
            raise InputError(f"A part of the form is not a named file or field. {HOW}")

    def _on_part_end(self) -> None:
        if isinstance(self._target, uploads.Appender):
            self._target.commit()
        self._target = None

    def _on_end(self) -> None:
        self._ended = True
