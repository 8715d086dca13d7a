"""Plants faults in the benchmark sets, and prints how well the audit and Datalab find them."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.data import faults
from benchmarks.data.images import Images
from benchmarks.data.sets import Case, load_set
from benchmarks.harness.printing import print_table
from benchmarks.quality.peer import datalab
from care_core.arrays.pipeline import Result, run_stages
from care_core.cleaning.problem import Problem
from care_core.datasets.images.picture import Picture
from care_core.datasets.images.pixel_statistics import measure
from care_core.models.training.setup import Setup
from care_core.schemas.config import JobConfig
from care_core.tensors.frequencies import SHOTS, shots

CONFIG = JobConfig()
COPIES, SPOILT, FOREIGN_SHARE = 200, 50, 0.05
# For each set: its noisy case, the classes that are taken out to be its near domain, and the set that is its far one.
SETS = {
    "clothing": ("joint20", ["Skirt", "Blazer"], "cifar100-lt"),
    "eurosat-lt": ("joint20", ["residential", "river"], "clothing"),
    "cifar10n": ("human-random", ["deer"], "eurosat-lt"),
    "cifar100-lt": ("joint20", ["bear", "bowl", "boy", "bus", "castle"], "clothing"),
}
Table = Iterator[list[object]]


def posed(files: Sequence[bytes], labels: Sequence[str]) -> Problem:
    images = Images(labels, [True] * len(files), files.__getitem__)
    return images.problem(CONFIG, np.arange(len(files)), images.labels)


def run(problem: Problem) -> Result:
    return run_stages(problem, Setup(CONFIG), adapter=False)


def scores(cleaned: Result, *kinds: str) -> np.ndarray:
    """[N], and 0 for the images that were not found."""
    found = np.zeros(len(cleaned.labels))
    for finding in cleaned.findings:
        if finding.kind in kinds:
            found[finding.rows] = finding.scores
    return found


def untouched(folder: Path, dataset: str, _: int) -> Table:
    counts = {one.kind: one.count for one in run(Case(folder, dataset, "clean").problem(CONFIG)).report.audit}
    yield [dataset, ", ".join(f"{count} `{kind}`" for kind, count in counts.items() if count) or "none"]


def copies(folder: Path, dataset: str, seed: int) -> Table:
    """A copy and its source both count. So do, as false alarms, the copies that a set already holds."""
    images = load_set(folder, dataset)
    files, names = list(images.files), np.array(images.classes)[images.labels]
    sources, planted = faults.copies(files, COPIES, seed)
    problem = posed(files + planted, [*names, *names[sources]])
    truth = np.r_[np.isin(np.arange(len(files)), sources), np.ones(COPIES, dtype=bool)]
    row: list[object] = [dataset]
    for found in (scores(run(problem), "exact_duplicate", "near_duplicate") > 0, datalab(problem, "near_duplicate")[0]):
        row += [f"{2 * (found & truth).sum() / (found.sum() + truth.sum()):.3f}"]
        row += [(truth & ~found).sum(), (found & ~truth).sum()]
    yield row


def foreign(folder: Path, dataset: str, seed: int) -> Table:
    """Foreign images get random labels. Average precision is of the findings alone: the rest tie for last."""
    noisy, held_out, far_set = SETS[dataset]
    random, files = np.random.default_rng(seed), list(load_set(folder, dataset).files)
    for name in ("clean", noisy):
        case = Case(folder, dataset, name)
        rows = [(files[at], row["true_label"], row[name]) for at, row in zip(case.inside, case.rows, strict=True)]
        rows = [row for row, facts in zip(rows, case.rows, strict=True) if facts["split"] == "train"]
        near = [data for data, true, _ in rows if true in held_out]
        for domain, gone, pool in (("near", held_out, near), ("far", [], list(load_set(folder, far_set).files))):
            kept = [(data, true, true if given in gone else given) for data, true, given in rows if true not in gone]
            own, true, given = map(list, zip(*kept, strict=True))
            count = round(len(own) * FOREIGN_SHARE / (1 - FOREIGN_SHARE))
            outliers = [pool[at] for at in random.permutation(len(pool))[:count]]
            problem = posed(own + outliers, [*given, *random.choice(np.unique(true), len(outliers))])
            truth = problem.given.new_tensor([problem.classes.index(label) for label in true])
            tail = (shots(truth.bincount())[truth] == SHOTS.index("tail")).cpu().numpy()
            cleaned, is_foreign = run(problem), np.arange(len(problem.given)) >= len(own)
            ours, (flagged, theirs) = scores(cleaned, "no_class"), datalab(problem, "outlier")
            yield [
                f"{dataset} {name}, {domain}",
                *(average_precision_score(is_foreign, one) for one in (ours, theirs)),
                *(100 * one[: len(own)][tail].mean() for one in (ours > 0, flagged)),
                100 * (cleaned.actions[is_foreign] == "relabel").mean(),
                *(
                    100 * (one.labels[: len(own)] != truth.cpu().numpy()).mean()
                    for one in (run(posed(own, given)), cleaned)
                ),
            ]


def spoilt(folder: Path, dataset: str, seed: int) -> Table:
    """These checks read pixels alone, so the spoilt images keep their features."""
    case, random = Case(folder, dataset, "clean"), np.random.default_rng(seed)
    problem, files = case.problem(CONFIG), list(case.images.files)
    planted = dict(
        zip(("blank", "tiny", "blurred"), random.choice(len(files), (3, SPOILT), replace=False), strict=True)
    )
    pixel_statistics = problem.pixel_statistics.clone()
    for kind, rows in planted.items():
        for row in rows:
            pixel_statistics[row] = pixel_statistics.new_tensor(
                measure(Picture(faults.spoilt(files[row], kind, random)))
            )
    cleaned = run(replace(problem, pixel_statistics=pixel_statistics))
    yield [dataset, *(100 * (scores(cleaned, kind)[rows] > 0).mean() for kind, rows in planted.items())]


TABLES = {
    untouched: "Set | Findings",
    copies: "Set | F1 | Misses | False alarms | Datalab's F1 | Its misses | Its false alarms",
    foreign: "Case | Average precision | Datalab's | Tail flagged | By Datalab | Foreign marked `relabel` "
    "| Wrong labels without them | With them",
    spoilt: "Set | Blank | Tiny | Blurred",
}


def main() -> None:
    names = [table.__name__ for table in TABLES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder of benchmark data.")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS)[:3])
    parser.add_argument("--tables", nargs="+", choices=names, default=names)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for table, header in TABLES.items():
        if table.__name__ in args.tables:
            print_table(header.split(" | "), [row for name in args.sets for row in table(args.data, name, args.seed)])


if __name__ == "__main__":
    main()
