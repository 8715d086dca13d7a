"""Files that may hold labels, set aside until the images that they name are known."""

import re
from typing import IO, NamedTuple

from care_core.datasets.archives.streams import CHUNK, ReadAt, window
from care_core.datasets.scanning.splits import split_of
from care_core.errors import InputError
from care_core.schemas.resources import Split

SUFFIXES = frozenset(
    [
        "csv",
        "tsv",
        "tab",
        "txt",
        "lst",
        "list",
        "names",
        "cls",
        "json",
        "jsonl",
        "ndjson",
        "manifest",
        "xml",
        "xlsx",
        "yaml",
        "yml",
    ]
)
OF_DARKNET = ("obj.data", "_darknet.labels")  # By their whole names, since other files end alike.
_ACCENTED, _SIGN = "À-ÖØ-öø-ÿŠŒŽšœžŸ", "¤¦¨¬¯¸¹³¼½¾±¶§£¥ƒ†‡ˆ‰˜¿¡"  # noqa: RUF001
_GARBLED = re.compile(
    rf"[{_ACCENTED}]{{3}}|(?<![A-Za-z])[{_ACCENTED}][\xa1-\xff](?![A-Za-z])|[\xa1-\xbf][{_ACCENTED}](?![A-Za-z])"
    rf"|[{_ACCENTED}][{_SIGN}]|[A-Za-z][{_SIGN}][A-Za-z{_ACCENTED}]|ƒ\S|(?<!\S)[\xa1-\xbf][{_SIGN}]|[\xa1-\xbf]{{3}}"
)
_OVERLAP = 1024
CORRECTED = ".corrected."  # In the name of a table that is handed back, so that it never overwrites the original.


class NotLabelsError(InputError):
    """A file gives no labels. The message is the reason for skipping it."""


class DamagedError(NotLabelsError):
    """A file cannot be read in the format that it claims."""


def suffix_of(path: str) -> str:
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return suffix.lower() if dot else ""


def folder_of(path: str) -> str:
    """With a final slash, or nothing."""
    return path[: path.rfind("/") + 1]


class Document(NamedTuple):
    path: str
    read_at: ReadAt
    offset: int
    size: int
    uploaded: bool = False  # Beside the dataset, not in it.

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2].lower()

    @property
    def suffix(self) -> str:
        return suffix_of(self.path)

    @property
    def split(self) -> Split | None:
        """The one that its name mentions, as in `val_list.txt` or `trainLabels.csv`."""
        return split_of(self.path.rpartition("/")[2])

    def open(self) -> IO[bytes]:
        return window(self.read_at, self.offset, self.size)

    def read(self) -> bytes:
        return self.read_at(self.offset, self.size)

    def holds(self, pattern: re.Pattern[bytes]) -> bool:
        """Whether a short run of ASCII is anywhere in it. It is not held whole."""
        starts = range(0, self.size, CHUNK)
        parts = (self.read_at(self.offset + start, min(CHUNK + _OVERLAP, self.size - start)) for start in starts)
        return any(pattern.search(part.replace(b"\0", b"")) for part in parts)

    def head(self) -> bytes:
        """The start of the file, in which ASCII words can be looked for even if it is UTF-16."""
        return (
            self.read_at(self.offset, min(self.size, 2**16)).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
        )


def decoded(data: bytes, legacy: str | None) -> tuple[str, str]:
    """The text, and a codec that reads it again. Left to guess, the library misreads even valid UTF-8."""
    if data.isascii() and b"\0" not in data:  # A dataset may have a million small files.
        return data.decode(), "utf_8"
    from charset_normalizer import from_bytes

    order = ["utf_8", "utf_32", "utf_16", legacy or "cp1252"]
    matches = from_bytes(data, cp_isolation=order, threshold=float("inf"), preemptive_behaviour=False)
    best = min(matches, key=lambda match: [*order[:3], match.encoding].index(match.encoding), default=None)
    if best is None:
        raise DamagedError(f"it is neither Unicode nor {order[-1]} text: save it as UTF-8, or give its encoding")
    return str(best), "utf_8_sig" if best.encoding == "utf_8" and best.bom else best.encoding


def looks_garbled(text: str) -> bool:
    """Whether text read as Windows-1252 is unlike the languages that it is for, whose words are mostly ASCII."""
    return bool(_GARBLED.search(text))
