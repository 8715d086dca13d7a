"""Images far less sharp than the rest of their class."""

from care_core.audit.base import Check, Evidence, Marks
from care_core.cleaning import constants
from care_core.datasets.images.pixel_statistics import CONTRAST, SHARPNESS

LEAST_CONTRAST = 4  # A plainer image has no edge to judge by.


def run(evidence: Evidence) -> Marks | None:
    if (pixel_statistics := evidence.problem.pixel_statistics) is None:
        return None
    sharpness = pixel_statistics[:, SHARPNESS].float()
    return Marks.below(
        sharpness, constants.BLUR_SHARE * evidence.usual(sharpness) * (pixel_statistics[:, CONTRAST] >= LEAST_CONTRAST)
    )


CHECK = Check("Blurred images", "These are far less sharp than the rest. Drop those that cannot be made out.", run)
