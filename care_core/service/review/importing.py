"""Decisions from a table, as one step."""

from functools import cache, partial
from typing import Any

from sqlalchemy.orm import Session

from care_core.datasets.archives.members import Member
from care_core.datasets.decision_table import DecidedRow, read_decisions
from care_core.schemas.reading import ReadOptions
from care_core.schemas.review import Imported
from care_core.service import idempotency
from care_core.service.datasets import contents
from care_core.service.db.tables import Job, Step, Upload
from care_core.service.jobs import jobs
from care_core.service.jobs.class_map import ClassMap
from care_core.service.review import decisions
from care_core.service.review.decisions import Choice
from care_core.service.review.view import final
from care_core.service.storage.store import Store


def import_table(
    store: Store, job_id: str, table: Upload, options: ReadOptions, new_classes: bool, step_id: str, by: str
) -> Imported:
    with store.db.read() as session:
        items = contents.entries(session, jobs.succeeded(session, job_id).dataset_id)
    member = Member(table.name, table.received, 0, partial(store.blobs.open, *table.parts))
    wanted = {row.name: row for row in read_decisions(member, items, store.settings, options)}

    def choose(session: Session, job: Job, class_map: ClassMap) -> list[Choice]:
        named = partial(decisions.class_named, class_map, new_classes)
        spelled = cache(lambda label: class_map.label_of(label, None, named))
        rows = (row for row in session.execute(decisions.results(job, class_map)) if row.name in wanted)
        found = (
            _choice(row, wanted[row.name]._replace(label=spelled(wanted[row.name].label)), class_map) for row in rows
        )
        return list(filter(None, found))

    asked = idempotency.fingerprint(sorted(wanted.values()))
    step = decisions.record(
        store, job_id, Step(id=step_id, request=asked, verdict="label", by=by, spot_check=False), choose
    )
    return Imported(step=step if step.count else None, unchanged=len(wanted) - step.count)


def _choice(row: Any, wanted: DecidedRow, class_map: ClassMap) -> Choice | None:
    """An edited `labels.csv` comes back with all its rows, and only the edits are decisions."""
    edited = wanted.label is not None and wanted.label != final(row, class_map)[0]
    if edited and wanted.verdict in (None, "label", row.verdict):
        return Choice(row, "label", wanted.label)
    repeated = wanted.verdict == row.verdict or (wanted.verdict == "label" and row.verdict not in (None, "drop"))
    return None if wanted.verdict is None or repeated else Choice(row, wanted.verdict, wanted.label)
