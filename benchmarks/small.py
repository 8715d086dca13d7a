"""Wrong labels left in random samples of the sets, where the evidence is thin."""

import argparse
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.data import Case, cases
from benchmarks.runs import print_table
from care_core.method.cleaning import clean
from care_core.method.session import Session
from care_core.schemas.config import JobConfig

CASES = ["cifar10n/*", "clothing/*"]


def wrong_labels(case: Case, size: int, seed: int) -> tuple[float, float]:
    """Before and after, in percent."""
    rows, config = np.random.default_rng(seed).permutation(len(case.inside))[:size], JobConfig()
    given, truth = (case.numbers(column)[rows] for column in (case.name, "true_label"))
    cleaned = clean(case.images.problem(config, case.inside[rows], given), Session(config), adapter=False)
    return 100 * np.mean(given != truth), 100 * np.mean(cleaned.labels != truth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder of benchmark data.")
    parser.add_argument("--sizes", type=int, nargs="+", default=[300, 1000])
    parser.add_argument("--samples", type=int, default=10)
    args, table = parser.parse_args(), []
    for case, size in product(cases(args.data, CASES), args.sizes):
        before, after = np.transpose([wrong_labels(case, size, seed) for seed in range(args.samples)])
        table.append([f"{case.dataset} {case.name}", size, before.mean(), after.mean(), after.min(), after.max()])
    print_table(["Case", "Images", "Given", "Left", "At best", "At worst"], table)


if __name__ == "__main__":
    main()
