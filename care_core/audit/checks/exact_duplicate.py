"""Images that the dataset holds more than once, byte for byte."""

import torch

from care_core.audit.base import Check, Evidence, Marks


def run(evidence: Evidence) -> Marks | None:
    problem, copies = evidence.problem, evidence.copies
    if problem.contents is None:
        return None
    twins = copies.other(copies.exact, copies.merit, problem.present)
    return Marks(twins >= 0, torch.ones_like(twins), twins, spare=evidence.spare(twins))


CHECK = Check("Exact duplicates", "Keep one of each, or the picture counts more than once in training.", run)
