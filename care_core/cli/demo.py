"""`care demo`: scikit-learn's handwritten digits, with a long tail and wrong labels added."""

import argparse
import csv
import io
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

from care_core.cli.clean import clean
from care_core.cli.options import read_flags
from care_core.datasets.corruption import add_noise, long_tail

NAMES = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
IMBALANCE = 8
NOISE = 0.3


def build(archive: Path) -> dict[str, str]:
    """Writes the dataset, and returns each file's true label."""
    digits, random = load_digits(), np.random.default_rng(0)
    kept = long_tail(digits.target, IMBALANCE, random)
    truth = {}
    with zipfile.ZipFile(archive, "w") as target:
        for number, given in zip(kept, add_noise(digits.target[kept], "symmetric", NOISE, random), strict=True):
            ink = np.pad(digits.images[number], 1) * (255 / 16)
            png = io.BytesIO()
            Image.fromarray((255 - ink).astype(np.uint8)).resize((40, 40), Image.Resampling.BICUBIC).save(png, "PNG")
            target.writestr(file := f"{NAMES[given]}/{number:04}.png", png.getvalue())
            truth[file] = NAMES[digits.target[number]]
    return truth


def run(args: argparse.Namespace) -> None:
    config = read_flags(args, templates=["a handwritten digit {}.", "a blurry picture of the number {}."])
    args.out.mkdir(parents=True, exist_ok=True)
    archive = args.out / "digits.zip"
    truth = build(archive)
    print(f"Wrote {archive}: UCI's handwritten digits (Alpaydin and Kaynak), with {NOISE:.0%} of labels made wrong.")
    clean(archive, args.out, config, args.server)
    with (args.out / "labels.csv").open(newline="", encoding="utf-8") as table:
        wrong = [
            (row["given_label"] != truth[row["file"]], row["label"] != truth[row["file"]])
            for row in csv.DictReader(table)
        ]
    fixed, missed, broken = (wrong.count(case) for case in ((True, False), (True, True), (False, True)))
    print(
        f"Against the true labels: fixed {fixed} of {fixed + missed} wrong labels, and made {broken} right ones wrong. "
        f"Wrong labels went from {(fixed + missed) / len(wrong):.1%} to {(missed + broken) / len(wrong):.1%}."
    )
