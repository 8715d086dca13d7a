"""How many small images a second a worker can read, decode, measure and cache for encoders that cost nothing.

python -m benchmarks.devices.feeding [--images 20000] [--blob-url s3://BUCKET/PREFIX]
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from care_core.encoders.resizing import Resizing
from care_core.parallel import cores

TARGET = 1000  # Images a second, on two cores.
DEFAULT_ENCODERS = {224: 512, 168: 1536}  # Their resolutions, and their features' widths.


def as_an_attempt(function: Callable, *arguments: object) -> object:
    """Runs it in a child process, as a worker runs a job. Only there are images decoded by further processes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _feed(count: int, settings: dict[str, str]) -> tuple[float, float]:
    """Seconds on the clock, and of processor time."""
    # Here, since each process that decodes images imports this module.
    from benchmarks.devices.jobs import jpegs, stored_job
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
