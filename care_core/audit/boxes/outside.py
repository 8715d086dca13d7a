"""Boxes that lie outside their image, wholly or in good part."""

from care_core.audit.base import Check, Evidence, Marks
from care_core.audit.boxes.geometry import area, corners, intersection, is_empty

SLACK = 2  # Pixels past the edge, which rounding and counting from 1 explain.
MOST_OUTSIDE = 0.1  # Of a box's area.


def run(evidence: Evidence) -> Marks:
    boxes, frames = corners(evidence.problem)
    wider = frames + SLACK * frames.new_tensor([-1, -1, 1, 1])
    outside = (1 - area(intersection(boxes, wider)) / area(boxes)).masked_fill(is_empty(boxes), 0)
    unseen = is_empty(intersection(boxes, frames)) & ~is_empty(boxes)
    found = (outside > MOST_OUTSIDE) | unseen
    return Marks(found, ((1 + outside) / 2).masked_fill(unseen, 1), review=found, unfit=unseen)


CHECK = Check(
    "Boxes outside their image",
    "These reach well past the image's edge. If many do, the images were resized or turned after they were labelled.",
    run,
)
