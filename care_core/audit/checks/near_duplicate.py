"""Resized, recompressed and lightly cropped copies."""

from care_core.audit.base import Check, Evidence, Marks


def run(evidence: Evidence) -> Marks | None:
    problem, copies = evidence.problem, evidence.copies
    if not problem.views:
        return None
    twins = copies.other(copies.sets, copies.exact, problem.present)
    return Marks(twins >= 0, copies.likeness, twins, spare=evidence.spare(twins))


CHECK = Check(
    "Near duplicates",
    "These are resized, recompressed or cropped copies. Keep the best of each.",
    run,
)
