"""Threads for work that releases the GIL: decoding, hashing and inference."""

import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor

MAX_THREADS = 32


def cores() -> int:
    return min(os.process_cpu_count() or 1, MAX_THREADS)


def ordered_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], ahead: int = 0
) -> Generator[Result]:
    """Reads only a little ahead, so that memory stays flat."""
    with ThreadPoolExecutor(threads := cores()) as pool:
        yield from pool.map(function, items, buffersize=max(ahead, 2 * threads))
