"""Plain advice for when the evidence about tags is weak. N images, C tags."""

from collections.abc import Iterator

from torch import Tensor

from care_core.cleaning.advice import FEW_IMAGES, WEAK_AGREEMENT
from care_core.cleaning.problem import Problem
from care_core.cleaning.tags.labels import Labels
from care_core.errors import some


def advise(problem: Problem, labels: Labels, seen: Tensor, unjudged: Tensor, held_back: Tensor) -> Iterator[str]:
    """From the experts' probabilities [N, C], the tags that were not judged [C], and the changes not made [N, C]."""
    if (count := int(labels.taught.sum())) < FEW_IMAGES:
        yield (
            f"The evidence is thin: there are only {count} tagged training images. Tags were kept unless clearly "
            "wrong, and the estimates are rough."
        )
    if thin := [problem.classes[number] for number in unjudged.nonzero()[:, 0].tolist()]:
        yield (
            f"The evidence is too thin to judge {some(thin)}, so no tagged image gained or lost them. Add training "
            "images with these tags, from other groups if you named any."
        )
    if doubted := int(labels.tally(held_back).sum()):
        yield (
            f"{doubted} tags look missing or false, but the evidence is too thin to tell wrong tags from hard images, "
            "so they were left as they are."
        )
    found = (labels.tally(seen * (seen > 0.5)) / labels.tally(seen))[~unjudged]
    if len(found) and (share := float(found.mean())) < WEAK_AGREEMENT:
        yield (
            f"The encoders see these tags poorly: without an image's tags, they find an average tag in {share:.0%} of "
            "the images that show it. Wrong tags may remain. Try another encoder, or verify some images."
        )
