"""The time of `care clean` for a box, at ten to an image, beside that for an image.

An encoder costs the same for both, so the default here is a tiny one, which leaves all else to be seen.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.harness.processes import CARE
from benchmarks.harness.samples import COLOURS, clip_folder, encoded, write_files

PER_IMAGE, WIDTH, HEIGHT = 10, 640, 480


def photo(colours: list[int], random: np.random.Generator) -> bytes:
    """A blotched stripe of each colour."""
    stripes = np.repeat(np.array(list(COLOURS.values()))[colours], 40 // len(colours), 0)
    small = random.normal(stripes, 25, (30, 40, 3)).clip(0, 255).astype(np.uint8)
    return encoded(Image.fromarray(small).resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC), "JPEG", quality=90)


def datasets(items: int) -> dict[str, dict[str, bytes]]:
    random, names = np.random.default_rng(0), list(COLOURS)
    labels = random.integers(len(names), size=items)
    boxes = {"data.yaml": f"names: {names}".encode()}
    for number, own in enumerate(labels.reshape(-1, PER_IMAGE).tolist()):
        lines = (f"{label} {(at + 0.5) / PER_IMAGE} 0.5 {0.8 / PER_IMAGE} 0.4\n" for at, label in enumerate(own))
        boxes |= {f"images/{number}.jpg": photo(own, random), f"labels/{number}.txt": "".join(lines).encode()}
    images = {f"{names[label]}/{number}.jpg": photo([label], random) for number, label in enumerate(labels)}
    return {"images": images, "boxes": boxes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=200, help="That hold the boxes.")
    parser.add_argument("--encoders", nargs="+")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        encoders, items = args.encoders or [clip_folder(root / "tiny")], args.images * PER_IMAGE
        for name, files in datasets(items).items():
            command = [CARE, "clean", write_files(root / name, files), "--out", root / f"{name}-out", "--encoders"]
            environment = os.environ | {"CARE_DATA_DIR": str(root / f"{name}-data")}
            start = time.perf_counter()
            subprocess.run([*command, *encoders], env=environment, check=True, capture_output=True)
            stages = json.loads((root / f"{name}-out/report.json").read_text())["seconds"]
            print(f"{items:,} {name}: {time.perf_counter() - start:.1f} s, of which {stages}")


if __name__ == "__main__":
    main()
