"""Time and peak memory of `relabel` on synthetic features, and its speed beside cleanlab on real ones."""

import argparse
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.harness.printing import print_table

CLASSES, WIDTH, IMBALANCE, NOISE, SPREAD = 1000, 512, 10, 0.3, 4.5


def synthetic(count: int, classes: int = CLASSES) -> tuple[np.ndarray, ...]:
    """Gaussian classes with a long tail: features, vague class vectors, true labels and given labels."""
    random, shares = np.random.default_rng(0), IMBALANCE ** -np.linspace(0, 1, classes)
    truth, others = random.choice(classes, (2, count), p=shares / shares.sum())
    centres, features = (random.standard_normal((rows, WIDTH), dtype=np.float32) for rows in (classes, count))
    for start in range(0, count, 10_000):
        part = slice(start, start + 10_000)
        features[part] = SPREAD * features[part] + centres[truth[part]]
    texts = centres + random.standard_normal(centres.shape, dtype=np.float32)
    return features, texts, truth, np.where(random.random(count) < NOISE, others, truth)


def voted(truth: np.ndarray, annotators: int) -> np.ndarray:
    """[N, annotators]: three votes on each item, by people of uneven skill, and -1 elsewhere."""
    random, votes = np.random.default_rng(1), np.full((len(truth), annotators), -1, np.int16)
    errors, first = random.uniform(0, 2 * NOISE, annotators), random.integers(annotators, size=len(truth))
    for step in range(3):
        by = (first + step) % annotators
        is_wrong = random.random(len(truth)) < errors[by]
        votes[np.arange(len(truth)), by] = np.where(is_wrong, random.permutation(truth), truth)
    return votes


def measure(count: int, method: str, epochs: int | None, annotators: int, classes: int) -> list[object]:
    from care_core import relabel

    features, texts, truth, given = synthetic(count, classes)
    cast = voted(truth, annotators) if annotators else given
    started, options = time.perf_counter(), {"epochs": epochs} if epochs else {}
    labels = relabel(cast, features, text_features=texts, classes=range(classes), method=method, **options).labels
    seconds, used = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF)
    wrong = (100 * float((each != truth).mean()) for each in (given, labels))
    return [count, method, seconds, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e9, *wrong]


def beside_cleanlab(folder: Path) -> None:
    from benchmarks.data.sets import Case
    from benchmarks.performance import do_it_yourself
    from care_core import relabel
    from care_core.schemas.config import JobConfig

    case = Case(folder, "cifar100-lt", "joint50")
    problem = case.problem(JobConfig())
    rows = problem.rows[problem.train]
    given, truth, joined = problem.given[rows].numpy(), case.numbers("true_label")[rows], problem.joined(rows).numpy()
    features = {view.name: view.images[rows] for view in problem.views}
    texts = {view.name: view.classes for view in problem.views if view.classes is not None}
    runs = {
        "CARE": lambda: relabel(given, features, text_features=texts).labels,
        "One cross-validated fit and cleanlab": lambda: do_it_yourself.relabel(joined, given),
    }
    table = []
    for name, run in runs.items():
        started = time.perf_counter()
        wrong = 100 * float((run() != truth).mean())
        table.append([name, time.perf_counter() - started, wrong])
    print_table(["cifar100-lt joint50", "Seconds", "Wrong labels"], table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="*", type=int, default=[20_000, 200_000])
    parser.add_argument("--methods", nargs="+", default=["calibrated", "care", "ibc"])
    parser.add_argument("--epochs", type=int, help="Of care and ibc, in place of their defaults.")
    parser.add_argument("--data", type=Path, help="The folder of benchmark data, to run beside cleanlab too.")
    parser.add_argument("--annotators", type=int, default=0, help="Three of so many label each row.")
    parser.add_argument("--classes", type=int, default=CLASSES)
    args, table = parser.parse_args(), []
    if args.data:
        beside_cleanlab(args.data)
    for method in args.methods:
        for count in args.rows:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                table.append(fresh.submit(measure, count, method, args.epochs, args.annotators, args.classes).result())
            print(table[-1], flush=True)
    print_table(["Rows", "Method", "Seconds", "CPU seconds", "Peak GB", "Wrong as given", "Wrong labels"], table)


if __name__ == "__main__":
    main()
