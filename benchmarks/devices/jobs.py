"""Made-up images in a store, to be embedded as a job's are."""

import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.harness.samples import encoded
from care_core.schemas.config import JobOptions
from care_core.schemas.reading import ReadOptions
from care_core.service import scratch
from care_core.service.datasets import contents
from care_core.service.datasets.images import ImageReader
from care_core.service.db.tables import Dataset, Job
from care_core.service.queue import work
from care_core.service.settings import Settings
from care_core.service.storage.store import Store
from worker import pipeline
from worker.sharing import embed_shards


def jpegs(count: int, size: tuple[int, int]) -> Iterator[tuple[str, bytes]]:
    """Names and files. They repeat 64 smooth, grainy pictures, and a comment makes each file distinct."""
    random, files = np.random.default_rng(0), []
    for _ in range(64):
        smooth = Image.fromarray(random.integers(256, size=(6, 8, 3), dtype=np.uint8)).resize(size)
        grainy = random.normal(smooth, 8).clip(0, 255).astype(np.uint8)
        files.append(encoded(Image.fromarray(grainy), "JPEG", quality=85, comment=b"#" * 8))
    for number in random.permutation(count):
        yield f"{number % 10}/{number}.jpg", files[number % 64].replace(b"#" * 8, b"%08d" % number, 1)


def stored_job(folder: Path, files: Iterator[tuple[str, bytes]], **settings: str) -> Callable[[Sequence], None]:
    """Reads the files into a new store. Returns what embeds them with some makers, as a job's worker does."""
    with zipfile.ZipFile(archive := folder / "images.zip", "w") as target:
        for name, data in files:
            target.writestr(name, data)
    (store := Store(Settings(data_dir=folder / "data", **settings))).prepare()
    dataset_id = scratch.add_dataset(store, [archive], None, ReadOptions())
    pipeline.run(work.claim(store, Dataset, dataset_id))
    lease = work.claim(store, Job, scratch.add_job(store, dataset_id, [archive], JobOptions(), {}))
    with store.db.read() as session:
        images, reader = contents.entries(session, dataset_id), ImageReader(store, session.get(Dataset, dataset_id))
    return lambda makers: list(embed_shards(store, lease.id, lease.token, makers, images, reader))
