"""One image's result, as every export sees it."""

import json
from collections import Counter
from typing import NamedTuple

from care_core.datasets.votes import Votes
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
    cast: Votes = ()

    def cells(self, with_votes: bool) -> tuple[object, ...]:
        """Under `COLUMNS`, and `VOTE_COLUMNS` too."""
        if not with_votes:
            return self[: len(COLUMNS)]
        counts = Counter(vote.label for vote in self.cast) or Counter(filter(None, [self.given_label]))
        tally = json.dumps(dict(counts.most_common()), ensure_ascii=False) if counts else None
        return *self[: len(COLUMNS)], tally, round(max(counts.values()) / counts.total(), 4) if counts else None

    @property
    def dropped(self) -> bool:
        """Whether a person left the image out. The method's `drop` is advice only."""
        return self.decision == "drop"

    @property
    def changed(self) -> bool:
        return self.dropped or not self.label == self.given_label == self.given_class


COLUMNS = Row._fields[:12]
VOTE_COLUMNS = ("votes", "agreement")  # Further ones, where the dataset has votes.
