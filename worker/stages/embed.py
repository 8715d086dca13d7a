"""Turns every image and class into a vector for each of the job's encoders."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from care_core.errors import InputError
from care_core.method.cleaning import Features
from care_core.method.encoders import load_encoder
from worker.embedding import embed_classes, embed_images
from worker.stages.load import JobState


def run(state: JobState) -> None:
    cache = state.lease.store.feature_db
    encoders = [load_encoder(name, state.compute) for name in state.config.encoder_names]
    if state.config.method == "care" and encoders[0].text is None:
        raise InputError(f"The care method needs an open_clip encoder first, and {encoders[0].name} reads no text.")
    digests = [image.digest for image in state.images]
    prompts = [state.config.prompts(name) for name in state.classes]
    total, before = sum(encoder.cost for encoder in encoders), 0

    def report(before: int, cost: int, made: int, missing: int) -> None:
        state.reporter((before + cost * made / missing) / total)

    with _reader(state) as read:
        for encoder in encoders:
            features = Features(embed_images(cache, encoder, digests, read, partial(report, before, encoder.cost)))
            if encoder.text:
                features = Features(features.images, embed_classes(cache, encoder, prompts), encoder.text.scale)
            state.features[encoder.name] = features
            before += encoder.cost


@contextmanager
def _reader(state: JobState) -> Iterator[Callable[[int], bytes]]:
    dataset = state.dataset

    def from_folder(position: int) -> bytes:
        image = state.images[position]
        path = Path(str(dataset.local_path), dataset.root, image.file)
        if not path.is_file() or hashlib.sha256(data := path.read_bytes()).digest() != image.digest:
            raise InputError(f"{image.file!r} changed while it was being cleaned. Run the command again.")
        return data

    def from_pack(position: int) -> bytes:
        pack.seek(state.images[position].offset)
        return pack.read(state.images[position].size)

    if dataset.local_path and Path(dataset.local_path).is_dir():
        yield from_folder
    else:
        with state.lease.store.blobs.open(dataset.pack_key) as pack:
            yield from_pack
