"""What has changed since the last job of an earlier version."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from care_core.schemas.report import Comparison
from care_core.schemas.review import Novelty
from care_core.service.datasets import contents, lineage
from care_core.service.db.tables import Dataset, Item, Result
from care_core.service.jobs import jobs


class Previous(NamedTuple):
    """By position in the later version: each item's given label and whether it was left alone, or None if it is new."""

    job_id: str
    version: int
    estimated_noise_rate: float
    removed: int
    items: list[tuple[str | None, bool] | None]

    def compare(self, labels: Sequence[str | None], doubted: Sequence[bool]) -> tuple[Comparison, list[Novelty | None]]:
        """With the later version's given labels, and where its job doubts them."""
        novelties: list[Novelty | None] = [
            "new" if not was or was[0] != label else "newly_doubtful" if was[1] and doubt else None
            for was, label, doubt in zip(self.items, labels, doubted, strict=True)
        ]
        comparison = Comparison(
            job_id=self.job_id,
            version=self.version,
            estimated_noise_rate=self.estimated_noise_rate,
            added=(added := self.items.count(None)),
            removed=self.removed,
            relabelled=novelties.count("new") - added,
            newly_doubtful=novelties.count("newly_doubtful"),
        )
        return comparison, novelties


def previous(session: Session, dataset: Dataset) -> Previous | None:
    for version in lineage.ancestors(session, dataset):
        if job := lineage.last_job(session, version):
            break
    else:
        return None
    class_map = jobs.class_map(session, job)
    rows = select(Item.key, class_map.columns[0], Result.action).join(Result, Result.position == Item.position)
    found = session.connection().execute(rows.where(Item.dataset_id == version.id, Result.job_id == job.id))
    before = {key: (class_map.original(given), action == "keep") for key, given, action in found}
    items = [before.pop(key, None) for key in contents.keys(session, dataset.id)]
    return Previous(job.id, version.version, (job.report or {})["estimated_noise_rate"], len(before), items)
