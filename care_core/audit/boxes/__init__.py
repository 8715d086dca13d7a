"""The checks of a dataset of boxes.

Most boxes are small and soft by nature, so neither is a finding. Nor is a box of a copied image better dropped: its
object would stay in the image without a label.
"""

from care_core.audit.base import Check, Evidence, Marks
from care_core.audit.boxes import doubled, empty, outside
from care_core.audit.checks import conflicting_duplicate, leak, no_class, overlapping_classes


def _leak(evidence: Evidence) -> Marks | None:
    marks = leak.run(evidence)
    return marks and marks._replace(spare=None)


CHECKS: dict[str, Check] = {
    "doubled_box": doubled.CHECK,
    "empty_box": empty.CHECK,
    "outside_box": outside.CHECK,
    "no_class": no_class.CHECK._replace(title="Boxes of no class"),
    "conflicting_duplicate": conflicting_duplicate.CHECK,
    "leak": Check(
        leak.CHECK.title,
        "A training box has a copy in the validation or test split, which flatters the scores. Remove its image.",
        _leak,
    ),
    "overlapping_classes": overlapping_classes.CHECK,
}
