"""Turns every image and class into a vector for each of the job's encoders."""

from functools import partial

from care_core.method.cleaning import Features
from care_core.method.encoders import load_encoder
from care_core.method.tuning.adaptformer import find_blocks
from worker.embedding import embed_classes, embed_images
from worker.image_bytes import image_bytes
from worker.stages.load import JobState


def run(state: JobState) -> None:
    cache = state.lease.store.feature_db
    encoders = [load_encoder(name, state.compute) for name in state.config.encoder_names]
    if state.config.tuning == "adaptformer":
        find_blocks(encoders[0])  # Refuses another kind of model before any time is spent.
        state.tuned = encoders[0]
    digests = [image.digest for image in state.images]
    prompts = [state.config.prompts(name) for name in state.classes]
    total, before = sum(encoder.cost for encoder in encoders), 0

    def report(before: int, cost: int, made: int, missing: int) -> None:
        state.reporter((before + cost * made / missing) / total)

    with image_bytes(state) as read:
        for encoder in encoders:
            features = Features(embed_images(cache, encoder, digests, read, partial(report, before, encoder.cost)))
            if encoder.text:
                features = Features(features.images, embed_classes(cache, encoder, prompts), encoder.text.scale)
            state.features[encoder.name] = features
            before += encoder.cost
