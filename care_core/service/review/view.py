"""A finished job's rows, with people's decisions laid over the method's."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import starmap
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.orm import undefer

from care_core.datasets.tables.rows import Row
from care_core.errors import ConflictError
from care_core.schemas.resources import Action
from care_core.service.datasets.images import ImageReader
from care_core.service.db.tables import Dataset, Decision, Finding, Image, Job, Result
from care_core.service.jobs import jobs
from care_core.service.jobs.class_map import ClassMap
from care_core.service.review.snapshot import Snapshot, Standing
from care_core.service.storage.store import Store

if TYPE_CHECKING:
    from numpy.typing import NDArray

ROWS_PER_PAGE = 5000
CELLS_PER_PAGE = 2**21  # Of probabilities.
UNDECIDED = Standing()


def image_of(job: Job) -> ColumnElement[bool]:
    return (Image.dataset_id == job.dataset_id) & (Image.position == Result.position)


def decision_on(job: Job) -> ColumnElement[bool]:
    return (Decision.dataset_id == job.dataset_id) & (Decision.position == Result.position) & Decision.live


def _with_images(job: Job) -> Select[*tuple[Any, ...]]:
    return (
        select(
            *(Image.file, Image.split, Image.label.label("original"), Image.offset, Image.size, Image.digest),
            *(Result.position, Result.given, Result.label, Result.suggested_label, Result.confidence, Result.action),
        )
        .select_from(Result)
        .join(Image, image_of(job))
        .where(Result.job_id == job.id)
    )


def joined(job: Job) -> Select[*tuple[Any, ...]]:
    """Each of the job's results, with its image and the decision that stands."""
    columns = Decision.verdict, Decision.label.label("decided"), Decision.by, Decision.at
    return _with_images(job).add_columns(*columns).outerjoin(Decision, decision_on(job))


def final(row: Any, class_map: ClassMap) -> tuple[str | None, Action]:
    """The label and action of a row of `joined`."""
    return _overlaid(row, row, class_map)


def _overlaid(row: Any, decision: Standing, class_map: ClassMap) -> tuple[str | None, Action]:
    if decision.verdict is None:
        return row.label, row.action
    if decision.verdict == "drop":
        return row.given, "drop"
    label = class_map(decision.decided)
    return label, "keep" if label == row.given else "relabel"


class Results:
    """Checks the job and takes its decisions at once. Its rows are read later, a page at a time."""

    def __init__(self, store: Store, job_id: str) -> None:
        with store.db.snapshot() as session:
            self.job = jobs.succeeded(session, job_id)
            self.dataset = session.get_one(Dataset, self.job.dataset_id, options=[undefer("*")])
            self._class_map = jobs.class_map(session, self.job)
            self.classes = self._class_map.classes
            self._page_size = min(ROWS_PER_PAGE, CELLS_PER_PAGE // len(self.classes) + 1)
            self._decisions = Snapshot(session, self.dataset, self._page_size)
        self._store, self.image = store, ImageReader(store, self.dataset)

    def read_pack(self, offset: int, size: int) -> bytes:
        return self.image.packed(offset, size)

    def pages(self) -> Iterator[list[Row]]:
        return starmap(self._page, self._decisions)

    def probabilities(self) -> Iterator["NDArray[Any]"]:
        import numpy as np

        blobs, key, classes = self._store.blobs, self.job.probabilities_key, len(self.classes)
        if not blobs.exists(key):
            raise ConflictError("This job stored no class probabilities. Clean the dataset again to get them.")
        size = 4 * classes * self._page_size
        parts = (blobs.read(key, start, size) for start in range(0, 4 * classes * self.dataset.images, size))
        return (np.frombuffer(part, "<f4").reshape(-1, classes) for part in parts)

    def _page(self, start: int, decisions: dict[int, Standing]) -> list[Row]:
        job, last = self.job, start + self._page_size - 1
        findings = (
            select(Finding.position, Finding.kind, Image.file)
            .outerjoin(Image, (Image.dataset_id == job.dataset_id) & (Image.position == Finding.related))
            .where(Finding.job_id == job.id, Finding.position.between(start, last))
            .order_by(Finding.position, Finding.kind)
        )
        kinds: dict[int, list[str]] = defaultdict(list)
        related: dict[int, str | None] = {}
        with self._store.db.read() as session:
            for position, kind, file in session.execute(findings):
                kinds[position].append(kind)
                related[position] = related.get(position) or file
            found = _with_images(job).where(Result.position.between(start, last)).order_by(Result.position)
            rows = [
                self._row(row, decisions.get(at := row.position, UNDECIDED), kinds.get(at, []), related.get(at))
                for row in session.execute(found)
            ]
        if not rows:  # Breaking the download is better than a file that looks whole.
            raise ConflictError("The job was deleted during the download.")
        return rows

    def _row(self, row: Any, decision: Standing, findings: list[str], duplicate_of: str | None) -> Row:
        label, action = _overlaid(row, decision, self._class_map)
        at = decision.at.isoformat(timespec="seconds") if decision.at else None
        return Row(
            *(row.file, row.split, row.original, label, row.suggested_label, row.confidence, action),
            *(" ".join(findings), duplicate_of, decision.verdict, decision.by, at),
            *(row.position, row.offset, row.size, row.digest),
        )
