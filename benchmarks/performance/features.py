"""Times every feature through REST and the command, on a synthetic dataset and on one ten times its size.

The encoder is CLIP at 32 pixels, so that everything else shows.
"""

import argparse
import io
import os
import re
import subprocess
import tempfile
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, get_args

import numpy as np
from PIL import Image

from benchmarks.harness.printing import print_table
from benchmarks.harness.processes import CARE
from care_core.client import Client
from care_core.schemas.encoders import CLIP_B32
from care_core.schemas.formats import ExportName

CLASSES, ENCODER = 20, f"{CLIP_B32}@32"


def build(archive: Path, count: int, seed: int) -> Path:
    """Noisy copies of a pattern for each class, with a label table of which a fifth is drawn at random."""
    patterns, random = np.random.default_rng(0).uniform(0, 255, (CLASSES, 4, 4, 3)), np.random.default_rng(seed)
    rows = ["file,label"]
    with zipfile.ZipFile(archive, "w") as target:
        for number, true in enumerate(random.integers(CLASSES, size=count)):
            pixels, stream = random.normal(patterns[true], 40).clip(0, 255).astype(np.uint8), io.BytesIO()
            Image.fromarray(pixels).resize((64, 64)).save(stream, "JPEG")
            target.writestr(f"images/{number}.jpg", stream.getvalue())
            rows.append(f"images/{number}.jpg,class {random.integers(CLASSES) if random.random() < 0.2 else true}")
        target.writestr("labels.csv", "\n".join(rows))
    return archive


def measure(folder: Path, count: int) -> dict[str, float]:
    seconds: dict[str, float] = {}

    def timed(name: str, action: Callable[[], Any]) -> Any:
        started, result = time.perf_counter(), action()
        seconds[name] = time.perf_counter() - started
        return result

    def command(name: str, *arguments: object) -> None:
        run = partial(subprocess.run, [CARE, *map(str, arguments)], env=environment, check=True, capture_output=True)
        timed(f"`care {name}`", run)

    archive, batch = build(folder / "set.zip", count, 1), build(folder / "batch.zip", count // 10, 2)
    environment = os.environ | {"CARE_DATA_DIR": str(folder / "store"), "CARE_LOG_LEVEL": "error"}
    with subprocess.Popen(
        [CARE, "serve", "--port", "0"], env=environment, stdout=subprocess.PIPE, text=True
    ) as service:
        try:
            url = timed("Start-up", lambda: re.search(r"http://[\d.:]+", service.stdout.readline())[0])
            time.sleep(5)
            with Client(url) as client:
                dataset = timed("Upload", lambda: client.upload(archive))
                timed("Ingest", lambda: client.wait_for_dataset(dataset.id))
                job = timed("First job", lambda: client.wait(client.create_job(dataset.id, encoders=[ENCODER]).id))
                timed("Grid page", lambda: client.review(job.id, limit=60))
                timed("Decide on all", lambda: client.decide(job.id, "accept", selection={}))
                timed("Clean again", lambda: client.wait(client.clean_again(job.id).id))
                for name in ("report.json", "report.html", "model-card.md", "adapter.safetensors"):
                    timed(f"`{name}`", partial(client.save, job.id, name, folder))
                for name in get_args(ExportName):
                    timed(f"Export `{name}`", partial(client.export, job.id, name, folder / "export"))
                timed("Predict a tenth", lambda: client.predict(job.id, batch, folder / "predicted.csv"))
                command("export csv", "export", job.id, "csv", "--server", url, "--out", folder / "out")
                command("clean, cached", "clean", archive, "--out", folder / "out", "--encoders", ENCODER)
                timed("Delete", lambda: client.delete_dataset(dataset.id))
        finally:
            service.terminate()
    command("--help", "--help")
    command("inspect", "inspect", archive)
    command("predict", "predict", folder / "adapter.safetensors", batch)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=1000)
    counts, columns = [parser.parse_args().images * factor for factor in (1, 10)], []
    for count in counts:
        with tempfile.TemporaryDirectory() as folder:
            columns.append(measure(Path(folder), count))
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    print_table(["Seconds", *(f"{count:,} images" for count in counts)], rows)


if __name__ == "__main__":
    main()
