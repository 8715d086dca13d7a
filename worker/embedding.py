"""Features for images and prompts: from the cache where it has them, and into it as they are made."""

import hashlib
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from care_core.datasets.images import pixel_statistics
from care_core.datasets.images.decoding import DECODER_VERSION
from care_core.datasets.images.picture import Picture
from care_core.datasets.images.rasters import Bands
from care_core.encoders.base import BATCH_SIZES, Encoder, Vectors
from care_core.encoders.devices import Compute, one_thread_each
from care_core.encoders.loading import load_encoder
from care_core.parallel import ordered_map
from care_core.service.db.database import Database
from care_core.service.storage import features
from worker import decoders

Progress = Callable[[int, int], None]  # Items done so far, and how many the cache lacked.
Read = Callable[[int], Picture | str]  # The image or the prompt at a position. Called from several threads.

SAVE_SECONDS, SAVE_ITEMS = 1, 2000  # No further batch is started during a save, so none may be long.


def _quietly(_made: int, _missing: int) -> None:
    pass


@dataclass(frozen=True)
class Maker:
    """One kind of cached vector. `prepare` shrinks one item, so that no batch of whole images is held."""

    key: bytes
    batch_size: int
    prepare: Callable[[Any], Any]
    finish: Callable[[Any], Vectors]  # From a list of what `prepare` gives, or from those arrays stacked.
    on_gpu: bool = False  # Then every maker's `prepare` may run in another process.

    def missing(self, cache: Database, digests: Sequence[bytes]) -> set[bytes]:
        return set(digests).difference(features.known(cache, self.key, digests))


class Batch(NamedTuple):
    positions: list[int]
    read: Read
    digests: list[list[bytes | None]]  # For each position and maker, or None where the cache has that vector.
    mark: int  # Told once the batch is in the cache.


def plan(cache: Database, makers: Sequence[Maker], digests: Sequence[bytes], read: Read) -> list[Batch]:
    """The batches that the cache lacks, each marked with the number of items up to its end."""
    lacking = [maker.missing(cache, digests) for maker in makers]
    wanted, size = set().union(*lacking), min(maker.batch_size for maker in makers)
    todo = {digest: position for position, digest in enumerate(digests) if digest in wanted}
    return [
        Batch(
            [todo[digest] for digest in part],
            read,
            [[digest if digest in lack else None for lack in lacking] for digest in part],
            number * size + len(part),
        )
        for number, part in enumerate(batched(todo, size, strict=False))
    ]


def make(cache: Database, makers: Sequence[Maker], batches: Iterable[Batch]) -> Generator[int]:
    """Makes the vectors, reading and decoding each item once for all the makers. At each save, yields the last mark."""
    steps = [maker.prepare for maker in makers]
    apart = any(maker.on_gpu for maker in makers) and decoders.can_start()
    processes = decoders.Decoders(steps, min(maker.batch_size for maker in makers))

    def make_one(batch: Batch) -> tuple[list[dict[bytes, bytes]], int]:
        items = zip(map(batch.read, batch.positions), (list(map(bool, own)) for own in batch.digests), strict=True)
        prepared: Sequence[Any] = processes.prepare(items) if apart else decoders.prepare(steps, items)
        made = [
            dict(
                zip(filter(None, digests), map(np.ndarray.tobytes, maker.finish(own) if len(own) else []), strict=True)
            )
            for maker, own, digests in zip(makers, prepared, zip(*batch.digests, strict=True), strict=True)
        ]
        return made, batch.mark

    def save() -> None:
        for maker, own in zip(makers, fresh, strict=True):
            features.save(cache, maker.key, own)
            own.clear()

    fresh: list[dict[bytes, bytes]] = [{} for _ in makers]
    saved_at = time.monotonic()
    with closing(processes), one_thread_each(), closing(ordered_map(make_one, batches)) as results:
        for made, mark in results:
            for own, more in zip(fresh, made, strict=True):
                own |= more
            if max(map(len, fresh)) >= SAVE_ITEMS or time.monotonic() - saved_at > SAVE_SECONDS:
                save()
                saved_at = time.monotonic()
                yield mark
    if any(fresh):
        save()
        yield mark


def fill(
    cache: Database, makers: Sequence[Maker], digests: Sequence[bytes], read: Read, progress: Progress = _quietly
) -> None:
    """Makes the vectors that the cache lacks."""
    batches = plan(cache, makers, digests, read)
    with closing(make(cache, makers, batches)) as marks:
        for mark in marks:
            progress(mark, batches[-1].mark)


def vectors(cache: Database, maker: Maker, digests: Sequence[bytes], read: Read) -> Vectors:
    """[N, D], made where the cache lacks them."""
    rows = {digest: position for position, digest in enumerate(digests)}
    table, wanted = np.empty((0, 0), np.float16), set(rows)
    while True:
        for digest, data in features.load(cache, maker.key, list(wanted)):
            if not table.size:
                table = np.empty((len(digests), len(data) // table.itemsize), np.float16)
            table[rows[digest]] = np.frombuffer(data, np.float16)
            wanted.remove(digest)
        if not wanted:
            break
        fill(cache, [maker], digests, read)
    copies = [position for position, digest in enumerate(digests) if rows[digest] != position]
    table[copies] = table[[rows[digests[position]] for position in copies]]
    return table


def _key(fingerprint: bytes, kind: str) -> bytes:
    return hashlib.sha256(fingerprint + kind.encode()).digest()[:16]


def _decoded(bands: Bands) -> str:
    """What besides its bytes decides an image's pixels."""
    return " ".join(map(str, [DECODER_VERSION, *bands]))


def image_maker(encoder: Encoder, bands: Bands = ()) -> Maker:
    key, resizing = _key(encoder.fingerprint, f"image {_decoded(bands)}"), encoder.preprocessing.resizing
    if encoder.compute.device.type == "cpu":
        return Maker(key, encoder.batch_size, resizing.of_picture, encoder.embed_images)
    return Maker(key, encoder.batch_size, resizing.canvas, encoder.embed_canvases, on_gpu=True)


def statistics_maker(bands: Bands) -> Maker:
    key = _key(b"", f"looks {pixel_statistics.VERSION} {_decoded(bands)}")
    return Maker(key, max(BATCH_SIZES.values()), pixel_statistics.measure, np.asarray)


def load_for_embedding(names: Sequence[str], compute: Compute, bands: Bands) -> tuple[list[Encoder], list[Maker]]:
    """The encoders, loaded and hashed side by side, and the makers of the pixel statistics and of their features."""

    def load(name: str) -> tuple[Encoder, Maker]:
        return (encoder := load_encoder(name, compute)), image_maker(encoder, bands)

    encoders, makers = zip(*ordered_map(load, names), strict=True)
    return list(encoders), [statistics_maker(bands), *makers]


def prompt_digests(prompts: Sequence[Sequence[str]]) -> list[bytes]:
    return [hashlib.sha256(prompt.encode()).digest() for group in prompts for prompt in group]


def embed_classes(cache: Database, encoder: Encoder, prompts: Sequence[Sequence[str]]) -> NDArray[np.float32]:
    """[C, D]: the mean over each class's prompts."""
    flat = [prompt for group in prompts for prompt in group]
    maker = Maker(_key(encoder.fingerprint, "text"), encoder.batch_size, str, encoder.embed_texts)
    table = vectors(cache, maker, prompt_digests(prompts), flat.__getitem__)
    means: NDArray[np.float32] = table.reshape(len(prompts), -1, table.shape[1]).mean(axis=1, dtype=np.float32)
    return means
