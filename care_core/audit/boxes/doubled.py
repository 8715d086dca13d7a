"""Two boxes around one object."""

import torch
from torch import Tensor

from care_core.audit.base import Check, Evidence, Marks
from care_core.audit.boxes.geometry import area, corners, intersection

LEAST_OVERLAP = 0.8  # As intersection over union. Objects in a crowd seldom reach it, and one drawn twice mostly does.


def run(evidence: Evidence) -> Marks:
    problem = evidence.problem
    assert problem.files is not None
    overlap, twins = _twins(corners(problem)[0], problem.files, problem.rows[problem.present])
    found = twins >= 0
    agree = (problem.given[twins] == problem.given) & evidence.undisputed & evidence.undisputed[twins]
    return Marks(found, overlap, twins, review=found & ~agree, spare=found & agree & (twins < problem.rows))


def _twins(boxes: Tensor, files: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """[N]: each box's overlap with the earliest of the `rows` that doubles it, and that row or -1.

    In the order of their files and left edges, a box is compared with the next ones until none could double it.
    """
    rows = rows[boxes[rows, 0].argsort(stable=True)]
    rows = rows[files[rows].argsort(stable=True)]
    best, twins = boxes.new_zeros(len(boxes)), torch.full_like(files, -1)
    open_places = torch.arange(len(rows), device=rows.device)
    for step in range(1, len(rows)):
        open_places = open_places[open_places + step < len(rows)]
        ours, theirs = rows[open_places], rows[open_places + step]
        shift, width = boxes[theirs, 0] - boxes[ours, 0], boxes[ours, 2] - boxes[ours, 0]
        near = (files[ours] == files[theirs]) & (shift <= (1 - LEAST_OVERLAP) * width)
        if not near.any():
            break
        open_places, ours, theirs = open_places[near], ours[near], theirs[near]
        shared = area(intersection(boxes[ours], boxes[theirs]))
        overlap = (shared / (area(boxes[ours]) + area(boxes[theirs]) - shared)).nan_to_num(0)
        for own, other in ((ours, theirs), (theirs, ours)):
            better = (overlap >= LEAST_OVERLAP) & ((twins[own] < 0) | (other < twins[own]))
            best[own[better]], twins[own[better]] = overlap[better], other[better]
    return best, twins


CHECK = Check(
    "Doubled boxes",
    "Two boxes cover one object. Where their classes agree, drop the later one. Where not, settle which is right.",
    run,
)
