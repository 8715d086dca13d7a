import hashlib

import numpy as np
import pytest

from benchmarks.harness.samples import picture
from care_core.datasets.images.picture import Picture
from care_core.encoders.devices import choose
from care_core.encoders.loading import load_encoder
from care_core.service.storage import features
from worker import embedding

FILES = [picture(seed=seed) for seed in range(200)]


class Interrupted(Exception):
    pass


def embed(store, encoder, files, progress=lambda *_: None):
    reads = []

    def read(position):
        reads.append(position)
        return Picture(files[position])

    digests = [hashlib.sha256(data).digest() for data in files]
    embedding.fill(store.feature_db, [maker := embedding.image_maker(encoder)], digests, read, progress)
    return embedding.vectors(store.feature_db, maker, digests, read), len(reads)


def test_each_image_is_embedded_once(store, tiny_clip):
    encoder = load_encoder(tiny_clip, choose())
    first, reads = embed(store, encoder, FILES[:5] * 2)
    assert reads == 5
    second, reads = embed(store, encoder, FILES[:7])
    assert reads == 2
    assert np.array_equal(first[5:], second[:5])
    assert embed(store, load_encoder(f"{tiny_clip}@48", choose()), FILES[:7])[1] == 7


def test_an_interrupted_run_goes_on_and_equals_an_unbroken_one(store, tiny_clip, monkeypatch):
    def interrupt(made, missing):
        raise Interrupted

    monkeypatch.setattr(embedding, "SAVE_SECONDS", 0)
    encoder = load_encoder(tiny_clip, choose())
    with pytest.raises(Interrupted):
        embed(store, encoder, FILES, interrupt)
    resumed, reads = embed(store, encoder, FILES)
    assert reads == len(FILES) - encoder.batch_size
    features.forget(store.feature_db, [hashlib.sha256(data).digest() for data in FILES])
    unbroken, reads = embed(store, encoder, FILES)
    assert reads == len(FILES)
    assert np.array_equal(resumed, unbroken)
