"""Processes that decode images for a GPU, which threads cannot keep fed: small images hold the GIL too much."""

import multiprocessing
import signal
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import batched, chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from care_core.datasets.images.pixel_limit import lift_pillows_limit
from care_core.errors import CareError

Step = Callable[[Any], Any]  # From an item to an array, which has one shape for all items.
Wanted = tuple[Any, Sequence[bool]]  # An item, and which of the steps it needs.
Table = tuple[Any, np.dtype[Any], tuple[int, ...]]  # Shared memory, and the type and shape of a row in it.

ITEMS_AT_ONCE = 4


def prepare(steps: Sequence[Step], items: Iterable[Wanted]) -> list[list[Any]]:
    """Each step's results, for the items that need it."""
    results: list[list[Any]] = [[] for _ in steps]
    for item, needs in items:
        for step, needed, own in zip(steps, needs, results, strict=True):
            if needed:
                own.append(step(item))
    return results


def can_start() -> bool:
    """A new process runs its parent's script again. One that got this far in a process of ours has a guard."""
    return multiprocessing.parent_process() is not None and not multiprocessing.current_process().daemon


class Decoders:
    """A process for each thread that asks. Each ends with this one, however that ends."""

    def __init__(self, steps: Sequence[Step], most: int) -> None:
        """`most` is the number of items in a batch."""
        self._steps, self._most = steps, most
        self._own: dict[int, _Decoder] = {}

    def prepare(self, items: Iterable[Wanted]) -> list[NDArray[Any]]:
        """As the function does. The results hold until the thread's next call."""
        items, thread = iter(items), threading.get_ident()
        if thread not in self._own:
            first = next(items)
            self._own[thread] = _Decoder(self._steps, [step(first[0]) for step in self._steps], self._most)
            items = chain([first], items)
        return self._own[thread].prepare(items)

    def close(self) -> None:
        for decoder in self._own.values():
            decoder.process.kill()
            decoder.process.join()


class _Decoder:
    def __init__(self, steps: Sequence[Step], samples: Sequence[NDArray[Any]], most: int) -> None:
        context = multiprocessing.get_context("spawn")
        # Unlike named shared memory, this leaves nothing behind a kill, and makes do with a container's small /dev/shm.
        tables = [(context.RawArray("B", most * sample.nbytes), sample.dtype, sample.shape) for sample in samples]
        self._tables, (self._pipe, theirs) = _arrays(tables), context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, steps, tables), daemon=True)
        self.process.start()
        theirs.close()

    def prepare(self, items: Iterable[Wanted]) -> list[NDArray[Any]]:
        for some in chain(batched(items, ITEMS_AT_ONCE, strict=False), [()]):
            with suppress(ConnectionError):  # Told below.
                self._pipe.send(some)
        try:
            answer = self._pipe.recv()
        except EOFError, ConnectionError:
            raise CareError("A process that decodes images was killed, most likely for want of memory.") from None
        if isinstance(answer, Exception):
            raise answer
        return [table[:count] for table, count in zip(self._tables, answer, strict=True)]


def _arrays(tables: Sequence[Table]) -> list[NDArray[Any]]:
    return [np.frombuffer(memory, dtype).reshape(-1, *shape) for memory, dtype, shape in tables]


def _serve(pipe: Any, steps: Sequence[Step], tables: Sequence[Table]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    lift_pillows_limit()
    arrays = _arrays(tables)
    with suppress(EOFError, ConnectionError):
        while True:
            counts, failure = [0] * len(steps), None
            while some := pipe.recv():
                try:
                    for number, rows in enumerate(prepare(steps, some)):
                        for row in rows:
                            arrays[number][counts[number]] = row
                            counts[number] += 1
                except Exception as error:  # The sender reads no answer before the batch's end.
                    failure = failure or error
            pipe.send(failure or counts)
