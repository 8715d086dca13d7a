"""Names for files and folders in an export: safe on every system, and distinct even where case is ignored."""

import hashlib
import re

from care_core.datasets.contents import composed
from care_core.datasets.images.decoding import header, without_suffix
from care_core.datasets.scanning.scan import SYSTEM_NAMES

_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*\ufffe\uffff]|^[. ]|^~(?=\$)|^_(?=_)|[. ]\Z')
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_MOST_BYTES = 200
_FILTER_BYTES = 2**24


def safe(name: str) -> str:
    """One part of a path."""
    name = _UNSAFE.sub("_", name.encode()[:_MOST_BYTES].decode(errors="ignore"))
    return f"-{name}" if not name or _RESERVED.fullmatch(name) or name.lower() in SYSTEM_NAMES else name


def image_name(file: str, data: bytes) -> tuple[str, str]:
    """The stem and the ending of an image's own name. One that has no image's ending gets its format's."""
    name = file.rpartition("/")[2]
    stem = without_suffix(name)
    if suffix := name[len(stem) :]:
        return safe(stem), suffix
    kind = str(header(data).format).lower()
    return safe(stem), "." + {"mpo": "jpg", "jpeg2000": "jp2", "dicom": "dcm"}.get(kind, kind)


class Names:
    """Remembers names in a Bloom filter, to stay in flat memory. Its rare mistake only numbers a name needlessly."""

    def __init__(self) -> None:
        self._bits = bytearray(_FILTER_BYTES)

    def take(self, name: str) -> bool:
        digest = hashlib.blake2b(composed(name).casefold().encode(), digest_size=16).digest()
        is_new = False
        for at in range(0, 16, 4):
            byte, bit = divmod(int.from_bytes(digest[at : at + 4]) % (8 * _FILTER_BYTES), 8)
            is_new |= not self._bits[byte] >> bit & 1
            self._bits[byte] |= 1 << bit
        return is_new

    def unique(self, stem: str, suffix: str = "", number: int = 2) -> str:
        """The name, numbered from `number` if it is taken."""
        name = stem + suffix
        while not self.take(name):
            name, number = f"{stem}-{number}{suffix}", number + 1
        return name
