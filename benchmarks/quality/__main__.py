"""Compares the default method with the paper's and with cleanlab, on your own clean dataset or the benchmark sets."""

import argparse
import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.data.families import Trial, made_noisy
from benchmarks.data.sets import cases
from benchmarks.harness.printing import print_table
from benchmarks.quality.runs import Log
from benchmarks.quality.scoring import Figures, score_labels

TOOLS = ("calibrated", "care", "cleanlab")
TITLES = {"calibrated": "Default", "care": "Paper's method", "cleanlab": "cleanlab", "given": "Given"}
COMPARED = {
    "wrong_after": "Wrong labels, percent",
    "tail_wrong_after": "Wrong among true tail images, percent",
    "wrong_among_tail_labels": "Wrong among images given a tail label, percent",
}
OF_THE_DEFAULT = {
    "low": "Least noise",
    "high": "Most noise",
    "review_rows": "`review` rows",
    "wrong_among_keep": "Wrong among `keep`",
    "wrong_among_relabel": "Wrong among `relabel`",
    "calibration_error": "Calibration error",
    "test_accuracy": "Test accuracy",
}
Results = list[tuple[Trial, dict[str, Figures]]]


def measure(trial: Trial, tools: Sequence[str], seeds: int, log: Log) -> dict[str, Figures]:
    by = {"given": score_labels(trial, trial.given[trial.train])}
    for tool in tools:
        by[tool] = log.cleanlab(trial, seeds) if tool == "cleanlab" else log.ours(trial, tool, seeds, method=tool)
    return by


def print_tables(results: Results) -> None:
    for figure, title in COMPARED.items():
        print(title, end="\n\n")
        rows = [[f"{trial.source} {trial.case}", *(one[figure] for one in by.values())] for trial, by in results]
        print_table(["Case", *(TITLES[tool] for tool in results[0][1])], rows)
    rows = [
        [f"{trial.source} {trial.case}", *(by["calibrated"].get(figure, "") for figure in OF_THE_DEFAULT)]
        for trial, by in results
    ]
    print_table(["Case", *OF_THE_DEFAULT.values()], rows)


def targets(trial: Trial, by: dict[str, Figures], baselines: Path) -> Iterator[tuple[str, float, float]]:
    """Each target for a case of the benchmark sets: what is measured, its figure, and the most that it may be."""
    ours, peers = by["calibrated"], [by[tool] for tool in TOOLS[1:] if tool in by]
    wrong, human = ours["wrong_after"], trial.noise == "human"
    yield "calibration error", ours["calibration_error"], 3
    if trial.noise == "clean":
        yield "labels changed", wrong, 0.8 if trial.source == "clothing" else 0.3
        return
    yield "error of the noise estimate", abs(ours["estimate"] - ours["wrong_before"]), 6 if human else 3
    yield "wrong among relabel rows", ours["wrong_among_relabel"], 5
    if human:
        if "cleanlab" in by:
            yield "wrong labels", wrong, 0.75 * by["cleanlab"]["wrong_after"]
        return
    if peers:
        yield "wrong labels, against the peers", wrong, min(peer["wrong_after"] for peer in peers) / 2
    if baselines.exists():
        for row in csv.DictReader(baselines.read_text().splitlines()):
            if list(row.values())[:3] == [trial.source, trial.case, "trial"]:
                yield "wrong labels, against the prototype", wrong, float(row["wrong"])
    yield "changes left for review", 100 - ours["sure_changes"], 50
    for figure in ("tail_wrong_after", "wrong_among_tail_labels"):
        yield figure, ours[figure], min(other[figure] for other in (by["given"], *peers)) - 0.01
    if (trial.source, trial.case) == ("cifar100-lt", "joint50"):
        yield "wrong labels", wrong, 8
        yield "test error", 100 - ours["test_accuracy"], 17


def print_checks(results: Results, folder: Path, seeds: int, log: Log) -> None:
    clean = [by["calibrated"] for trial, by in results if trial.noise == "clean"]
    changed = sum(one["tail_images"] * one["tail_wrong_after"] for one in clean)
    pooled = changed / max(1, sum(one["tail_images"] for one in clean))
    print(f"Tail labels changed in the clean cases, pooled: {pooled:.2f}% (at most 1)")
    for trial, by in results:
        if (trial.source, trial.case) == ("eurosat-lt", "joint50"):
            codes = {name: f"c{number:03}" for number, name in enumerate(trial.images.classes)}
            coded = log.ours(trial, "calibrated-codes", seeds, descriptions=codes)["wrong_after"]
            print(
                f"eurosat-lt joint50 with codes for class names: {coded:.2f}% wrong (within 1 point of the named one)"
            )
        for name, figure, most in targets(trial, by, folder / "baselines.csv"):
            if figure > most:
                print(f"Missed: {trial.source} {trial.case}, {name}: {figure:.2f}, target {most:.2f}")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument("data", type=Path, help="A dataset whose labels are right, or the folder of benchmark data.")
    parser.add_argument("--cases", nargs="+", default=["*/*"], metavar="SET/CASE", help="Patterns; all by default.")
    parser.add_argument(
        "--peers", nargs="*", choices=TOOLS[1:], default=TOOLS[1:], help="What runs beside the default."
    )
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--log", type=Path, help="Keeps each run's figures. Runs that it holds are not repeated.")
    args = parser.parse_args(arguments)
    log = Log(args.log)
    has_sets = any(table.with_suffix("").with_suffix(".zip").exists() for table in args.data.glob("*.labels.csv"))
    trials = map(Trial.of, cases(args.data, args.cases)) if has_sets else made_noisy(args.data)
    results = [(trial, measure(trial, ["calibrated", *args.peers], args.seeds, log)) for trial in trials]
    if not results:
        parser.error("no case matches --cases")
    print_tables(results)
    if has_sets:
        print_checks(results, args.data, args.seeds, log)


if __name__ == "__main__":
    main()
