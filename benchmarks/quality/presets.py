"""Compares the presets by the wrong labels that they leave."""

import argparse
from pathlib import Path

from benchmarks.data.families import Trial
from benchmarks.data.sets import cases
from benchmarks.harness.printing import print_table
from benchmarks.quality.runs import Log
from care_core.schemas.encoders import CLIP_B32, PRESETS

CASES = ["cifar10n/human-*", "clothing/*0", "eurosat-lt/*0"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder of benchmark data.")
    parser.add_argument("--log", type=Path, help="Keeps each run's figures. Runs that it holds are not repeated.")
    args = parser.parse_args()
    log, choices = Log(args.log), {"CLIP alone": (CLIP_B32,), **PRESETS}
    rows = [
        [f"{case.dataset} {case.name}"]
        + [log.ours(Trial.of(case), "+".join(names), 1, encoders=names)["wrong_after"] for names in choices.values()]
        for case in cases(args.data, CASES)
    ]
    means = [sum(column) / len(rows) for column in list(zip(*rows, strict=True))[1:]]
    print_table(["Case", *choices], [*rows, ["Mean", *means]])


if __name__ == "__main__":
    main()
