"""Embedding a job's images a shard at a time, on its own worker and on those that assist."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import attrgetter

from care_core.datasets.ingest import Entry
from care_core.parallel import cores
from care_core.service.datasets.images import ImageReader
from care_core.service.queue import shards
from care_core.service.storage.store import Store
from worker.embedding import Batch, Maker, make, plan
from worker.pictures import pictures

MOST_BATCHES = 4  # In a shard, for each core.


def as_stored(images: Sequence[Entry]) -> list[Entry]:
    """The order in which shards are taken, so that one read serves many images."""
    return sorted(images, key=attrgetter("offset"))


def embed_shards(
    store: Store, job_id: str, token: str, makers: Sequence[Maker], images: Sequence[Entry], read: ImageReader
) -> Iterator[int]:
    """Takes shards until none is left, without a pause between them. Yields how many images are behind it."""
    images = as_stored(images)
    take = partial(shards.take, store, job_id, token)

    def batches() -> Iterator[Batch]:
        least, left = cores() * min(maker.batch_size for maker in makers), len(images)
        # Shards shrink towards the end, so that the workers finish together.
        while taken := take(least * (MOST_BATCHES if left > 16 * least else 1), len(images)):
            shard, left = images[taken.start : taken.stop], len(images) - taken.stop
            for batch in plan(store.feature_db, makers, [image.digest for image in shard], pictures(read, shard)):
                yield batch._replace(mark=taken.start + batch.positions[-1] + 1)

    return make(store.feature_db, makers, batches())
