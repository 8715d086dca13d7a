"""Turns every image and class into a vector for each of the job's encoders."""

import time
from bisect import bisect_left
from collections.abc import Sequence

from care_core.models.training.adaptformer import find_blocks
from care_core.service.db.database import insert_new
from care_core.service.db.tables import Prompt
from care_core.service.queue import shards
from care_core.tensors.views import Features
from worker.embedding import (
    Maker,
    embed_classes,
    fill,
    load_for_embedding,
    prompt_digests,
    statistics_maker,
    vectors,
)
from worker.pictures import pictures
from worker.sharing import as_stored, embed_shards
from worker.stages.state import JobState


def load_weights(state: JobState) -> None:
    """A stage of its own, since a first job downloads them."""
    store, digests = state.lease.store, [item.digest for item in state.items]
    # Whether the images are new can be told without an encoder, so the other workers load theirs meanwhile.
    if len(statistics_maker(state.reader.bands).missing(store.feature_db, digests)) > store.settings.small_job_images:
        shards.call_for_help(state.lease, str(state.compute))
    state.encoders, state.makers = load_for_embedding(state.config.encoder_names, state.compute, state.reader.bands)
    if state.config.tuning == "adaptformer":
        find_blocks(state.encoders[0])  # Refuses another kind of model before any time is spent.


def run(state: JobState) -> None:
    cache, few, makers = state.lease.store.feature_db, state.lease.store.settings.small_job_images, state.makers
    digests, read = [item.digest for item in state.items], pictures(state.reader, state.items)
    unembedded = set().union(*(maker.missing(cache, digests) for maker in makers[1:]))
    state.embedded, missing = len(unembedded), unembedded | makers[0].missing(cache, digests)
    if len(missing) > few:
        _share_out(state, makers, [at for at, item in enumerate(as_stored(state.items)) if item.digest in missing])
        fill(cache, makers, digests, read)  # What a helper that died left undone.
    elif missing:
        fill(cache, makers, digests, read, lambda made, total: state.reporter(made / total))
    state.pixel_statistics, *tables = (vectors(cache, maker, digests, read) for maker in makers)

    prompts = [state.config.prompts(name) for name in state.class_map.classes]
    with state.lease.write() as (session, job):
        rows = [{"dataset_id": job.dataset_id, "digest": digest} for digest in sorted(prompt_digests(prompts))]
        insert_new(session, Prompt, rows)
    for encoder, table in zip(state.encoders, tables, strict=True):
        text = (embed_classes(cache, encoder, prompts), encoder.text.scale) if encoder.text and prompts else ()
        state.features[encoder.name] = Features(table, *text)


def _share_out(state: JobState, makers: Sequence[Maker], missing: Sequence[int]) -> None:
    lease, compute = state.lease, str(state.compute)
    shards.call_for_help(lease, compute)
    for position in embed_shards(lease.store, lease.id, lease.token, makers, state.items, state.reader):
        state.reporter(bisect_left(missing, position) / len(missing))
        shards.call_for_help(lease, compute)  # Workers may have joined since.
    while shards.still_helping(lease):
        time.sleep(0.1)
