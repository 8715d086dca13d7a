"""Features for images and prompts: from the cache where it has them, and into it as they are made."""

import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from care_core.datasets.images import pixel_statistics
from care_core.datasets.images.decoding import DECODER_VERSION
from care_core.datasets.images.picture import Picture
from care_core.datasets.images.rasters import Bands
from care_core.encoders.base import Encoder, Vectors
from care_core.encoders.devices import Compute, one_thread_each
from care_core.encoders.loading import load_encoder
from care_core.parallel import ordered_map
from care_core.service.db.database import Database
from care_core.service.storage import features

Progress = Callable[[int, int], None]  # Items done so far, and how many the cache lacked.
Read = Callable[[int], Picture | str]  # The image or the prompt at a position. Called from several threads.

SAVE_SECONDS = 1


def _quietly(_made: int, _missing: int) -> None:
    pass


@dataclass(frozen=True)
class Maker:
    """One kind of cached vector. `prepare` shrinks one item, so that no batch of whole images is held."""

    key: bytes
    batch_size: int
    prepare: Callable[[Any], Any]
    finish: Callable[[list[Any]], Vectors]

    def missing(self, cache: Database, digests: Sequence[bytes]) -> set[bytes]:
        return set(digests).difference(features.known(cache, self.key, digests))


def fill(
    cache: Database, makers: Sequence[Maker], digests: Sequence[bytes], read: Read, progress: Progress = _quietly
) -> None:
    """Makes the vectors that the cache lacks, reading and decoding each item once for all the makers."""
    lacking = [maker.missing(cache, digests) for maker in makers]
    wanted = set().union(*lacking)
    todo = list({digest: position for position, digest in enumerate(digests) if digest in wanted}.items())
    size = min(maker.batch_size for maker in makers)

    def make(start: int) -> list[dict[bytes, bytes]]:
        prepared: list[dict[bytes, Any]] = [{} for _ in makers]
        for digest, position in todo[start : start + size]:
            item = read(position)
            for maker, lack, own in zip(makers, lacking, prepared, strict=True):
                if digest in lack:
                    own[digest] = maker.prepare(item)
        return [
            dict(zip(own, map(np.ndarray.tobytes, maker.finish(list(own.values()))), strict=True)) if own else {}
            for maker, own in zip(makers, prepared, strict=True)
        ]

    fresh: list[dict[bytes, bytes]] = [{} for _ in makers]
    saved_at = time.monotonic()
    with one_thread_each():
        for number, made in enumerate(ordered_map(make, range(0, len(todo), size)), start=1):
            for own, more in zip(fresh, made, strict=True):
                own |= more
            if number * size >= len(todo) or time.monotonic() - saved_at > SAVE_SECONDS:
                for maker, own in zip(makers, fresh, strict=True):
                    features.save(cache, maker.key, own)
                    own.clear()
                saved_at = time.monotonic()
                progress(min(number * size, len(todo)), len(todo))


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
    key, preprocessing = _key(encoder.fingerprint, f"image {_decoded(bands)}"), encoder.preprocessing
    return Maker(
        key, encoder.batch_size, lambda item: preprocessing.resize(item.at(preprocessing.size)), encoder.embed_images
    )


def statistics_maker(bands: Bands) -> Maker:
    key = _key(b"", f"looks {pixel_statistics.VERSION} {_decoded(bands)}")
    return Maker(key, 128, pixel_statistics.measure, np.stack)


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
