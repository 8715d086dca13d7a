"""From archive to labels with a cold cache: CARE beside the do-it-yourself pipeline, each as its own process."""

import argparse
import csv
import io
import os
import re
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.data.sets import Case, Row
from benchmarks.harness.printing import print_table
from benchmarks.harness.processes import CARE
from care_core.client import Client
from care_core.parallel import ordered_map
from care_core.schemas.encoders import CLIP_B32, PRESETS

SETS = {
    "clothing": ("clothing", "joint20"),
    "cifar10n": ("cifar10n", "human-random"),
    "photos": ("clothing", "joint20"),
    "cifar100-lt": ("cifar100-lt", "joint50"),
}
PHOTOS, PHOTO_CLASSES, PHOTO_SIZE = 240, 4, (3000, 4000)


def as_photo(data: bytes, grain: np.ndarray) -> bytes:
    """Enlarged to 12 megapixels, with a sensor's grain, so that it is as costly to decode as a camera's file."""
    pixels, stream = np.asarray(Image.open(io.BytesIO(data)).convert("RGB").resize(PHOTO_SIZE)), io.BytesIO()
    Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(stream, "JPEG", quality=90)
    return stream.getvalue()


def build(folder: Path, name: str, archive: Path, most: int | None) -> dict[str, str]:
    """Writes the set as class folders, and returns each file's true label."""
    case = Case(folder, *SETS[name])
    rows, convert = [row for row in case.rows if row["split"] == "train"][:most], bytes
    if name == "photos":
        common = dict(Counter(row["true_label"] for row in rows).most_common(PHOTO_CLASSES))
        rows = [row for row in rows if row["true_label"] in common and row[case.name] in common][:PHOTOS]
        grain = np.random.default_rng(0).normal(0, 4, (*PHOTO_SIZE[::-1], 1)).round().astype(np.int16)
        convert = partial(as_photo, grain=grain)

    def path(row: Row) -> str:
        return f"train/{row[case.name]}/{Path(row['file']).name}"

    with zipfile.ZipFile(folder / f"{case.dataset}.zip") as source, zipfile.ZipFile(archive, "w") as target:
        for row, data in zip(rows, ordered_map(convert, (source.read(row["file"]) for row in rows)), strict=True):
            target.writestr(path(row), data)
    return {path(row): row["true_label"] for row in rows}


def seconds_of(command: list[object], **environment: object) -> float:
    started, settings = time.perf_counter(), {name: str(value) for name, value in environment.items()}
    subprocess.run(list(map(str, command)), env=os.environ | settings, check=True, capture_output=True)
    return time.perf_counter() - started


def yourself(encoders: list[str], archive: Path, out: Path) -> float:
    return seconds_of(
        [sys.executable, "-m", "benchmarks.performance.do_it_yourself", archive, out / "labels.csv", *encoders]
    )


def ours(preset: str, precision: str, archive: Path, out: Path) -> float:
    command = [CARE, "clean", archive, "--out", out, "--preset", preset]
    return seconds_of(command, CARE_DATA_DIR=out / "store", CARE_PRECISION=precision)


def again(archive: Path, out: Path) -> float:
    """With other options, on the cache that the run in bfloat16 left."""
    command = [CARE, "clean", archive, "--out", out, "--seed", 1, "--min-confidence", 0.5]
    return seconds_of(command, CARE_DATA_DIR=out.with_name("bfloat16") / "store", CARE_PRECISION="bfloat16")


def through_rest(archive: Path, out: Path) -> float:
    """On a service that is up. Also prints how far off its time left was, once a tenth of the job was done."""
    settings = {"CARE_DATA_DIR": str(out / "store"), "CARE_PRECISION": "bfloat16", "CARE_LOG_LEVEL": "error"}
    environment = os.environ | settings
    with subprocess.Popen(
        [CARE, "serve", "--port", "0"], env=environment, stdout=subprocess.PIPE, text=True
    ) as service:
        try:
            with Client(re.search(r"http://[\d.:]+", service.stdout.readline())[0]) as client:
                time.sleep(10)
                started, seen = time.perf_counter(), []
                job = client.create_job(client.upload(archive).id)
                client.wait(job.id, lambda info: seen.append((time.perf_counter(), info)))
                for name in ("labels.csv", "report.json", "report.html", "adapter.safetensors"):
                    client.save(job.id, name, out)
                seconds = time.perf_counter() - started
        finally:
            service.terminate()
    for share in (0.1, 0.5):
        at, info = next((at, info) for at, info in seen if info.progress >= share and info.eta_seconds is not None)
        print(f"At {share:.0%}, the time left was given as {info.eta_seconds} s, and was {seen[-1][0] - at:.1f} s.")
    return seconds


# Each run, and the one whose time it is compared with.
RUNS: dict[str, tuple[Callable[[Path, Path], float], str]] = {
    "yourself": (partial(yourself, PRESETS["balanced"]), "yourself"),
    "float32": (partial(ours, "balanced", "float32"), "yourself"),
    "bfloat16": (partial(ours, "balanced", "bfloat16"), "yourself"),
    "again": (again, "bfloat16"),
    "rest": (through_rest, "bfloat16"),
    "yourself-clip": (partial(yourself, [CLIP_B32]), "yourself-clip"),
    "fast-float32": (partial(ours, "fast", "float32"), "yourself-clip"),
    "fast-bfloat16": (partial(ours, "fast", "bfloat16"), "yourself-clip"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder of benchmark data.")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS)[:3])
    parser.add_argument("--images", type=int, help="Use no more than this many of each set.")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    args, table = parser.parse_args(), []
    for name in args.sets:
        with tempfile.TemporaryDirectory() as scratch:
            truth, seconds = build(args.data, name, archive := Path(scratch, "set.zip"), args.images), {}
            for run in (run for run in RUNS if run in args.runs and (run != "rest" or name == "clothing")):
                (out := Path(scratch, run)).mkdir()
                seconds[run] = RUNS[run][0](archive, out)
                with (out / "labels.csv").open(newline="", encoding="utf-8") as labels:
                    wrong = sum(row["label"] != truth[row["file"]] for row in csv.DictReader(labels))
                ratio = seconds.get(RUNS[run][1], np.nan) / seconds[run]
                table.append([name, run, seconds[run], ratio, 100 * wrong / len(truth)])
                print(table[-1], file=sys.stderr, flush=True)
    print_table(["Set", "Run", "Seconds", "Times as fast", "Wrong labels"], table)


if __name__ == "__main__":
    main()
