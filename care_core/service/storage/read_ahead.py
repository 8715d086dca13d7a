"""Serves many small reads of a blob from a few large ones. On S3, each costs a request."""

import threading
from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass, field

from care_core.parallel import cores

BLOCK = 2**21  # It takes about as long to arrive as a request takes to be answered.
MISSES, REMEMBERED = 3, 64  # A block is fetched once so many of the latest reads lie in it, and never for stray ones.


@dataclass
class _Block:
    data: bytes = b""
    fetching: threading.Lock = field(default_factory=threading.Lock)


class ReadAhead:
    """For blobs that never change. Safe to call from several threads, each of which may be at a place of its own."""

    def __init__(self, fetch: Callable[[str, int, int], bytes]) -> None:
        """`fetch` takes a key, a start and a size, and stops at the blob's end."""
        self._fetch, self._lock = fetch, threading.Lock()
        self._blocks: OrderedDict[tuple[str, int], _Block] = OrderedDict()
        self._missed: deque[tuple[str, int]] = deque(maxlen=REMEMBERED)

    def read(self, key: str, start: int, size: int) -> bytes:
        number, within = divmod(start, BLOCK)
        if within + size > BLOCK or not (block := self._block((key, number))):
            return self._fetch(key, start, size)
        with block.fetching:
            block.data = block.data or self._fetch(key, number * BLOCK, BLOCK)
        return block.data[within : within + size]

    def forget(self) -> None:
        with self._lock:
            self._blocks.clear()

    def _block(self, place: tuple[str, int]) -> _Block | None:
        with self._lock:
            if place not in self._blocks:
                self._missed.append(place)
                if self._missed.count(place) < MISSES:
                    return None
                self._blocks[place] = _Block()
                if len(self._blocks) > 2 * cores():
                    self._blocks.popitem(last=False)
            self._blocks.move_to_end(place)
            return self._blocks[place]
