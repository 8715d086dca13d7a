"""Peak memory and processor time of reading one large COCO file, and of handing it back with a tenth of it changed.

python -m benchmarks.detection.coco_memory [--images 100000] [--boxes 9]

The dataset is made up: tiny images, and polygons of about as many points as those of COCO's training set. Each step
runs in a process of its own. The export gets its rows a page at a time, as it does from a store.
"""

import argparse
import io
import json
import pickle
import random
import re
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import Any, cast

from PIL import Image

from care_core.datasets import formats, sources
from care_core.datasets.archives.streams import reading_at
from care_core.datasets.contents import Entry
from care_core.datasets.exporting.base import Export, Results
from care_core.datasets.limits import Limits
from care_core.datasets.tables.rows import Row
from care_core.schemas.reading import ReadOptions

CLASSES, POINTS, SIDE = 80, 28, 640
PAGE = 5000


def make(folder: Path, images: int, boxes: int) -> None:
    chance, jpeg = random.Random(0), io.BytesIO()
    Image.new("RGB", (16, 16)).save(jpeg, "JPEG")
    polygons = [json.dumps([round(chance.uniform(0, SIDE), 2) for _ in range(2 * POINTS)]) for _ in range(1000)]
    listed = [{"id": at, "file_name": f"{at:012}.jpg", "width": SIDE, "height": SIDE} for at in range(images)]
    owners = [*range(images)] * boxes
    chance.shuffle(owners)
    with zipfile.ZipFile(folder / "coco.zip", "w") as archive:
        for at in range(images):
            archive.writestr(f"train2017/{at:012}.jpg", jpeg.getvalue() + at.to_bytes(4))
        with archive.open("annotations/instances_train2017.json", "w") as file:
            file.write(f'{{"info": {{}}, "images": {json.dumps(listed)}, "annotations": ['.encode())
            for at, image in enumerate(owners):
                box = [round(chance.uniform(1, SIDE / 2), 2) for _ in range(4)]
                file.write(
                    f'{"," * bool(at)}{{"segmentation": [{chance.choice(polygons)}], "area": 702.1057499999998, '
                    f'"iscrowd": 0, "image_id": {image}, "bbox": {box}, "category_id": {at % CLASSES}, '
                    f'"id": {at}}}'.encode()
                )
            categories = [{"id": at, "name": f"class {at}"} for at in range(CLASSES)]
            file.write(f'], "categories": {json.dumps(categories)}}}'.encode())
        print(f"The COCO file has {archive.filelist[-1].file_size / 1e6:,.0f} MB.")


def _row(position: int, box: Entry) -> Row:
    label = box.label if position % 10 else "class 0"
    result = box.label, label, label, 1.0, "keep", "", None, None, None, None
    where = position, box.offset, box.size, box.image_digest
    return Row._make((box.file, box.split, *result, *where, box.label, (), box.box))


def _report(what: str) -> None:
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    print(f"{what}: {int(peak) * 1024 / 1e9:.2f} GB at the peak, {time.process_time():.0f} s of processor time.")


def read(folder: Path) -> None:
    with (folder / "pack").open("wb") as pack:
        contents = sources.local(folder / "coco.zip", Limits(), ReadOptions()).read(Limits(), pack, ReadOptions())
    contents.check(Limits())
    _report(f"Reading {len(contents.images):,} boxes")
    (folder / "tables.json").write_text(json.dumps(contents.tables))
    for number, page in enumerate(batched(enumerate(contents.images), PAGE, strict=False)):
        (folder / f"{number:06}.page").write_bytes(pickle.dumps([_row(*item) for item in page]))


class Paged:
    task = "boxes"

    def __init__(self, folder: Path, pack: Any) -> None:
        self._folder, self.read_pack = folder, reading_at(pack)

    def pages(self) -> Iterator[list[Row]]:
        return (pickle.loads(path.read_bytes()) for path in sorted(self._folder.glob("*.page")))


def export(folder: Path) -> None:
    with (folder / "pack").open("rb") as pack:
        results, tables = cast(Results, Paged(folder, pack)), json.loads((folder / "tables.json").read_text())
        size = sum(map(len, formats.write("coco", Export(results, tables, changed_only=False)).chunks()))
    _report(f"Exporting {size / 1e6:,.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--images", type=int, default=100_000)
    parser.add_argument("--boxes", type=int, default=9, help="for each image")
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.step:
        return {"read": read, "export": export}[args.step[0]](Path(args.step[1]))
    with tempfile.TemporaryDirectory() as folder:
        make(Path(folder), args.images, args.boxes)
        for step in ("read", "export"):
            subprocess.run([sys.executable, "-m", __spec__.name, "--step", step, folder], check=True)
    return None


if __name__ == "__main__":
    main()
