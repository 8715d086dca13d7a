"""The one view of a finished job's results, with people's decisions laid over them. Rows and exports derive from it."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.orm import undefer

from care_core.cleaning.actions import after_decision
from care_core.datasets.tables.rows import Row
from care_core.errors import ConflictError
from care_core.schemas.resources import Action
from care_core.service.datasets.contents import NAME, PLACES, SHOWS, boxes, votes
from care_core.service.datasets.images import ImageReader
from care_core.service.db.tables import Annotation, Dataset, Decision, Finding, Image, Item, ItemBox, Job, Result, Step
from care_core.service.jobs import jobs
from care_core.service.jobs.class_map import ClassMap
from care_core.service.review.snapshot import Snapshot, Standing
from care_core.service.storage.store import Store

ROWS_PER_PAGE = 5000
CELLS_PER_PAGE = 2**21  # Of probabilities.
UNDECIDED = Standing()
STEP_OF = (Step.dataset_id == Decision.dataset_id) & (Step.number == Decision.number)  # Joins a decision to its step.


def item_of(job: Job) -> ColumnElement[bool]:
    return (Item.dataset_id == job.dataset_id) & (Item.position == Result.position)


def decision_on(job: Job) -> ColumnElement[bool]:
    return (Decision.dataset_id == job.dataset_id) & (Decision.position == Result.position) & Decision.live


def _with_items(job: Job, class_map: ClassMap) -> Select[*tuple[Any, ...]]:
    columns = Result.position, Item.file, Item.split, *class_map.columns, Result.confidence, Result.action
    return select(*columns).select_from(Result).join(Item, item_of(job)).where(Result.job_id == job.id)


def joined(job: Job, class_map: ClassMap) -> Select[*tuple[Any, ...]]:
    """Each of the job's results, with its item and the decision that stands."""
    columns = Decision.verdict, Decision.class_ids, Decision.by, Decision.at
    return _with_items(job, class_map).add_columns(*columns).outerjoin(Decision, decision_on(job))


def final(row: Any, class_map: ClassMap) -> tuple[str | None, Action]:
    """The label and action of a row of `joined`."""
    return overlaid(row, row, class_map)


def overlaid(row: Any, decision: Standing, class_map: ClassMap) -> tuple[str | None, Action]:
    if decision.verdict is None:
        return class_map(row.label_id), row.action
    label = given = class_map(row.given_id)
    if choices := class_map.choices(decision.class_ids):
        # There are several where the person chose a merged class, and this job keeps its members apart.
        label = next(
            name for name in (class_map(row.label_id), class_map(row.suggested_id), *choices) if name in choices
        )
    return label, after_decision(decision.verdict, changed=label != given, settled=len(choices) < 2)


class Results:
    """Checks the job and takes its decisions at once. Its rows are read later, a page at a time."""

    def __init__(self, store: Store, job_id: str) -> None:
        with store.db.snapshot() as session:
            self.job = jobs.succeeded(session, job_id)
            self.dataset = session.get_one(Dataset, self.job.dataset_id, options=[undefer("*")])
            self._class_map = jobs.class_map(session, self.job)
            self._page_size = min(ROWS_PER_PAGE, CELLS_PER_PAGE // max(1, len(self._class_map.members)) + 1)
            self._decisions = Snapshot(session, self.dataset, self._page_size)
        decided = self._class_map.distinct(sorted(self._decisions.class_ids))
        self.classes = list(dict.fromkeys([*self._class_map.classes, *decided]))  # People may have named new ones.
        self.has_votes, self.task = self.dataset.has_votes, self.dataset.task
        self._store, self.image = store, ImageReader(store, self.dataset)

    def read_pack(self, offset: int, size: int) -> bytes:
        return self.image.packed(offset, size)

    def pages(self) -> Iterator[list[Row]]:
        return starmap(self._page, self._decisions)

    def probabilities(self) -> Iterator[NDArray[np.float32]]:
        """A person's label counts as certain."""
        with self._store.db.read() as session:
            jobs.with_model(session, self.job.id)
        if not self._store.blobs.exists(self.job.probabilities_key):
            raise ConflictError("This job's class probabilities are not in the blob store. Clean the dataset again.")
        return starmap(self._probabilities, self._decisions)

    def _probabilities(self, start: int, decisions: dict[int, Standing]) -> NDArray[np.float32]:
        scored, columns = len(self._class_map.classes), {name: column for column, name in enumerate(self.classes)}
        data = self._store.blobs.read(self.job.probabilities_key, 4 * scored * start, 4 * scored * self._page_size)
        table = np.pad(np.frombuffer(data, "<f4").reshape(-1, scored), ((0, 0), (0, len(columns) - scored)))
        for position, decision in decisions.items():
            if len(labels := self._class_map.choices(decision.class_ids)) == 1:
                table[position - start] = 0
                table[position - start, [columns[name] for name in self._class_map.classes_in(labels[0])]] = 1
        return table

    def _page(self, start: int, decisions: dict[int, Standing]) -> list[Row]:
        job, last = self.job, start + self._page_size - 1
        findings = (
            select(Finding.position, Finding.kind, NAME)
            .outerjoin(Item, (Item.dataset_id == job.dataset_id) & (Item.position == Finding.related))
            .outerjoin(ItemBox, PLACES)
            .where(Finding.job_id == job.id, Finding.position.between(start, last))
            .order_by(Finding.position, Finding.kind)
        )
        kinds: dict[int, list[str]] = defaultdict(list)
        related: dict[int, str | None] = {}
        with self._store.db.read() as session:
            for position, kind, file in session.execute(findings):
                kinds[position].append(kind)
                related[position] = related.get(position) or file
            found = (
                _with_items(job, self._class_map).join(Image, SHOWS).add_columns(Image.offset, Image.size, Item.digest)
            )
            found = found.where(Result.position.between(start, last)).order_by(Result.position)
            rows = [
                self._row(row, decisions.get(at := row.position, UNDECIDED), kinds.get(at, []), related.get(at))
                for row in session.execute(found)
            ]
            if places := boxes(session, job.dataset_id, ItemBox.position.between(start, last)):
                rows = [row._replace(box=places[row.position]) for row in rows]
            if self.has_votes:
                cast = dict(votes(session, job.dataset_id, Annotation.position.between(start, last)))
                rows = [row._replace(cast=cast.get(row.position, ())) for row in rows]
        if not rows:  # Breaking the download is better than a file that looks whole.
            raise ConflictError("The job was deleted during the download.")
        return rows

    def _row(self, row: Any, decision: Standing, findings: list[str], duplicate_of: str | None) -> Row:
        label, action = overlaid(row, decision, self._class_map)
        given = self._class_map.original(row.given_id)
        at = decision.at.isoformat(timespec="seconds") if decision.at else None
        return Row(
            *(row.file, row.split, given, label, self._class_map(row.suggested_id), row.confidence, action),
            *(" ".join(findings), duplicate_of, decision.verdict, decision.by, at),
            *(row.position, row.offset, row.size, row.digest),
            given_class=self._class_map(row.given_id),
        )
