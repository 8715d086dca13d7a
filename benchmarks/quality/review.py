"""How many of the remaining wrong labels go when the first 5% are reviewed, with answers from the true labels."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.data.sets import Case, cases
from benchmarks.harness.printing import print_table
from benchmarks.quality.peer import Cleanlab
from care_core.arrays.pipeline import run_stages
from care_core.models.training.setup import Setup
from care_core.schemas.config import JobConfig

SHARE = 0.05
TARGET = 35  # Percent of the remaining errors, on cifar10n human-random.


def measure(case: Case, seed: int) -> list[list[object]]:
    config = JobConfig(seed=seed)
    problem, truth = case.problem(config), case.numbers("true_label")
    train = problem.train.nonzero()[:, 0].cpu().numpy()
    first = run_stages(problem, Setup(config), adapter=False)
    wrong = first.labels != truth
    orders = {
        "ours": np.argsort(-first.priority[train], kind="stable"),
        "cleanlab's": Cleanlab(problem).review_order(seed),
        "random": np.random.default_rng(seed).permutation(len(train)),
    }
    rows = []
    for name, order in orders.items():
        seen = train[order[: round(SHARE * len(train))]]
        given, verified = problem.given.clone(), problem.verified.clone()
        given[seen], verified[seen] = given.new_tensor(truth[seen]), True
        reviewed = replace(problem, given=given, verified=verified, original=problem.given, reviewed=verified)
        again = run_stages(reviewed, Setup(config), adapter=False)
        before, after = wrong[train].sum(), (again.labels != truth)[train].sum()
        rows.append([f"{case.dataset} {case.name}", name, before, wrong[seen].sum(), after, 100 * (1 - after / before)])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder of benchmark data.")
    parser.add_argument("--cases", nargs="+", default=["cifar10n/human-random"], metavar="SET/CASE", help="Patterns.")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rows = [row for case in cases(args.data, args.cases) for row in measure(case, args.seed)]
    print_table(["Case", "Order", "Wrong before", "Of those, reviewed", "Wrong after", "Removed"], rows)
    for case, order, *_, removed in rows:
        if (case, order) == ("cifar10n human-random", "ours") and removed < TARGET:
            print(f"Missed: {case}: {removed:.2f}% removed, target {TARGET}")


if __name__ == "__main__":
    main()
