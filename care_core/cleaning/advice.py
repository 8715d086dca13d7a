"""Plain advice for when the evidence is weak."""

from torch import Tensor

from care_core.cleaning.problem import Problem
from care_core.errors import some
from care_core.tensors.matrices import evenly

FEW_IMAGES = 100
WEAK_AGREEMENT = 0.75
UNREAD_NAMES = 0.25
READ_CELLS = 2**23


def advise(problem: Problem, seen: Tensor, likeliest: Tensor, labels: Tensor, unjudged: Tensor) -> list[str]:
    """Each [N]: the class that the experts see, the likeliest once the label counts too, and the one suggested."""
    rows, advice = problem.labelled, []
    if (count := int(rows.sum())) < FEW_IMAGES:
        advice.append(
            f"The evidence is thin: there are only {count} labelled training images. Labels were kept unless clearly "
            "wrong, and the estimates are rough."
        )
    if unjudged[rows].any() and (unjudged | problem.verified)[rows].all():
        advice.append(
            "The evidence is too thin to judge any label, so all were kept: there are too few images or groups. Add "
            "images."
        )
    elif thin := [problem.classes[number] for number in problem.given[unjudged].unique().tolist()]:
        advice.append(
            f"The evidence is too thin to judge {int(unjudged.sum())} images of {some(thin)}, so their labels were "
            "kept. Add training images of these classes, from other groups if you named any."
        )
    judged = rows & ~unjudged
    if doubted := int((judged & (likeliest != labels)).sum()):
        advice.append(
            f"{doubted} labels look doubtful, but the evidence is too thin to tell wrong labels from hard images, so "
            "they were kept and marked for review."
        )
    sizes = labels[judged].bincount()
    agreed = labels[judged & (seen == labels)].bincount(minlength=len(sizes))
    if judged.any() and (agreement := float((agreed / sizes)[sizes > 0].mean())) < WEAK_AGREEMENT:
        advice.append(
            f"The encoders tell these classes apart poorly: without an image's label, they agree with the result on "
            f"{agreement:.0%} of an average class. Wrong labels may remain. Try another encoder, or verify some labels."
        )
    return advice + advise_on_names(problem, labels)


def advise_on_names(problem: Problem, labels: Tensor) -> list[str]:
    rows = evenly(problem.rows[problem.labelled], len(problem.classes), READ_CELLS)
    read = [_share_read(view.text_logits(rows), labels[rows]) for view in problem.views if view.classes is not None]
    if not read or max(read) >= UNREAD_NAMES:
        return []
    return [
        "The class names say little about the images, so the text expert could not help much. Give `descriptions` of "
        "the classes, or `templates` that suit the images."
    ]


def _share_read(logits: Tensor, labels: Tensor) -> float:
    """How far the prompts alone get from chance (0) to naming every label (1)."""
    chance = 1 / logits.shape[1]
    return (float(((logits - logits.mean(0)).argmax(1) == labels).float().mean()) - chance) / (1 - chance)
