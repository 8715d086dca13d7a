"""Reproduces the CARE paper's tables, and prints our figures with the paper's in brackets.

The CIFAR-100 tables take the folder of benchmark data. The others take the dataset's own folder.
"""

import argparse
import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.data import public_sets
from benchmarks.data.images import Images
from benchmarks.data.sets import load_set
from benchmarks.harness.printing import print_table
from care_core.cleaning.care import Care
from care_core.datasets.corruption import add_noise, long_tail
from care_core.reports.evaluation import evaluate
from care_core.schemas.config import JobConfig

VARIANTS = {
    "CE": {"experts": ["base"], "loss": "plain"},
    "CE with CARE": {"loss": "plain"},
    "LA": {"experts": ["base"]},
    "LA with CARE": {},
}
# Imbalance, noise and rate, then the paper's test accuracy for each variant.
ACCURACIES: dict[str, dict[tuple[float | None, str, float], tuple[float | None, ...]]] = {
    "main": {
        (10, "joint", 0.1): (82.1, 82.4, 84.0, 83.9),
        (10, "joint", 0.2): (81.3, 81.7, 83.0, 83.5),
        (10, "joint", 0.3): (80.1, 81.0, 82.4, 83.0),
        (10, "joint", 0.4): (78.8, 79.8, 80.8, 81.9),
        (10, "joint", 0.5): (77.2, 78.6, 79.5, 80.7),
        (100, "joint", 0.1): (71.0, 71.5, 80.5, 80.7),
        (100, "joint", 0.2): (69.2, 70.5, 79.1, 79.8),
        (100, "joint", 0.3): (67.8, 69.4, 77.4, 78.5),
        (100, "joint", 0.4): (66.5, 67.9, 76.6, 77.5),
        (100, "joint", 0.5): (63.8, 65.4, 75.3, 76.7),
        (10, "symmetric", 0.4): (78.8, 80.3, 80.5, 81.5),
        (10, "symmetric", 0.6): (74.5, 77.2, 76.0, 79.2),
        (10, "asymmetric", 0.2): (79.3, 80.3, 80.1, 80.8),
        (10, "asymmetric", 0.4): (64.4, 67.5, 68.2, 70.5),
    },
    "webvision50": {(None, "real", 0): (84.2, 84.7, 85.1, 85.3)},
    "food101n": {
        (20, "real", 0): (81.3, 81.6, 84.8, 85.3),
        (50, "real", 0): (76.9, 79.0, 84.4, 84.6),
        (100, "real", 0): (72.6, 75.2, 83.7, 84.1),
    },
    "clothing1m": {(None, "real", 0): (None, None, 71.2, 71.4)},
}
# The case, then for each row its options and the paper's wrong labels, accuracy and tail accuracy.
ABLATIONS: dict[str, tuple[tuple[float, str, float], dict[str, tuple[Any, ...]]]] = {
    "experts": (
        (10, "joint", 0.5),
        {
            "Base": ({"experts": ["base"]}, 50.0, 78.7, 72.3),
            "Base and text": ({"experts": ["base", "text"]}, 50.0, 78.7, None),
            "Base and image": ({"experts": ["base", "image"]}, 50.0, 78.7, None),
            "All three": ({}, 27.8, 80.3, 77.3),
            "All three, `equations`": ({"rule": "equations"}, None, None, None),
        },
    ),
    "base-weight": (
        (10, "symmetric", 0.5),
        {
            "Base at 0.5 and text": ({"experts": ["base", "text"], "base_weight": 0.5}, 31.8, 79.8, None),
            "Base at 0.5 and image": ({"experts": ["base", "image"], "base_weight": 0.5}, 29.3, 79.7, None),
        },
    ),
    "k-forms": (
        (100, "symmetric", 0.2),
        {
            "LA alone": ({"experts": ["base"]}, None, 76.0, None),
            "Step 8, 4, 2": ({"k_form": "step"}, None, 76.7, None),
            "Power": ({}, None, 77.3, None),
            "Logarithm": ({"k_form": "log"}, None, 77.3, None),
            "Linear": ({"k_form": "linear"}, None, 77.5, None),
        },
    ),
    "global-k": (
        (10, "asymmetric", 0.2),
        {
            "Global K of 4": ({"k_form": "constant", "k_values": [4]}, None, 80.7, 77.9),
            "Global K of 8": ({"k_form": "constant", "k_values": [8]}, None, 80.3, 77.3),
            "Class-wise K": ({}, None, 80.8, 78.6),
        },
    ),
}


@dataclass(frozen=True)
class Result:
    wrong: float
    accuracy: float
    tail_accuracy: float


@torch.no_grad()
def run(
    images: Images, shared: dict[str, Any], case: tuple[float | None, str, float], options: dict[str, Any]
) -> Result:
    """In percent. On real noise there are no true training labels, and `wrong` is the share that changed."""
    config = JobConfig.checked(**{"method": "care"} | shared | options)
    (imbalance, noise, rate), random = case, np.random.default_rng(config.seed)
    taught, test = np.flatnonzero(images.train), np.flatnonzero(~images.train)
    if imbalance:
        taught = taught[long_tail(images.labels[taught], imbalance, random)]
    given = images.labels[taught] if noise == "real" else add_noise(images.labels[taught], noise, rate, random)
    rows = np.concatenate([taught, test])
    problem = images.problem(config, rows, np.concatenate([given, images.labels[test]]))
    votes = Care(images.setup(config, rows)).vote(problem)
    scores = evaluate(problem, problem.given.new_tensor(images.labels[rows]), [], votes.suggested, votes.model)
    shares = 1 - scores.labels["all"].accuracy, scores.model["all"].accuracy, scores.model["tail"].accuracy
    return Result(*(100 * share for share in shares))


def beside(ours: float, paper: float | None) -> str:
    return f"{ours:.1f}" if paper is None else f"{ours:.1f} ({paper})"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+", choices=[*ACCURACIES, *ABLATIONS], default=["main", *ABLATIONS])
    parser.add_argument("--options", type=json.loads, default={}, help='Job options, such as {"recipe": "paper"}.')
    args = parser.parse_args(arguments)
    for table in args.tables:
        public = table in public_sets.LISTINGS
        measure = partial(
            run, public_sets.load(table, args.data) if public else load_set(args.data, "cifar100-lt"), args.options
        )
        print(table, end="\n\n", flush=True)
        if table in ACCURACIES:
            rows = [
                [case[0] or "as published", f"{case[1]} {case[2]:.0%}" if case[2] else case[1]]
                + [
                    beside(measure(case, options).accuracy, paper)
                    for options, paper in zip(VARIANTS.values(), papers, strict=True)
                ]
                for case, papers in ACCURACIES[table].items()
            ]
            print_table(["Imbalance", "Noise", *VARIANTS], rows)
        else:
            case, variants = ABLATIONS[table]
            rows = [
                [title, *map(beside, vars(measure(case, options)).values(), papers, strict=True)]
                for title, (options, *papers) in variants.items()
            ]
            print_table(
                [f"Imbalance {case[0]}, {case[1]} {case[2]:.0%}", "Wrong labels", "Accuracy", "Tail accuracy"], rows
            )


if __name__ == "__main__":
    main()
