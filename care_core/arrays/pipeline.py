"""A job's stages from cleaning to the report, one after another in this process."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from care_core.audit.base import Finding
from care_core.audit.running import audit
from care_core.cleaning.actions import Recommendation
from care_core.cleaning.methods import clean
from care_core.cleaning.problem import Problem
from care_core.models.training.model import Model
from care_core.models.training.setup import Setup
from care_core.models.training.supervised import train
from care_core.reports.figures import build_report
from care_core.schemas.report import Report
from care_core.tensors.matrices import Probabilities


@dataclass(frozen=True)
class Result(Recommendation):
    probabilities: Probabilities
    frequencies: list[list[int]]
    findings: list[Finding]
    priority: NDArray[Any]
    model: Model | None
    report: Report


def run_stages(problem: Problem, setup: Setup, truth: NDArray[Any] | None = None, adapter: bool = True) -> Result:
    """`truth` [N] is for the report alone. Without `adapter`, no model is trained but the method's own."""
    cleaned = clean(problem, setup)
    audited, model = audit(cleaned, setup.config), cleaned.model
    if adapter and model is None:
        model = train(audited.training_set, setup, "adapter")
    return Result(
        **vars(audited.recommendation),
        probabilities=cleaned.estimate.probabilities,
        frequencies=[labels.bincount(minlength=len(problem.classes)).tolist() for labels in cleaned.history],
        findings=audited.findings,
        priority=audited.priority,
        model=model,
        report=build_report(cleaned, audited, setup.config.seed, model, truth),
    )
