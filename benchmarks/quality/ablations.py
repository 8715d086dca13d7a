"""Halves and doubles each fitted constant, and prints what that does on some of the cases that shaped them."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.data.families import Trial, trials
from benchmarks.harness.printing import print_table
from benchmarks.quality.audit import scores
from benchmarks.quality.safety import holds, misses
from benchmarks.quality.scoring import measure, percent, run
from care_core.cleaning import constants
from care_core.cleaning.copies.sets import find_copies
from care_core.cleaning.problem import Problem

CASES = (
    "weak/solar@32/clean",
    "weak/solar@32/joint20",
    "superclass/trees/clean",
    "superclass/trees/asymmetric30",
    "superclass/flowers/joint20",
    "sample/cifar10n 300/human-worst",
    "sample/clothing 300/joint20",
    "sample/clothing 300/pair30",
)
SHOTS, FIXED_CAMERA, OWN = "shots/clothing/clean", "whole/solar/clean", "sample/eurosat-lt 1000/joint20"
FOREIGN_CLASS = "residential"
Posed = dict[str, tuple[Trial, Problem]]


def labels(posed: Posed) -> list[object]:
    results = [(posed[name][0], measure(*posed[name])) for name in CASES]
    means = [mean(one[name] for _, one in results) for name in ("wrong_after", "tail_wrong_after", "review_rows")]
    return [*means, sum(len(list(misses(*result))) + (not holds(result[1])) for result in results)]


def copies(posed: Posed) -> list[object]:
    (trial, _), (found, mistaken) = (
        posed[SHOTS],
        (find_copies(posed[name][1]).sets.cpu().numpy() for name in (SHOTS, FIXED_CAMERA)),
    )
    whole = (found[:, None] == found) == (trial.shown[:, None] == trial.shown)
    return [percent(whole.all(1)), int(np.bincount(mistaken).max())]


def foreign(posed: Posed) -> list[object]:
    """One class's images get random labels of the others."""
    trial, _ = posed[OWN]
    gone = trial.images.classes.index(FOREIGN_CLASS)
    others, inside = np.setdiff1d(trial.truth, gone), trial.truth == gone
    given = np.where(inside | (trial.given == gone), np.random.default_rng(0).choice(others, len(inside)), trial.given)
    cleaned = run(trial.images.problem(trial.config, trial.rows, given))
    found = scores(cleaned, "no_class")
    return [100 * average_precision_score(inside, found), int((found[~inside] > 0).sum())]


def blur(posed: Posed) -> list[object]:
    return [int((scores(run(posed[FIXED_CAMERA][1]), "blurred") > 0).sum())]


NAMES = [name for name in vars(constants) if name.isupper()]
TABLES: dict[Callable[[Posed], list[object]], tuple[list[str], list[str]]] = {
    labels: (NAMES[: NAMES.index("COPY_SHARE")], ["Left", "In the tail", "Review", "Misses"]),
    copies: (["COPY_SHARE", "COPY_GAP", "COPY_JITTER"], ["Shots in their whole set", "Largest set in `solar`"]),
    foreign: (["REMOTE", "REMOTENESS_SLOPE", "SECLUSION"], ["Average precision", "False alarms"]),
    blur: (["BLUR_SHARE"], ["Blurred in `solar`"]),
}


def varied(name: str, factor: float, score: Callable[[], list[object]]) -> list[object]:
    with patch.object(constants, name, factor * getattr(constants, name)):
        return score()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder of benchmark data.")
    parser.add_argument("--constants", nargs="+", choices=NAMES, default=NAMES)
    args, wanted = parser.parse_args(), {*CASES, SHOTS, FIXED_CAMERA, OWN}
    every = (trial for family in {name.split("/")[0] for name in wanted} for trial in trials(args.data, family))
    posed = {trial.name: (trial, trial.problem().searched()) for trial in every if trial.name in wanted}
    for table, (names, header) in TABLES.items():
        if chosen := [name for name in names if name in args.constants]:
            score = partial(table, posed)
            rows = [["As they are", "", *(_cell(one) for one in score())]]
            for name in chosen:
                pairs = zip(varied(name, 0.5, score), varied(name, 2, score), strict=True)
                rows.append([f"`{name}`", f"{getattr(constants, name):g}", *(_cell(*pair) for pair in pairs)])
            print_table(["Halved; doubled", "Value", *header], rows)


def _cell(*figures: object) -> str:
    return "; ".join(f"{one:.1f}" if isinstance(one, float) else str(one) for one in figures)


if __name__ == "__main__":
    main()
