"""Copies of one picture that were given different labels."""

from care_core.audit.base import Check, Evidence, Marks
from care_core.cleaning.problem import UNLABELLED


def run(evidence: Evidence) -> Marks | None:
    problem, copies = evidence.problem, evidence.copies
    if not (problem.views and problem.classes):
        return None
    labelled = problem.present & (problem.given != UNLABELLED)
    rivals = copies.other(copies.sets, problem.given, labelled)
    unsettled = copies.other(copies.sets, evidence.estimate.suggested, labelled) >= 0
    return Marks(rivals >= 0, copies.likeness_to(rivals), rivals, review=unsettled & (rivals >= 0))


CHECK = Check(
    "Duplicates with different labels",
    "Copies of one picture were given different labels, so at least one is wrong. Settle on one.",
    run,
)
