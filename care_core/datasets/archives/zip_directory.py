"""A zip's entries, one at a time. `ZipFile` would load the whole directory, at 500 bytes of memory an entry."""

import struct
from collections.abc import Iterator
from typing import IO, Any, cast
from zipfile import BadZipFile, ZipExtFile, ZipInfo

from care_core.datasets.archives.streams import ReadAt, window

# The records of PKWARE's APPNOTE, section 4.3, with only the fields that are used.
_END = struct.Struct("<4s6xHLL2x")
_END_64 = struct.Struct("<4s28xQQQ20x")  # With the locator that follows it.
_ENTRY = struct.Struct("<4s4xHH4xLLLHHH4xLL")
_LOCAL = struct.Struct("<4s22xHH")
_IN_ZIP64 = 0xFFFFFFFF


class ZipDirectory:
    def __init__(self, read_at: ReadAt, size: int) -> None:
        self._read_at = read_at
        start = max(0, size - 2**16 - _END.size - _END_64.size)
        tail = read_at(start, size - start)
        if (end := tail.rfind(b"PK\5\6", 0, len(tail) - _END.size + 4)) < 0:
            raise BadZipFile("it has no directory")
        _, self.count, self._size, self._start = _END.unpack_from(tail, end)
        if end >= _END_64.size and tail.startswith(b"PK\6\6", end - _END_64.size):
            _, self.count, self._size, self._start = _END_64.unpack_from(tail, end - _END_64.size)
        if self._start + self._size > size:
            raise BadZipFile("its directory lies past its end")

    def __iter__(self) -> Iterator[ZipInfo]:
        with window(self._read_at, self._start, self._size) as records:
            while record := records.read(_ENTRY.size):
                flags, method, crc, packed, size, *lengths, attributes, offset = _fields(_ENTRY, record, b"PK\1\2")
                name, extra, _ = (records.read(length) for length in lengths)
                entry = ZipInfo(name.decode())
                entry.flag_bits, entry.compress_type, entry.CRC, entry.external_attr = flags, method, crc, attributes
                wide = _zip64_values(extra)
                entry.file_size, entry.compress_size, entry.header_offset = (
                    next(wide, value) if value == _IN_ZIP64 else value for value in (size, packed, offset)
                )
                if entry.header_offset > self._start or entry.compress_size > self._start:
                    raise BadZipFile("an entry lies past its end")
                yield entry

    def open(self, entry: ZipInfo) -> IO[bytes]:
        lengths = _fields(_LOCAL, self._read_at(entry.header_offset, _LOCAL.size), b"PK\3\4")
        data = window(self._read_at, entry.header_offset + _LOCAL.size + sum(lengths), entry.compress_size)
        return cast(IO[bytes], ZipExtFile(data, "r", entry))


def _fields(layout: struct.Struct, record: bytes, signature: bytes) -> tuple[Any, ...]:
    if len(record) < layout.size or not record.startswith(signature):
        raise BadZipFile("a header is damaged")
    return layout.unpack(record)[1:]


def _zip64_values(extra: bytes) -> Iterator[int]:
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        if kind == 1:
            yield from (int.from_bytes(extra[at : at + 8], "little") for at in range(4, 4 + size, 8))
        extra = extra[4 + size :]
