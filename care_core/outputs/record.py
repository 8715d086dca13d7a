"""The hidden file in which a folder lists what CARE wrote there. It goes with the folder, whoever comes next."""

import hashlib
import threading
import uuid
from pathlib import Path
from urllib.parse import quote

from pydantic import TypeAdapter, ValidationError

NAME = ".care-written.json"

_FORM = TypeAdapter(dict[str, list[str]])
_TURN = threading.Lock()


def digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def digests(path: Path) -> list[str]:
    """Of what CARE last wrote to the path."""
    return _read(path.parent).get(_key(path), [])


def add(path: Path, new: str) -> None:
    """For a file that is about to be put there. The one before stays listed, in case that never happens."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    with _TURN:
        listed = _read(path.parent)
        listed[_key(path)] = [new, *listed.get(_key(path), [])[:1]]
        try:
            partial.write_bytes(_FORM.dump_json(listed, indent=1))
            partial.replace(path.with_name(NAME))
        finally:
            partial.unlink(missing_ok=True)


def _key(path: Path) -> str:
    return quote(path.name, errors="surrogateescape")


def _read(folder: Path) -> dict[str, list[str]]:
    try:
        return _FORM.validate_json((folder / NAME).read_bytes())
    except FileNotFoundError, ValidationError:
        return {}
