"""How many small images a second a worker can read, decode, measure and cache for encoders that cost nothing.

python -m benchmarks.devices.feeding [--images 20000] [--blob-url s3://BUCKET/PREFIX]
"""

import argparse
import multiprocessing
import os
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.harness.samples import encoded
from care_core.encoders.resizing import Resizing
from care_core.parallel import cores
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

TARGET = 1000  # Images a second, on two cores.
DEFAULT_ENCODERS = {224: 512, 168: 1536}  # Their resolutions, and their features' widths.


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
    from worker.sharing import embed_shards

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


def as_an_attempt(function: Callable, *arguments: object) -> object:
    """Runs it in a child process, as a worker runs a job. Only there are images decoded by further processes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _feed(count: int, settings: dict[str, str]) -> tuple[float, float]:
    """Seconds on the clock, and of processor time."""
    from care_core.encoders.base import BATCH_SIZES
    from worker.embedding import Maker, statistics_maker

    def stand_in(side: int, width: int) -> Maker:
        resize, features = Resizing(side, "bicubic", True, 1).canvas, np.ones((BATCH_SIZES["cuda"], width), "f2")
        return Maker(b"%16d" % side, len(features), resize, lambda pixels: features[: len(pixels)], on_gpu=True)

    with tempfile.TemporaryDirectory() as folder:
        embed = stored_job(Path(folder), jpegs(count, (32, 32)), **settings)
        started, before = time.perf_counter(), sum(os.times()[:4])
        embed([statistics_maker(()), *(stand_in(*encoder) for encoder in DEFAULT_ENCODERS.items())])
        return time.perf_counter() - started, sum(os.times()[:4]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=20_000)
    parser.add_argument("--blob-url", help="An s3:// prefix to store the images under, in place of a folder.")
    args = parser.parse_args()
    seconds, used = as_an_attempt(_feed, args.images, {"blob_url": args.blob_url} if args.blob_url else {})
    print(f"{args.images / seconds:,.0f} images a second on {cores()} cores. The target on two is {TARGET:,}.")
    print(f"Each took {1000 * used / args.images:.2f} ms of processor time.")


if __name__ == "__main__":
    main()
