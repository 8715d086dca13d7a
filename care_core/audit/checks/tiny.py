"""Images far smaller than the dataset's others."""

from care_core.audit.base import Check, Evidence, Marks
from care_core.datasets.images.pixel_statistics import SHORT_SIDE

MOST_PIXELS = 65  # Along the short side.
SHARE = 0.4  # Of the usual short side.


def run(evidence: Evidence) -> Marks | None:
    if (pixel_statistics := evidence.problem.pixel_statistics) is None:
        return None
    sides = pixel_statistics[:, SHORT_SIDE].float()
    return Marks.below(sides, (SHARE * sides.median()).clamp(max=MOST_PIXELS))


CHECK = Check("Tiny images", "These are far smaller than the rest. Find the originals, or drop them.", run)
