"""A dataset's decisions at one moment, so that a file that takes minutes to make never mixes two."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from care_core.datasets.archives.streams import Spool
from care_core.schemas.review import Verdict
from care_core.service.db.tables import Dataset, Decision


class Standing(NamedTuple):
    """Its fields are named as in `view.joined`."""

    verdict: Verdict | None = None
    class_ids: Sequence[int] | None = None
    by: str | None = None
    at: datetime | None = None


class Snapshot:
    """A copy in a temporary file. An open transaction would hold a connection for as long as a client dawdles."""

    def __init__(self, session: Session, dataset: Dataset, page_size: int) -> None:
        """`session` is one of `Database.snapshot`."""
        self._starts, self._pages = range(0, dataset.images, page_size), Spool()
        live = select(Decision.position, Decision.verdict, Decision.class_ids, Decision.by, Decision.at).where(
            Decision.dataset_id == dataset.id, Decision.live
        )
        self.class_ids: set[int] = set()  # All that they name.
        for start in self._starts:
            found = session.execute(live.where(Decision.position.between(start, start + page_size - 1)))
            self._pages.append(page := {row.position: Standing._make(row[1:]) for row in found})
            self.class_ids.update(*(standing.class_ids or () for standing in page.values()))

    def __iter__(self) -> Iterator[tuple[int, dict[int, Standing]]]:
        """Each page's first position, and its decisions by position."""
        return zip(self._starts, self._pages, strict=True)
