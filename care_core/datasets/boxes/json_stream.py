"""A JSON file of any size, read one element of its lists at a time. Every piece keeps its very text."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import IO, Any, NamedTuple

from care_core.datasets.archives.streams import CHUNK
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import DamagedError, Document

_SPACE = re.compile(r"[ \t\r\n]*")
_DECODE = json.JSONDecoder().raw_decode
_LOOKAHEAD = 64  # A number that ends near the end of what has been read may go on.
_MOST_DECODED = 2**26


class Piece(NamedTuple):
    key: str | None  # Of the list that it is an element of, or "" where the file is one list. None for all else.
    lead: str  # The comma and the space before it.
    text: str
    value: Any = None


def codec_of(document: Document, context: Context) -> str:
    """A large file is taken for Unicode, as JSON is meant to be, since telling would hold it in memory."""
    if document.size <= _MOST_DECODED:
        return context.text(document)[1]
    return context.options.encoding or json.detect_encoding(document.read_at(document.offset, 4))


class _Cursor:
    def __init__(self, stream: IO[str]) -> None:
        self._stream, self._text, self._at, self._before = stream, "", 0, 0

    def _more(self) -> bool:
        more = self._stream.read(max(CHUNK, len(self._text) - self._at))
        self._text, self._before, self._at = self._text[self._at :] + more, self._before + self._at, 0
        return bool(more)

    def space(self) -> str:
        while (found := _SPACE.match(self._text, self._at)) and found.end() == len(self._text):
            if not self._more():
                break
        space = found[0] if found else ""
        self._at += len(space)
        return space

    def take(self, mark: str) -> str:
        """The mark, if it is next, and else nothing. Space must have been taken first."""
        taken = mark if self._text.startswith(mark, self._at) else ""
        self._at += len(taken)
        return taken

    def expect(self, mark: str) -> str:
        if not self.take(mark):
            raise self.fault(f"Expecting {mark!r}", self._at)
        return mark

    def value(self) -> tuple[str, Any]:
        is_whole = False
        while True:
            try:
                value, end = _DECODE(self._text, self._at)
                if is_whole or end + _LOOKAHEAD < len(self._text):
                    text, self._at = self._text[self._at : end], end
                    return text, value
            except json.JSONDecodeError as error:
                if is_whole or (error.pos + _LOOKAHEAD < len(self._text) and "Unterminated" not in error.msg):
                    raise self.fault(error.msg, error.pos) from None
            is_whole = not self._more()

    def end(self) -> str:
        space = self.space()
        if self._at < len(self._text):
            raise self.fault("Extra data", self._at)
        return space

    def fault(self, cause: str, at: int) -> DamagedError:
        return DamagedError(f"it is not valid JSON ({cause}: character {self._before + at:,})")

    def separated(self, closing: str) -> Iterator[tuple[str, bool]]:
        """What comes before each element, and at last what closes them."""
        comma, lead = "", self.space()
        while not self.take(closing):
            yield lead + (comma and self.expect(comma)) + self.space(), False
            comma, lead = ",", self.space()
        yield lead + closing, True

    def members(self) -> Iterator[tuple[str | None, str]]:
        """Of an object that has been opened: each key, and the text up to its value, which the caller takes."""
        for lead, is_last in self.separated("}"):
            if is_last:
                yield None, lead
            else:
                text, key = self.value()
                yield str(key), lead + text + self.space() + self.expect(":") + self.space()

    def elements(self, key: str) -> Iterator[Piece]:
        """Of a list that has been opened. The last piece has its key, and no text."""
        for lead, is_last in self.separated("]"):
            yield Piece(key, lead, "") if is_last else Piece(key, lead, *self.value())


def pieces(document: Document, codec: str) -> Iterator[Piece]:
    """Raises `DamagedError`. Joined, their leads and texts are the file."""
    try:
        with io.TextIOWrapper(document.open(), codec, newline="") as stream:
            cursor = _Cursor(stream)
            if (opening := cursor.space() + cursor.take("[")).endswith("["):
                yield Piece(None, "", opening)
                yield from cursor.elements("")
            else:
                yield Piece(None, "", opening + cursor.expect("{"))
                for key, text in cursor.members():
                    is_list = key is not None and cursor.take("[")
                    yield Piece(None, text, is_list or ("" if key is None else cursor.value()[0]))
                    yield from cursor.elements(key) if is_list and key is not None else ()
            yield Piece(None, "", cursor.end())
    except DamagedError:
        raise
    except (ValueError, RecursionError) as error:
        raise DamagedError(
            f"it is not valid JSON in {codec} ({error}). Save it as UTF-8, or give its encoding"
        ) from None


def elements(document: Document, codec: str) -> Iterator[tuple[str, int, Any]]:
    """Each with the key of its list, and its number there, from 1."""
    listed = (piece for piece in pieces(document, codec) if piece.key is not None and piece.text)
    for key, own in groupby(listed, lambda piece: piece.key):
        yield from ((str(key), number, piece.value) for number, piece in enumerate(own, start=1))


def with_member(text: str, key: str, value: object) -> str:
    """An object's text with another value for one of its keys."""
    cursor, parts, new = _Cursor(io.StringIO(text[1:])), ["{"], json.dumps(value)
    for own, lead in cursor.members():
        old = "" if own is None else cursor.value()[0]
        parts += lead, new if own == key else old
    changed = "".join(parts)
    return changed if f'"{key}"' in changed else json.dumps(json.loads(text) | {key: value})


def joined(edited: Iterable[Piece], added: Mapping[str, Iterable[object]]) -> Iterator[str]:
    """The text of pieces of which some were left out, with elements `added` to the ends of lists."""
    count = 0
    for piece in edited:
        if (key := piece.key) is None:
            count = 0
        elif piece.text:
            count += 1
            piece = piece._replace(lead=piece.lead.replace(",", "")) if count == 1 else piece
        else:
            yield from (", " * bool(at) + json.dumps(new) for at, new in enumerate(added.get(key, ()), count))
        yield piece.lead + piece.text
