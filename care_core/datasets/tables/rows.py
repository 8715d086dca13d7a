"""One image's result, as every export sees it."""

from typing import NamedTuple

from care_core.schemas.resources import Action, Split
from care_core.schemas.review import Verdict


class Row(NamedTuple):
    """People's decisions are already applied to `label` and `action`."""

    file: str
    split: Split
    given_label: str | None
    label: str | None
    suggested_label: str | None
    confidence: float
    action: Action
    findings: str  # Their kinds, joined by a space.
    duplicate_of: str | None
    decision: Verdict | None
    decided_by: str | None
    decided_at: str | None
    position: int
    offset: int
    size: int
    digest: bytes
    given_class: str | None  # `given_label`, under the name that the job's `class_map` gives it.

    @property
    def dropped(self) -> bool:
        """Whether a person left the image out. The method's `drop` is advice only."""
        return self.decision == "drop"

    @property
    def changed(self) -> bool:
        return self.dropped or not self.label == self.given_label == self.given_class


COLUMNS = Row._fields[:12]
