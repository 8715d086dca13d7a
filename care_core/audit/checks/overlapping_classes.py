"""Pairs of classes that the images do not tell apart."""

import torch

from care_core.audit.base import Check, Evidence, Marks
from care_core.tensors.matrices import add_rows

OVERLAP = 0.15  # Of the smaller class, the share that looks like the other. Two names for one thing give 0.5.
PRIOR_IMAGES = 5  # A handful of images shows no overlap.
EMPTIED, LEAST_EMPTIED = 0.1, 15  # A class is emptied if this share is left, of at least this many images.


def run(evidence: Evidence) -> Marks | None:
    problem, estimate, classes = evidence.problem, evidence.estimate, len(evidence.problem.classes)
    judged = problem.labelled & ~estimate.unjudged
    if not judged.any():
        return None
    # By the corrected labels, since wrong ones make any two classes overlap.
    mixed = torch.zeros(classes, classes, device=judged.device)
    for part, beliefs in evidence.beliefs():
        add_rows(mixed, estimate.suggested[part], beliefs * judged[part, None])
    before, after = problem.count(problem.given), estimate.suggested[problem.labelled].bincount(minlength=classes)
    overlap = (mixed + mixed.T) / (2 * (after.minimum(after[:, None]) + PRIOR_IMAGES))

    # Of two names for one thing, the method may also have taken one for a mistake throughout.
    moves = (problem.given * classes + estimate.suggested)[judged].bincount(minlength=classes**2).view(classes, classes)
    taken = moves / before[:, None].clamp(min=1)
    taken *= (taken > 0.5) & ((after < EMPTIED * before) & (before >= LEAST_EMPTIED))[:, None]

    rank = after.argsort(stable=True).argsort()
    scores, partners = overlap.maximum(taken).masked_fill(rank[:, None] >= rank, 0).max(1)
    return Marks(scores > OVERLAP, scores, partners)


CHECK = Check(
    "Overlapping classes",
    "The images do not tell these classes apart well. Merge those that mean the same, and review the others' labels.",
    run,
    of_classes=True,
)
