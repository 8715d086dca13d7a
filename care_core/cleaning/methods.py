"""The way in to the methods: NumPy arrays in, NumPy arrays out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import normalize

from care_core.audit.base import Evidence, Finding
from care_core.audit.review_order import most_similar, priority
from care_core.audit.running import audit
from care_core.cleaning import calibrated, care, ibc
from care_core.cleaning.actions import ACTIONS, decide
from care_core.cleaning.advice import advise_on_names
from care_core.cleaning.calibrated.tuned_expert import train_on_posterior, with_tuned_expert
from care_core.cleaning.copies.sets import as_items, find_copies, merged
from care_core.cleaning.problem import UNLABELLED, Estimate, Problem, View
from care_core.cleaning.votes import Votes
from care_core.encoders.devices import Compute
from care_core.models.training.model import Model
from care_core.models.training.setup import Session
from care_core.reports.benefit import measure_benefit
from care_core.reports.evaluation import evaluate
from care_core.reports.figures import build_report
from care_core.schemas.config import JobConfig
from care_core.schemas.report import Report
from care_core.schemas.resources import Action
from care_core.tensors.matrices import Probabilities

VOTING_METHODS: dict[str, Callable[[Problem, Session], Votes]] = {"care": care.run, "ibc": ibc.run}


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
    probabilities: Probabilities
    report: Report
    model: Model | None
    findings: list[Finding]
    votes: dict[str, NDArray[Any]]  # The class that each expert favours [N].
    neighbours: NDArray[Any]  # [N, 5], the rows of the most similar images, padded with -1
    priority: NDArray[Any]  # [N], higher where a person's look is worth more


def pose(
    classes: Sequence[str],
    features: Mapping[str, Features],
    predictions: Mapping[str, NDArray[Any]],
    compute: Compute,
    class_vectors: NDArray[Any] | None = None,
    digests: Sequence[bytes] | None = None,
    **columns: NDArray[Any],
) -> Problem:
    """`columns` are the problem's `given`, `train`, `verified` and `groups`, and any of `test`, `checked`, `original`,
    `reviewed`, `answered`, `dropped` and `pixel_statistics`. `digests` are equal where the files are.
    """
    if digests is not None:
        first: dict[bytes, int] = {}
        columns["contents"] = np.array([first.setdefault(digest, row) for row, digest in enumerate(digests)])

    def floats(array: NDArray[Any]) -> torch.Tensor:
        return torch.tensor(array, dtype=torch.float32, device=compute.device)

    def unit(array: NDArray[Any]) -> torch.Tensor:
        table = floats(array)
        return normalize(table, out=table)

    views = [
        View(
            name,
            unit(one.images),
            None if one.classes is None else unit(one.classes),
            one.scale,
        )
        for name, one in features.items()
    ]
    tensors: dict[str, Any] = {name: torch.tensor(column, device=compute.device) for name, column in columns.items()}
    return Problem(
        list(classes),
        views,
        predictions={f"supplied {name}": floats(table) for name, table in predictions.items()},
        class_vectors=None if class_vectors is None else floats(class_vectors),
        **tensors,
    )


def planned_images(problem: Problem, config: JobConfig) -> int:
    """About how many images `Session.advance` will be told of."""
    passes = config.folds if (config.method, config.tuning) == ("calibrated", "adaptformer") else 1
    return passes * config.epochs * int(problem.labelled.sum())


def _run(problem: Problem, session: Session) -> tuple[Estimate, Model | None]:
    if session.config.method == "calibrated":
        tuned = session.config.tuning == "adaptformer"
        problem = with_tuned_expert(problem, session) if tuned else problem
        return calibrated.run(problem, session.config.seed, session.on_round), None
    votes = VOTING_METHODS[session.config.method](problem, session)
    # Votes are not probabilities, so the confidence in them comes from the calibrated method.
    estimate = calibrated.run(problem, session.config.seed)
    return replace(
        estimate,
        suggested=votes.suggested,
        held_back=torch.zeros_like(estimate.held_back),
        expert_weights=votes.expert_weights,
        advice=advise_on_names(problem, estimate.suggested),
    ), votes.model


@torch.no_grad()
def clean(problem: Problem, session: Session, truth: NDArray[Any] | None = None, adapter: bool = True) -> Cleaned:
    """`truth` [N] is for the report alone. Without `adapter`, `calibrated` trains no final model."""
    history: list[torch.Tensor] = []

    def on_round(labels: torch.Tensor) -> None:
        history.append(labels)
        session.on_round(labels)

    on_round(problem.given[problem.labelled])
    problem = problem.searched()
    copies = find_copies(problem)
    problem = replace(problem, groups=merged(problem.groups, copies.sets), items=as_items(problem, copies.sets))
    estimate, model = _run(problem, replace(session, on_round=on_round))
    audited = audit(Evidence(problem, copies, estimate))
    decisions = decide(problem, estimate, audited, session.config)
    taught = decisions.labels.masked_fill(audited.unfit, UNLABELLED)
    if adapter and model is None:
        model = train_on_posterior(problem, session, estimate.probabilities, taught, "adapter")
    report = build_report(problem, estimate, decisions)
    report.audit = audited.summaries
    report.benefit = measure_benefit(problem, taught, session.config.seed)
    if truth is not None:
        report.evaluation = evaluate(problem, problem.given.new_tensor(truth), history, decisions.labels, model)
    return Cleaned(
        labels=decisions.labels.cpu().numpy(),
        suggested=decisions.suggested.cpu().numpy(),
        confidence=decisions.confidence.numpy(),
        actions=[ACTIONS[code] for code in decisions.actions.tolist()],
        probabilities=estimate.probabilities,
        report=report,
        model=model,
        findings=audited.findings,
        votes={name: vote.cpu().numpy() for name, vote in estimate.votes.items()},
        neighbours=most_similar(problem).cpu().numpy(),
        priority=priority(estimate, audited, decisions).cpu().numpy(),
    )
