"""Time and peak memory of reading datasets into a store, and of refusing input past a limit.

python -m benchmarks.performance.ingest [--sizes 20000 200000] [--layouts zip table] [--no-refusals] [--cpu-time]

The inputs are made up. Each is read in a process of its own, by the worker's pipeline with SQLite.
"""

import argparse
import io
import json
import os
import re
import struct
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from pathlib import Path

from care_core.service.datasets import contents

CLASSES = 100
GIB = 2**30
CPU_TIME = "INGEST_CPU_TIME"


def images(count):
    """Distinct JPEGs of 32 by 32 pixels, as (name, class, bytes)."""
    import numpy as np
    from PIL import Image

    stream = io.BytesIO()
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (32, 32, 3), np.uint8)).save(stream, "JPEG")
    return ((f"{at:012}.jpg", at % CLASSES, stream.getvalue() + at.to_bytes(4)) for at in range(count))


def write_zip(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files:
            archive.writestr(name, data)


def add_to_tar(archive, name, stream, size):
    entry = tarfile.TarInfo(name)
    entry.size = size
    archive.addfile(entry, stream)
    archive.members.clear()


def class_folders(count):
    return ((f"train/class{label}/{name}", data) for name, label, data in images(count))


def as_zip(path, count):
    write_zip(path, class_folders(count))


def as_folder(path, count):
    for name, data in class_folders(count):
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(data)


def as_table(path, count):
    write_zip(path, ((f"images/{name}", data) for name, _, data in images(count)))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(
            "train.csv", "id,label\n" + "".join(f"{name[:-4]},c{label}\n" for name, label, _ in images(count))
        )


def as_webdataset(path, count):
    with tarfile.open(path, "w") as archive:
        for name, label, data in images(count):
            for member, content in ((name, data), (name.replace("jpg", "cls"), b"%d" % label)):
                add_to_tar(archive, member, io.BytesIO(content), len(content))


def write_parquet(path, columns, **options):
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table(columns), path, **options)


def as_parquet(path, count):
    """All in one row group, the hardest case for memory."""
    cells = [{"bytes": data, "path": name} for name, _, data in images(count)]
    write_parquet(path, {"image": cells, "label": [label for _, label, _ in images(count)]})


LAYOUTS = {"zip": as_zip, "folder": as_folder, "table": as_table, "webdataset": as_webdataset, "parquet": as_parquet}


