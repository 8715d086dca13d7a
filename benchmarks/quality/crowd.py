"""Several annotators for each image: CARE beside CROWDLAB and Dawid-Skene, on the same features."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.data import teams
from benchmarks.data.teams import CLICKER, NO_VOTE, SWAPPER, Voted
from benchmarks.harness.printing import print_table
from benchmarks.quality.peer import Cleanlab, dawid_skene
from benchmarks.quality.scoring import percent, run
from care_core.arrays.pipeline import Result

SETS = ("cifar10n", "eurosat-lt", "plankton")
LEAST_LABELS = 100
BOUGHT = 0.6  # The share of the images that get one more label in random order. In ours, a third as many do.


def wrong(voted: Voted, labels: np.ndarray) -> str:
    """In all, and among the images of the rarest 30% of classes."""
    sizes = np.bincount(voted.truth, minlength=len(voted.images.classes))
    is_tail = np.argsort(np.argsort(-sizes, kind="stable")) >= round(0.7 * len(sizes))
    return f"{percent(labels != voted.truth):.2f} ({percent((labels != voted.truth)[is_tail[voted.truth]]):.1f})"


def ranking(voted: Voted, result: Result) -> list[object]:
    found = {int(one.name): one for one in result.report.annotators}
    cast = {at: voted.votes[:, at] != NO_VOTE for at in found}
    true = {at: (voted.votes[:, at] == voted.truth)[cast[at]].mean() for at in found}
    gaps = [100 * abs(one.accuracy - true[at]) for at, one in found.items() if one.labels >= LEAST_LABELS]
    habits = {
        (at, frozenset((pair.given, pair.suggested)))
        for at, one in found.items()
        for pair in one.confusions
        if pair.habit
    }
    swap = SWAPPER, frozenset(voted.images.classes[number] for number in voted.swapped)
    guessers = {at for at, one in found.items() if one.guesses}
    named = ("yes" if is_named else "no" for is_named in (CLICKER in guessers, swap in habits))
    return [max(gaps), *named, len(guessers - {CLICKER}) + len(habits - {swap})]


def extra_labels(voted: Voted, result: Result, seed: int) -> list[object]:
    open_rows = np.flatnonzero((voted.spare != NO_VOTE).any(1))
    count = round(BOUGHT * len(open_rows))
    at_random = np.random.default_rng(seed).permutation(open_rows)[:count]
    in_order = open_rows[result.confidence[open_rows].argsort(kind="stable")][: count // 3]
    after = (percent(run(voted.with_spare(rows).problem()).labels != voted.truth) for rows in (at_random, in_order))
    return [percent(result.labels != voted.truth), count, next(after), count // 3, next(after)]


def cases(folder: Path, sets: list[str], seeds: list[int]) -> Iterator[tuple[Voted, int]]:
    for name in sets:
        if name == "cifar10n":
            yield teams.real(folder), seeds[0]
        for seed in seeds:
            yield teams.real(folder, seed) if name == "cifar10n" else teams.simulated(folder, name, seed), seed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder of benchmark data.")
    parser.add_argument("--sets", nargs="+", default=list(SETS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--extra", action=argparse.BooleanOptionalAction, default=True, help="Also buy more labels.")
    args, labels, rankings, extras = parser.parse_args(), [], [], []
    for voted, seed in cases(args.data, args.sets, args.seeds):
        result = run(problem := voted.problem())
        others = problem.given.numpy(), dawid_skene(voted.votes), Cleanlab(problem).crowdlab(voted.votes)
        labels.append([voted.name, *(wrong(voted, one) for one in (*others, result.labels))])
        if voted.swapped:
            rankings.append([voted.name, *ranking(voted, result)])
        if args.extra and (voted.spare != NO_VOTE).any():
            extras.append([voted.name, *extra_labels(voted, result, seed)])
    print_table(["Case", "Majority", "Dawid-Skene", "CROWDLAB", "CARE"], labels)
    print_table(["Case", "Worst error of an accuracy", "Clicker named", "Swap named", "Named wrongly"], rankings)
    print_table(["Case", "Wrong before", "Labels at random", "Wrong then", "Labels in our order", "Wrong then"], extras)


if __name__ == "__main__":
    main()
