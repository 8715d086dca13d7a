"""Images of one plain colour, where the rest of their class shows something."""

from care_core.audit.base import Check, Evidence, Marks
from care_core.datasets.images.pixel_statistics import CONTRAST

MOST_CONTRAST = 4  # As a standard deviation, in grey levels.
SHARE = 0.1  # Of the usual contrast. Open sea is plain, but not blank.


def run(evidence: Evidence) -> Marks | None:
    if (pixel_statistics := evidence.problem.pixel_statistics) is None:
        return None
    contrast = pixel_statistics[:, CONTRAST].float()
    bar = (SHARE * evidence.usual(contrast)).clamp(max=MOST_CONTRAST)
    return Marks.below(contrast, bar)._replace(unfit=contrast < bar)


CHECK = Check("Blank images", "These show next to nothing. Replace them or drop them.", run)
