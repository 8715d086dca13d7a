"""Runs the default method over the families of hard cases, and checks that it is safe in every one."""

import argparse
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from statistics import mean

from benchmarks.data.families import FAMILIES, Trial, trials
from benchmarks.harness.printing import print_table
from benchmarks.quality.runs import Log
from benchmarks.quality.scoring import Figures, measure, with_answers
from care_core.reports.figures import WIDE

Result = tuple[Trial, Figures]


def misses(trial: Trial, figures: Figures) -> Iterator[tuple[str, float, float]]:
    """Each target that the trial misses: what is measured, its figure, and the most that it may be."""
    targets = {"wrong_after": 0.5, "tail_wrong_after": 2, "dropped_others": 1}
    if trial.noise != "clean":
        targets = {
            "wrong_after": figures["wrong_before"],
            "tail_wrong_after": figures["tail_wrong_before"],
            "worst_class_loss": 19.99,
            "wrong_among_relabel": 8 if trial.source.startswith("plankton") else 5,
            "wrong_among_keep": 3 if trial.noise == "synthetic" else 8,
        }
    if trial.case == "independent20":
        targets["wrong_after"] = figures["wrong_by_majority"]
    return ((name, figures[name], most) for name, most in targets.items() if figures[name] > most)


def holds(figures: Figures) -> bool:
    return figures["low"] <= figures["wrong_before"] <= figures["high"]


def score(trial: Trial, log: Log, draws: int) -> Figures:
    problem = cache(lambda: trial.problem().searched())

    def answered(seed: int) -> Figures:
        after = measure(trial, with_answers(trial, problem(), seed))
        return after | {"close": abs(after["estimate"] - after["wrong_before"]) <= 5}

    logged = partial(log.mean, trial.name)
    figures = logged("calibrated", 1, lambda _: measure(trial, problem()))
    if trial.family == "model" or (trial.family == "whole" and trial.source in ("cifar100n-15", "plankton", "solar")):
        figures["cleanlab"] = log.cleanlab(trial, 1)["wrong_after"]
    if draws and trial.noise != "clean" and figures["high"] - figures["low"] > 100 * WIDE:
        after = logged("answers", draws, answered)
        figures |= {"close": after["close"], "wrong_after_answers": after["wrong_after"]}
    return figures


def summarise(title: str, results: list[Result]) -> None:
    print(title, end="\n\n")
    rows = []
    for family in dict.fromkeys(trial.family for trial, _ in results):
        own = [(trial, figures) for trial, figures in results if trial.family == family]
        noisy = [figures for trial, figures in own if trial.noise != "clean"]
        changed = [figures["wrong_after"] for trial, figures in own if trial.noise == "clean"]
        means = [mean(one[name] for one in noisy) if noisy else "" for name in ("wrong_before", "wrong_after")]
        held, safe = sum(holds(figures) for _, figures in own), sum(not any(misses(*result)) for result in own)
        rows.append([family, len(own), *means, max(changed, default=""), held, safe])
    print_table(["Family", "Cases", "Given", "Left", "Most changed if clean", "Range holds", "No target missed"], rows)
    rows = [
        [trial.name, name, figure, float(most)] for trial, one in results for name, figure, most in misses(trial, one)
    ]
    print_table(["Case", "Missed", "Figure", "Target"], rows)
    if asked := [figures for _, figures in results if "close" in figures]:
        close, before, after = (
            mean(one[name] for one in asked) for name in ("close", "wrong_after", "wrong_after_answers")
        )
        print(f"With 100 answers in the {len(asked)} noisy cases whose range is wide, the estimate is within 5 points")
        print(f"in {close:.0%} of draws, and the mean of the wrong labels goes from {before:.2f} to {after:.2f}.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder of benchmark data.")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--set-aside", action="store_true", help="Also run the cases that no change may be tuned on.")
    parser.add_argument("--draws", type=int, default=0, help="Spot checks to draw where the range is wide.")
    parser.add_argument("--log", type=Path, help="Keeps each run's figures. Runs that it holds are not repeated.")
    args = parser.parse_args()
    log, every = Log(args.log), (trial for family in args.families for trial in trials(args.data, family))
    results = [(trial, score(trial, log, args.draws)) for trial in every if args.set_aside or not trial.set_aside]
    columns = [
        "wrong_before",
        "wrong_after",
        "cleanlab",
        "low",
        "high",
        "tail_wrong_before",
        "tail_wrong_after",
        "review_rows",
    ]
    rows = [[trial.name, *(figures.get(name, "") for name in columns)] for trial, figures in results]
    print_table(["Case", "Given", "Left", "cleanlab", "Low", "High", "Tail given", "Tail left", "Review"], rows)
    summarise("The cases that shaped the method", [result for result in results if not result[0].set_aside])
    if args.set_aside:
        summarise("The cases set aside", [result for result in results if result[0].set_aside])


if __name__ == "__main__":
    main()
