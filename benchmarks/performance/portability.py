"""Whether a downloaded adapter and the ONNX file give a worker's predictions, for both tunings."""

import argparse
import csv
import os
import subprocess
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from benchmarks.data.sets import Case
from benchmarks.harness.manual import onnx_example
from benchmarks.harness.printing import print_table
from benchmarks.harness.processes import CARE, Service
from benchmarks.harness.samples import write_files
from care_core import Client

IMAGES = 300  # To train on, and as many others to predict.
JOBS = {"head": {}, "adaptformer": {"method": "care", "tuning": "adaptformer", "epochs": 3}}

Answers = tuple[np.ndarray, np.ndarray]  # Labels and their confidence.


def read(table: Path) -> Answers:
    rows = list(csv.DictReader(table.read_text().splitlines()))
    return np.array([row["suggested_label"] for row in rows]), np.array([float(row["confidence"]) for row in rows])


def by_command(care: str, folder: Path, precision: str) -> Answers:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = [care, "predict", "adapter.safetensors", "new", "--out", "local.csv"]
    subprocess.run(command, cwd=folder, env=environment | {"CARE_PRECISION": precision}, check=True)
    return read(folder / "local.csv")


def by_onnx(folder: Path) -> Answers:
    predict, paths = onnx_example(folder), sorted((folder / "new").iterdir())
    parts = [predict(paths[start : start + 32]) for start in range(0, len(paths), 32)]
    return np.concatenate([labels for labels, _ in parts]), np.concatenate([table.max(1) for _, table in parts])


def compare(one: Answers, other: Answers) -> list[str]:
    same, gaps = one[0] == other[0], np.abs(one[1] - other[1])
    doubted = "" if same.all() else f"{np.maximum(one[1], other[1])[~same].max():.2f}"
    return [f"{same.sum()} of {len(same)}", f"{gaps.mean():.4f}", f"{gaps.max():.4f}", doubted]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder of benchmark data.")
    parser.add_argument("--care", default=CARE, help="The care command of another environment, to load the adapter.")
    args, table = parser.parse_args(), []
    rows = np.random.default_rng(0).permutation(Case(args.data, "clothing", "joint20").rows)
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(args.data / "clothing.zip") as images:
        files = {f"old/{row['joint20']}/{row['file']}": images.read(row["file"]) for row in rows[:IMAGES]}
        files |= {f"new/{row['file']}": images.read(row["file"]) for row in rows[-IMAGES:]}
        folder = write_files(Path(scratch), files)
        service = Service(folder)
        try:
            with Client(service.url) as client:
                dataset = client.upload(folder / "old")
                for tuning, options in JOBS.items():
                    job = client.wait(client.create_job(dataset.id, **options).id)
                    client.download(job.id, folder)
                    client.predict(job.id, folder / "new", folder / "worker.csv")
                    client.onnx(job.id, folder)
                    worker, onnx = read(folder / "worker.csv"), by_onnx(folder)
                    pairs = {
                        f"Adapter and worker, {client.report(job.id).device}": (
                            by_command(args.care, folder, "auto"),
                            worker,
                        ),
                        "ONNX and adapter in float32": (onnx, by_command(args.care, folder, "float32")),
                        "ONNX and worker": (onnx, worker),
                    }
                    table += [[f"`{tuning}`", title, *compare(*pair)] for title, pair in pairs.items()]
        finally:
            service.stop()
    print_table(["Tuning", "Compared", "Same label", "Mean gap", "Largest gap", "Surest that differs"], table)


if __name__ == "__main__":
    main()
