"""Missing and false tags: the method beside cleanlab, on the same features. N images, C tags."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.data import aquarium
from benchmarks.data.tagged import Tagged, add_tag_noise, mosaics
from benchmarks.harness.printing import print_table
from benchmarks.quality.peer import flip_flagged_tags
from benchmarks.quality.runs import Log
from benchmarks.quality.scoring import LARGE_CLASS, Figures, calibration_error, tail_of
from care_core.cleaning.problem import Problem
from care_core.cleaning.tagged import clean_tagged
from care_core.models.training.setup import ignore
from care_core.schemas.config import JobConfig
from care_core.schemas.encoders import PRESETS, Preset

SETS = {"aquarium": aquarium.tagged, "mosaics": mosaics}
MISSING, FALSE = 0.2, 0.02
DISPUTED = 0.1  # Calibration is also measured where the label is at least this likely to be wrong.
OF_THE_METHOD = {
    "missing": "Missing rate",
    "false": "False rate",
    "calibration_error": "Calibration error",
    "disputed_error": "Among disputed tags",
    "worst_tag_loss": "Worst loss of a tag",
    "holds": "Range holds",
}


def score_tags(truth: np.ndarray, given: np.ndarray, tags: np.ndarray) -> Figures:
    """Each [N, C]. Wrong tags, missing or false, are counted for each 100 true ones."""
    sizes, figures = truth.sum(0), {}
    for part, columns in (("", sizes >= 0), ("tail_", tail_of(sizes))):
        for time, one in (("before", given), ("after", tags)):
            figures[f"{part}wrong_{time}"] = 100 * float((one != truth)[:, columns].sum() / sizes[columns].sum())
    before, after = ((one & truth).sum(0)[sizes >= LARGE_CLASS] for one in (given, tags))
    return figures | {"worst_tag_loss": 100 * float((1 - after / before).max(initial=0))}


def run_ours(problem: Problem, truth: np.ndarray, given: np.ndarray) -> Figures:
    numbered = replace(problem, given=problem.rows)
    estimate = clean_tagged(numbered, np.vstack([given, np.zeros_like(given[:1])]), 0, ignore).estimate
    chances, sizes = estimate.probabilities.cpu().numpy(), truth.sum(0)
    likely, disputed = (chances > DISPUTED) | given, abs(chances - given) > DISPUTED
    low, high = estimate.noise_range
    return score_tags(truth, given, estimate.chosen.cpu().numpy()) | {
        "missing": 100 * float(np.average(estimate.missing_rates.cpu(), weights=sizes)),
        "false": 100 * float(np.average(estimate.false_rates.cpu(), weights=len(truth) - sizes)),
        "calibration_error": calibration_error(chances[likely], truth[likely]),
        "disputed_error": calibration_error(chances[disputed], truth[disputed]),
        "holds": float(low <= (given != truth).any(1).mean() <= high),
    }


def cases(images: Tagged, seeds: list[int]) -> Iterator[tuple[str, dict[int, np.ndarray]]]:
    """Each case's name, and its given tags for each seed."""
    truth = images.truth
    yield "clean", {0: truth}
    for name, false in (("false of absent", FALSE), ("false of true", FALSE * truth.sum() / (~truth).sum())):
        yield name, {seed: add_tag_noise(truth, MISSING, false, np.random.default_rng(seed)) for seed in seeds}


def compare(
    name: str, images: Tagged, preset: Preset, seeds: list[int], log: Log
) -> Iterator[tuple[str, Figures, Figures]]:
    """For each case, our mean figures and cleanlab's."""
    problem, truth = cache(lambda: images.whole(JobConfig(preset=preset)).searched()), images.truth

    def both(key: str, given: np.ndarray) -> tuple[Figures, Figures]:
        ours = log.mean(key, "tags", 1, lambda _: run_ours(problem(), truth, given))
        return ours, log.mean(
            key, "cleanlab", 1, lambda _: score_tags(truth, given, flip_flagged_tags(problem(), given))
        )

    for case, draws in cases(images, seeds):
        runs = [both(f"{name} {len(truth)}, {preset}, {case}, draw {seed}", given) for seed, given in draws.items()]
        ours, theirs = ({key: mean(one[key] for one in tool) for key in tool[0]} for tool in zip(*runs, strict=True))
        yield f"{name}, {case}", ours, theirs


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder of benchmark data.")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--preset", choices=PRESETS, default="balanced")
    parser.add_argument("--images", type=int, help="Only the first so many of each set.")
    parser.add_argument("--seeds", nargs="+", type=int, default=[11, 12, 13], help="Of the noise.")
    parser.add_argument("--log", type=Path, help="Keeps each run's figures. Runs that it holds are not repeated.")
    args, rows, details = parser.parse_args(arguments), [], []
    for name in args.sets:
        images = SETS[name](args.data).first(args.images)
        for case, ours, theirs in compare(name, images, args.preset, args.seeds, Log(args.log)):
            given, left, peer = ours["wrong_before"], ours["wrong_after"], theirs["wrong_after"]
            shares = (left / given, left / peer) if given else ("", "")
            tails = ours["tail_wrong_before"], ours["tail_wrong_after"], theirs["tail_wrong_after"]
            rows.append([case, given, left, peer, *shares, *tails])
            details.append([case, *(ours[figure] for figure in OF_THE_METHOD)])
    tails = "Tail given", "Tail left", "cleanlab's tail"
    print_table(["Case", "Given", "Left", "cleanlab", "Share of given", "Share of cleanlab's", *tails], rows)
    print_table(["Case", *OF_THE_METHOD.values()], details)


if __name__ == "__main__":
    main()
