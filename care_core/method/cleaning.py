"""The way in to the methods: NumPy arrays in, NumPy arrays out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from numpy.typing import NDArray
from torch.nn.functional import normalize

from care_core.method import calibrated, care
from care_core.method.adapter import train_on_posterior
from care_core.method.decisions import ACTIONS, decide
from care_core.method.devices import Compute
from care_core.method.head import Head
from care_core.method.problem import OnRound, Outcome, Problem, View
from care_core.method.reporting import build_report
from care_core.schemas.config import JobConfig
from care_core.schemas.report import Report
from care_core.schemas.resources import Action

METHODS: dict[str, Callable[[Problem, JobConfig, OnRound], Outcome]] = {"calibrated": calibrated.run, "care": care.run}


@dataclass(frozen=True)
class Features:
    images: NDArray[Any]  # [N, D]
    classes: NDArray[Any] | None = None  # [C, D], from the same model's text tower
    scale: float = 100


@dataclass(frozen=True)
class Cleaned:
    """Classes are positions in the class list, and -1 is no label."""

    labels: NDArray[Any]
    suggested: NDArray[Any]
    confidence: NDArray[Any]
    actions: list[Action]
    probabilities: NDArray[Any]
    report: Report
    head: Head | None


def pose(
    classes: Sequence[str],
    features: Mapping[str, Features],
    predictions: Mapping[str, NDArray[Any]],
    compute: Compute,
    **columns: NDArray[Any],
) -> Problem:
    """`columns` are the problem's `given`, `train`, `verified` and `groups`."""

    def floats(array: NDArray[Any]) -> torch.Tensor:
        return torch.tensor(array, dtype=torch.float32, device=compute.device)

    views = [
        View(
            name,
            normalize(floats(one.images)),
            None if one.classes is None else normalize(floats(one.classes)),
            one.scale,
        )
        for name, one in features.items()
    ]
    return Problem(
        list(classes),
        views,
        predictions={name: floats(table) for name, table in predictions.items()},
        **{name: torch.tensor(column, device=compute.device) for name, column in columns.items()},
    )


@torch.no_grad()
def clean(problem: Problem, config: JobConfig, on_round: OnRound, adapter: bool = True) -> Cleaned:
    """Without `adapter`, a method that needs none for its labels trains none."""
    on_round(0, problem.count(problem.given).tolist())
    outcome = METHODS[config.method](problem, config, on_round)
    decisions = decide(problem, outcome, config)
    if adapter and outcome.head is None:
        outcome = replace(outcome, head=train_on_posterior(problem, outcome.probabilities, decisions.labels, config))
    return Cleaned(
        labels=decisions.labels.cpu().numpy(),
        suggested=decisions.suggested.cpu().numpy(),
        confidence=decisions.confidence.numpy(),
        actions=[ACTIONS[code] for code in decisions.actions.tolist()],
        probabilities=outcome.probabilities.cpu().numpy(),
        report=build_report(problem, outcome, decisions),
        head=outcome.head,
    )
