"""Compares the presets: wrong labels left, and images embedded in a second."""

import argparse
import time
from pathlib import Path

from PIL import Image

from benchmarks.data import cases
from benchmarks.runs import Log, print_table
from care_core.method.devices import choose, one_thread_each
from care_core.method.encoders import load_encoder
from care_core.parallel import cores, ordered_map
from care_core.schemas.encoders import CLIP_B32, PRESETS

CASES = ["cifar10n/human-*", "clothing/*0", "eurosat-lt/*0"]


def seconds_per_image(name: str) -> float:
    encoder = load_encoder(name, choose())
    batch = [encoder.preprocessing.resize(Image.effect_noise((256, 256), 60).convert("RGB"))] * encoder.batch_size
    with one_thread_each():
        encoder.embed_images(batch)
        started = time.perf_counter()
        count = sum(map(len, ordered_map(encoder.embed_images, [batch] * 4 * cores())))
    return (time.perf_counter() - started) / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder of benchmark data.")
    parser.add_argument("--log", type=Path, help="Keeps each run's figures. Runs that it holds are not repeated.")
    args = parser.parse_args()
    log, choices = Log(args.log), {"CLIP alone": (CLIP_B32,), **PRESETS}
    rows = [
        [f"{case.dataset} {case.name}"]
        + [log.ours(case, "+".join(names), 1, encoders=names)["wrong_after"] for names in choices.values()]
        for case in cases(args.data, CASES)
    ]
    means = [sum(column) / len(rows) for column in list(zip(*rows, strict=True))[1:]]
    costs = {name: seconds_per_image(name) for name in set().union(*choices.values())}
    speeds = [round(1 / sum(costs[name] for name in names)) for names in choices.values()]
    print_table(["Case", *choices], [*rows, ["Mean", *means], ["Images a second", *speeds]])


if __name__ == "__main__":
    main()