def zeros_in_zip(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(8):
            archive.writestr(f"cat/{number}.png", bytes(GIB // 8))


def zeros_in_tar(path):
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        for number in range(1024):
            add_to_tar(archive, f"cat/{number}.png", io.BytesIO(bytes(2**20)), 2**20)


def zeros_in_shard(path):
    zeros_in_tar(path)
    write_zip(path, [("shard.tar.gz", path.read_bytes())])


def directory_alone(path, count=1_000_000, claimed=None):
    entry = struct.pack("<4s24xH16x", b"PK\1\2", 5) + b"a.png"
    start, size = 30, len(entry) * count
    end = struct.pack("<4s28xQQQ20x4s18x", b"PK\6\6", claimed or count, size, start, b"PK\5\6")
    path.write_bytes(b"PK\3\4".ljust(start, b"\0") + entry * count + end)


def one_image_repeated(path):
    import pyarrow as pa

    column = pa.DictionaryArray.from_arrays(pa.array([0] * 10_000), pa.array([bytes(2**23)]))
    write_parquet(
        path,
        {"image": column},
        compression="zstd",
        store_schema=False,
        write_statistics=False,
        dictionary_pagesize_limit=GIB,
    )


def huge_picture(path):
    from PIL import Image

    Image.new("1", (40_000, 40_000)).save(path, "PNG")


# Each with the settings that it needs to be past a limit at a size that is quick to make.
REFUSALS = {
    "1 GiB of zeros in a zip": (zeros_in_zip, {}),
    "1 GiB of zeros in a tar.gz": (zeros_in_tar, {}),
    "That tar.gz inside a zip": (zeros_in_shard, {}),
    "A Parquet page of 1 GiB of zeros": (
        lambda path: write_parquet(
            path, {"image": [bytes(GIB)]}, compression="zstd", use_dictionary=False, write_statistics=False
        ),
        {},
    ),
    "80 GiB from a Parquet dictionary": (one_image_repeated, {}),
    "A zip that lists 21 million files": (lambda path: directory_alone(path, claimed=21_000_000), {}),
    "A zip that claims 1 file and lists a million": (lambda path: directory_alone(path, claimed=1), {"FILES": 100_000}),
    "20,000 images past 10 MB": (lambda path: as_zip(path, 20_000), {"DATASET_BYTES": 10**7}),
    "A table of 100 MB": (lambda path: write_zip(path, [("a.csv", b"a,b\n" * 25_000_000)]), {"TABLE_BYTES": 10**7}),
    "An image of 1.6 billion pixels": (huge_picture, {}),
    "100 classes": (lambda path: as_zip(path, 1000), {"CLASSES": 50}),
}


def read(path):
    from care_core.service.datasets import datasets
    from care_core.service.db.tables import Dataset
    from care_core.service.queue import work
    from care_core.service.settings import Settings
    from care_core.service.storage.store import Store
    from worker import pipeline

    store = Store(Settings.load())
    store.prepare()
    dataset = datasets.create(store, Dataset(name=path.name, local_path=str(path), options={}))
    started, used = time.perf_counter(), time.process_time()
    pipeline.run(work.claim(store, Dataset, dataset.id))
    seconds = time.process_time() - used if os.environ.get(CPU_TIME) else time.perf_counter() - started
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6
    with store.db.read() as session:
        row = session.get(Dataset, dataset.id)
        print(json.dumps([seconds, peak, row.images, len(contents.class_names(session, row.id)), row.error]))


def measure(make, limits):
    with tempfile.TemporaryDirectory() as folder:
        make(path := Path(folder, "dataset"))
        settings = {f"CARE_MAX_{name}": str(value) for name, value in limits.items()}
        settings |= {"CARE_DATA_DIR": f"{folder}/store", "CARE_LEASE_SECONDS": "3600"}
        command = [sys.executable, "-m", "benchmarks.performance.ingest", "--read", path]
        return json.loads(subprocess.run(command, env=os.environ | settings, stdout=subprocess.PIPE, check=True).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[20_000, 200_000])
    parser.add_argument("--layouts", nargs="*", choices=LAYOUTS, default=list(LAYOUTS))
    parser.add_argument("--refusals", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--cpu-time", action="store_true", help="Count processor time, as a busy machine needs.")
    parser.add_argument("--read", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.read:
        read(args.read)
        return
    if args.cpu_time:
        os.environ[CPU_TIME] = "1"
    print(
        "| Input | Seconds for {:,} | Seconds for {:,} | Ratio | Peak MB |\n|---|---|---|---|---|".format(*args.sizes)
    )
    for name in args.layouts:
        small, large = (measure(lambda path, size=size: LAYOUTS[name](path, size), {}) for size in args.sizes)  # noqa: B023
        assert large[2:] == [args.sizes[1], CLASSES, None], large
        print(f"| {name} | {small[0]:.1f} | {large[0]:.1f} | {large[0] / small[0]:.1f} | {large[1]:.0f} |", flush=True)
    print("\n| Input | Limit | Seconds | Peak MB |\n|---|---|---|---|")
    for name, (make, limits) in REFUSALS.items() if args.refusals else ():
        seconds, peak, _, _, error = measure(make, limits)
        limit = re.search(r"(CARE_\w+) \((\d+)\)", error)
        print(f"| {name} | `{limit[1]}` of {int(limit[2]):,} | {seconds:.2f} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    main()
