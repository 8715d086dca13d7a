"""The review grid: a job's images, most useful first, each with the evidence for its suggestion."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from care_core.schemas.resources import Page
from care_core.schemas.review import DecisionInfo, ImageFinding, Neighbour, ReviewItem, Selection
from care_core.service.db.database import in_parts
from care_core.service.db.tables import Decision, Finding, Item, Job, Result, Step
from care_core.service.jobs import jobs
from care_core.service.jobs.class_map import ClassMap
from care_core.service.review.view import STEP_OF, decision_on, final, joined
from care_core.service.storage.store import Store


def conditions(job: Job, class_map: ClassMap, selection: Selection) -> list[ColumnElement[bool]]:
    """On the table of results alone."""

    def given(name: str) -> ColumnElement[bool]:
        return Result.given_id.in_(class_map.members.get(name, []))

    def suggested(name: str) -> ColumnElement[bool]:
        return Result.suggested_id.in_(class_map.members.get(name, [])[:1])

    found = [Result.job_id == job.id]
    if selection.given:
        found.append(given(selection.given))
    if selection.suggested:
        found.append(suggested(selection.suggested))
    if selection.label:
        found.append(given(selection.label) | suggested(selection.label))
    if selection.action:
        found.append(Result.action == selection.action)
    if selection.finding:
        flagged = select(Finding.position).where(Finding.job_id == job.id, Finding.kind == selection.finding)
        found.append(Result.position.in_(flagged.correlate(None)))
    if selection.split:
        inside = select(Item.position).where(Item.dataset_id == job.dataset_id, Item.split == selection.split)
        found.append(Result.position.in_(inside.correlate(None)))
    if selection.decided is not None:
        exists = select(Decision.position).where(decision_on(job)).correlate(Result).exists()
        found.append(exists if selection.decided else ~exists)
    if selection.spot_check:
        found.append(Result.position.in_(job.spot_check))
    return found


def page(store: Store, job_id: str, selection: Selection, limit: int, offset: int = 0) -> Page[ReviewItem]:
    with store.db.snapshot() as session:
        job = jobs.succeeded(session, job_id)
        class_map = jobs.class_map(session, job)
        where = conditions(job, class_map, selection)
        matching = select(Result.position).where(*where)
        if selection.spot_check:
            positions = sorted(session.scalars(matching), key=job.spot_check.index)[offset : offset + limit]
        else:
            positions = list(session.scalars(matching.order_by(Result.rank).limit(limit).offset(offset)))
        total = session.execute(select(func.count()).where(*where)).scalar_one()
        return Page(items=_items(session, job, class_map, positions), total=total, limit=limit, offset=offset)


def _rows(session: Session, job: Job, positions: Collection[int]) -> dict[int, Any]:
    query = joined(job).add_columns(Result.why, Step.id.label("step")).outerjoin(Step, STEP_OF)
    parts = in_parts(list(positions))
    return {row.position: row for part in parts for row in session.execute(query.where(Result.position.in_(part)))}


def _items(session: Session, job: Job, class_map: ClassMap, positions: list[int]) -> list[ReviewItem]:
    rows = _rows(session, job, positions)
    findings = defaultdict(list)
    others = {position for row in rows.values() for position in row.why[1]}
    found = select(Finding).where(Finding.job_id == job.id, Finding.position.in_(positions))
    for finding in session.scalars(found.order_by(Finding.kind)):
        findings[finding.position].append(finding)
        others |= {finding.related} - {None}
    neighbours: dict[int | None, Neighbour] = {
        position: Neighbour(
            position=position, file=row.file, given_label=class_map(row.given_id), label=final(row, class_map)[0]
        )
        for position, row in _rows(session, job, others).items()
    }

    def item(row: Any) -> ReviewItem:
        label, (votes, nearest) = final(row, class_map)[0], row.why
        return ReviewItem(
            position=row.position,
            file=row.file,
            split=row.split,
            given_label=class_map(row.given_id),
            label=label,
            suggested_label=class_map(row.suggested_id),
            confidence=row.confidence,
            action=row.action,
            votes={expert: class_map.classes[number] for expert, number in zip(job.experts, votes, strict=True)},
            neighbours=[neighbours[position] for position in nearest],
            findings=[
                ImageFinding(kind=one.kind, score=one.score, related=neighbours.get(one.related))
                for one in findings[row.position]
            ],
            decision=row.verdict
            and DecisionInfo(step=row.step, verdict=row.verdict, label=label, by=row.by, at=row.at),
        )

    return [item(rows[position]) for position in positions]
