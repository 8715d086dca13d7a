"""Boxes with wrong classes: the default method beside cleanlab, on the same features."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.data import aquarium
from benchmarks.data.families import Trial
from benchmarks.harness.printing import print_table
from benchmarks.quality.runs import Log
from benchmarks.quality.scoring import Figures
from care_core.schemas.encoders import PRESETS

NOISES = [(kind, rate) for kind in ("symmetric", "asymmetric") for rate in (0.2, 0.4)]
HEADER = [
    *("Case", "Default", "cleanlab", "With grouped folds", "Share of the better", "Tail given", "Tail left"),
    *("cleanlab's better tail", "Calibration error", "Most `drop` rows"),
]


def compare(case: str, trials: list[Trial], log: Log) -> list[object]:
    """Means over the trials. In each, cleanlab counts by the better of its two kinds of folds."""
    ours = [log.ours(trial, "calibrated", 1, encoders=trial.encoders) for trial in trials]
    plain, grouped = ([log.cleanlab(trial, 1, grouped) for trial in trials] for grouped in (False, True))

    def average(runs: list[Figures], figure: str = "wrong_after") -> float:
        return mean(one[figure] for one in runs)

    def better(figure: str) -> float:
        return mean(min(one[figure], other[figure]) for one, other in zip(plain, grouped, strict=True))

    return [
        *(case, average(ours), average(plain), average(grouped), average(ours) / max(better("wrong_after"), 1e-9)),
        *(average(ours, "tail_wrong_before"), average(ours, "tail_wrong_after"), better("tail_wrong_after")),
        *(average(ours, "calibration_error"), max(one["dropped_others"] for one in ours)),
    ]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder of benchmark data.")
    parser.add_argument("--preset", choices=PRESETS, default="balanced")
    parser.add_argument("--images", type=int, help="Only the boxes of so many random images.")
    parser.add_argument("--seeds", nargs="+", type=int, default=[11, 12, 13], help="Of the noise.")
    parser.add_argument("--log", type=Path, help="Keeps each run's figures. Runs that it holds are not repeated.")
    args = parser.parse_args(arguments)
    boxes, log = aquarium.boxes(args.data, args.images), Log(args.log)
    count, family = len(boxes.labels), f"{len(boxes.labels)} boxes, {args.preset}"
    clean = Trial(family, "aquarium", "clean", "clean", boxes, np.arange(count), boxes.labels, PRESETS[args.preset])
    rows, draws = [compare("clean", [clean], log)], [replace(clean, family=f"draw {seed}") for seed in args.seeds]
    for noise in NOISES:
        trials = [replace(one.corrupted(*noise), family=f"{family}, {one.family}") for one in draws]
        rows.append(compare(trials[0].case, trials, log))
    print(family, end="\n\n")
    print_table(HEADER, rows)


if __name__ == "__main__":
    main()
