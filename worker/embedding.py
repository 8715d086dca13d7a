"""Features for images and prompts: from the cache where it has them, and into it as they are made."""

import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from care_core.datasets.images import DECODER_VERSION, decode
from care_core.method.devices import one_thread_each
from care_core.method.encoders.base import Encoder, Vectors
from care_core.parallel import ordered_map
from care_core.service import features
from care_core.service.database import Database

Input = TypeVar("Input")
Progress = Callable[[int, int], None]  # Vectors made so far, and how many the cache lacked.

SAVE_SECONDS = 1


def embed_images(
    cache: Database, encoder: Encoder, digests: Sequence[bytes], read: Callable[[int], bytes], progress: Progress
) -> Vectors:
    """[N, D]. `read` gives the bytes of the image at a position, and is called from one thread."""

    def run(files: list[bytes]) -> Vectors:
        return encoder.embed_images(
            [encoder.preprocessing.resize(decode(data, encoder.preprocessing.size)) for data in files]
        )

    return _cached(cache, encoder, f"image {DECODER_VERSION}", digests, read, run, progress)


def embed_classes(cache: Database, encoder: Encoder, prompts: Sequence[Sequence[str]]) -> NDArray[np.float32]:
    """[C, D]: the mean over each class's prompts."""
    flat = [prompt for group in prompts for prompt in group]
    digests = [hashlib.sha256(prompt.encode()).digest() for prompt in flat]
    vectors = _cached(cache, encoder, "text", digests, flat.__getitem__, encoder.embed_texts, lambda *_: None)
    means: NDArray[np.float32] = vectors.reshape(len(prompts), -1, vectors.shape[1]).mean(axis=1, dtype=np.float32)
    return means


def _cached(
    cache: Database,
    encoder: Encoder,
    kind: str,
    digests: Sequence[bytes],
    read: Callable[[int], Input],
    run: Callable[[list[Input]], Vectors],
    progress: Progress,
) -> Vectors:
    key = hashlib.sha256(encoder.fingerprint + kind.encode()).digest()[:16]
    positions = {digest: position for position, digest in enumerate(digests)}
    known = dict(features.load(cache, key, list(positions)))
    missing = [digest for digest in positions if digest not in known]

    def batches() -> Iterator[tuple[list[bytes], list[Input]]]:
        for start in range(0, len(missing), encoder.batch_size):
            part = missing[start : start + encoder.batch_size]
            yield part, [read(positions[digest]) for digest in part]

    made, saved_at = 0, time.monotonic()
    fresh: dict[bytes, bytes] = {}
    with one_thread_each():
        for part, vectors in ordered_map(lambda batch: (batch[0], run(batch[1])), batches()):
            fresh |= {digest: vector.tobytes() for digest, vector in zip(part, vectors, strict=True)}
            made += len(part)
            if made == len(missing) or time.monotonic() - saved_at > SAVE_SECONDS:
                features.save(cache, key, fresh)
                known |= fresh
                fresh, saved_at = {}, time.monotonic()
                progress(made, len(missing))
    return np.frombuffer(bytearray().join(known[digest] for digest in digests), np.float16).reshape(len(digests), -1)
