"""Runs `calibrated`, `care` and cleanlab over every case, and prints the tables of docs/benchmarks.md."""

import argparse
import csv
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from benchmarks.data.sets import Case, cases
from benchmarks.harness.printing import print_table
from benchmarks.quality.peer import Cleanlab
from benchmarks.quality.runs import Figures, Log
from care_core.schemas.config import JobConfig

METHODS = ("calibrated", "care", "cleanlab")
Results = dict[Case, dict[str, Figures]]


def measure(case: Case, method: str, seeds: int, log: Log) -> Figures:
    if method != "cleanlab":
        return log.ours(case, method, seeds, method=method)

    tuned = cache(lambda: Cleanlab(case.problem(JobConfig())))

    def run(seed: int) -> Figures:
        labels = case.numbers(case.name)
        labels[[row["split"] == "train" for row in case.rows]] = tuned().relabel(seed)
        return case.score(labels)

    return log.mean(str(case), method, seeds, run)


def print_tables(results: Results) -> None:
    def table(title: str, before: str | None, after: str) -> None:
        print(title, end="\n\n")
        rows = [
            [f"{case.dataset} {case.name}", by["input"][before or after], *(by[method][after] for method in METHODS)]
            for case, by in results.items()
        ]
        print_table(["Case", "Given", *METHODS], rows)

    table("Wrong labels, percent", "wrong_before", "wrong_after")
    table("Wrong among true tail images, percent", "tail_wrong_before", "tail_wrong_after")
    table("Wrong among images given a tail label, percent", None, "wrong_among_tail_labels")
    columns = {
        "Estimated noise": "estimated_noise",
        "Calibration error": "calibration_error",
        "Wrong among `relabel`": "wrong_among_relabel",
        "`relabel` share of changes": "sure_changes",
        "Test accuracy": "test_accuracy",
    }
    rows = [
        [f"{case.dataset} {case.name}", *(by["calibrated"].get(key, "") for key in columns.values())]
        for case, by in results.items()
    ]
    print_table(["Case", *columns], rows)


def targets(case: Case, by: dict[str, Figures]) -> Iterator[tuple[str, float, float]]:
    """Each target for a case: what is measured, its figure, and the most that it may be."""
    ours, human = by["calibrated"], case.name.startswith("human")
    wrong = ours["wrong_after"]
    yield "calibration error", ours["calibration_error"], 3
    if case.name == "clean":
        yield "labels changed", wrong, 0.8 if case.dataset == "clothing" else 0.3
        return
    yield "error of the noise estimate", abs(ours["estimated_noise"] - ours["wrong_before"]), 6 if human else 3
    yield "wrong among relabel rows", ours["wrong_among_relabel"], 5
    if human:
        yield "wrong labels", wrong, 0.75 * by["cleanlab"]["wrong_after"]
        return
    with (case.folder / "baselines.csv").open(newline="") as table:
        trials = [row for row in csv.DictReader(table) if list(row.values())[:3] == [case.dataset, case.name, "trial"]]
    yield "wrong labels, against the peers", wrong, min(by[peer]["wrong_after"] for peer in METHODS[1:]) / 2
    for trial in trials:
        yield "wrong labels, against the trial", wrong, float(trial["wrong"])
    yield "changes left for review", 100 - ours["sure_changes"], 50
    for figure in ("tail_wrong_after", "wrong_among_tail_labels"):
        yield figure, ours[figure], min(by[other][figure] for other in ("input", *METHODS[1:])) - 0.01
    if (case.dataset, case.name) == ("cifar100-lt", "joint50"):
        yield "wrong labels", wrong, 8
        yield "test error", 100 - ours["test_accuracy"], 17


def pooled_tail_changes(results: Results) -> float:
    changed = total = 0.0
    for case, by in results.items():
        if case.name == "clean":
            sizes = sorted(
                Counter(row["true_label"] for row in case.rows if row["split"] == "train").values(), reverse=True
            )
            tail = sum(sizes[round(0.7 * len(sizes)) :])
            changed, total = changed + tail * by["calibrated"]["tail_wrong_after"], total + tail
    return changed / max(1, total)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder of benchmark data.")
    parser.add_argument("--cases", nargs="+", default=["*/*"], metavar="SET/CASE", help="Patterns; all by default.")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--log", type=Path, help="Keeps each run's figures. Runs that it holds are not repeated.")
    args = parser.parse_args()
    log = Log(args.log)
    results = {
        case: {"input": case.score(case.numbers(case.name))}
        | {method: measure(case, method, args.seeds, log) for method in METHODS}
        for case in cases(args.data, args.cases)
    }
    print_tables(results)
    print(f"Tail labels changed in the clean cases, pooled: {pooled_tail_changes(results):.2f}% (at most 1)")
    for case in cases(args.data, ["eurosat-lt/joint50"]):
        codes = {name: f"c{number:03}" for number, name in enumerate(case.classes)}
        coded = log.ours(case, "calibrated-codes", args.seeds, descriptions=codes)["wrong_after"]
        print(f"eurosat-lt joint50 with codes for class names: {coded:.2f}% wrong (within 1 point of the named result)")
    for case, by in results.items():
        for name, figure, most in targets(case, by):
            if figure > most:
                print(f"Missed: {case.dataset} {case.name}, {name}: {figure:.2f}, target {most:.2f}")


if __name__ == "__main__":
    main()
