"""The review grid: a job's images, most useful first, each with the evidence for its suggestion."""

from collections import defaultdict
from collections.abc import Callable, Collection
from itertools import chain
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from care_core.datasets.tag_sets import tags_in
from care_core.datasets.votes import worth_keeping
from care_core.schemas.review import (
    Alternative,
    Annotation,
    BoxInfo,
    DecisionInfo,
    GridQuery,
    ImageFinding,
    Neighbour,
    ReviewItem,
    ReviewPage,
    TagInfo,
)
from care_core.service.datasets import contents
from care_core.service.db import tables
from care_core.service.db.database import in_parts
from care_core.service.db.tables import Dataset, Finding, ItemBox, Job, Result, Step
from care_core.service.jobs import jobs
from care_core.service.jobs.class_map import ClassMap
from care_core.service.jobs.tag_map import TagMap
from care_core.service.review import filters
from care_core.service.review.view import STEP_OF, final, joined
from care_core.service.storage.store import Store

ALTERNATIVES = 3


def page(store: Store, job_id: str, query: GridQuery) -> ReviewPage:
    with store.db.snapshot() as session:
        return page_in(session, jobs.succeeded(session, job_id), query)


def page_in(session: Session, job: Job, query: GridQuery, passed_over: Collection[int] = ()) -> ReviewPage:
    class_map = jobs.class_map(session, job)
    where = filters.conditions(session, job, class_map, query)
    matching = select(Result.position, Result.rank).where(*where)
    if query.spot_check:
        sample = sorted(session.scalars(matching), key=job.spot_check.index)
        positions = sample[query.offset : query.offset + query.limit]
        total, before, more, others = len(sample), query.offset, max(0, len(sample) - query.offset - query.limit), 0
    else:
        free = Result.position.not_in(passed_over)
        if query.after is not None:
            matching = matching.where(Result.rank > query.after)
        if query.before is not None:
            matching = matching.where(Result.rank < query.before)
        ordered = matching.where(free).order_by(Result.rank if query.before is None else Result.rank.desc())
        rows = sorted(session.execute(ordered.limit(query.limit).offset(query.offset)), key=lambda row: row.rank)
        positions = [row.position for row in rows]
        first, last = (rows[0].rank, rows[-1].rank) if rows else (0, 2**31 - 1)
        if len(rows) < query.limit and not query.offset and query.after is None and query.before is None:
            where.append(Result.position.in_([*positions, *passed_over]))  # Nothing else matches, so spare a scan.
        parts = Result.rank < first, (Result.rank > last) & free, ~free
        counts = select(func.count(), *(func.count().filter(part) for part in parts)).where(*where)
        total, before, more, others = list(session.execute(counts).one())
    return ReviewPage(
        items=_items(session, job, class_map, positions),
        total=total,
        limit=query.limit,
        offset=before if positions else query.offset,
        more=more,
        with_others=others,
    )


def standings(session: Session, job: Job, positions: Collection[int]) -> dict[int, DecisionInfo | None]:
    class_map = jobs.class_map(session, job)
    return {position: _decision(row, class_map) for position, row in _rows(session, job, class_map, positions).items()}


def _decision(row: Any, class_map: ClassMap) -> DecisionInfo | None:
    if row.verdict is None:
        return None
    label = final(row, class_map)[0]
    return DecisionInfo(
        step=row.step, verdict=row.verdict, label=label, by=row.by, at=row.at, spot_check=row.spot_check
    )


def _rows(session: Session, job: Job, class_map: ClassMap, positions: Collection[int]) -> dict[int, Any]:
    query = (
        joined(job, class_map)
        .add_columns(Result.why, Result.rank, Result.novelty, Step.id.label("step"), Step.spot_check)
        .outerjoin(Step, STEP_OF)
    )
    parts = in_parts(list(positions))
    return {row.position: row for part in parts for row in session.execute(query.where(Result.position.in_(part)))}


def _alternatives(likely: dict[str, float], given: str | None, *_: str | None) -> dict[str, Any]:
    others = [Alternative(label=name, probability=chance) for name, chance in likely.items() if name != given]
    return {"alternatives": others[:ALTERNATIVES]}


def _tags(likely: dict[str, float], *labels: str | None) -> dict[str, Any]:
    given, chosen, suggested = map(tags_in, labels)
    tags = [
        TagInfo(
            name=name,
            given=name in given,
            chosen=name in chosen,
            suggested=name in suggested,
            probability=likely.get(name),
        )
        for name in dict.fromkeys([*likely, *chosen])
    ]
    return {"alternatives": [], "tags": tags}


# From an item's likeliest classes and its three labels to fields of a `ReviewItem`.
_LIKELIEST: dict[type[ClassMap], Callable[..., dict[str, Any]]] = {ClassMap: _alternatives, TagMap: _tags}


def _items(session: Session, job: Job, class_map: ClassMap, positions: list[int]) -> list[ReviewItem]:
    rows = _rows(session, job, class_map, positions)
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
        for position, row in _rows(session, job, class_map, others).items()
    }

    has_votes, own = session.get_one(Dataset, job.dataset_id).has_votes, tables.Annotation.position.in_(positions)
    cast = dict(contents.votes(session, job.dataset_id, own)) if has_votes else {}

    boxes = contents.boxes(session, job.dataset_id, ItemBox.position.in_(positions))
    likeliest = _LIKELIEST[type(class_map)]

    def item(row: Any) -> ReviewItem:
        (label, action), (votes, nearest, *further) = final(row, class_map), row.why
        likely = {class_map.classes[number]: chance for number, chance in chain(*further)}
        box = boxes.get(row.position)
        return ReviewItem(
            position=row.position,
            file=row.file,
            split=row.split,
            given_label=class_map(row.given_id),
            label=label,
            suggested_label=class_map(row.suggested_id),
            confidence=row.confidence,
            action=action,
            **likeliest(likely, class_map(row.given_id), label, class_map(row.suggested_id)),
            box=BoxInfo.model_validate(box, from_attributes=True) if box else None,
            rank=row.rank,
            novelty=row.novelty,
            votes={expert: class_map.classes[number] for expert, number in zip(job.experts, votes, strict=True)},
            annotations=[
                Annotation(label=class_map.renamed.get(label, label), annotator=annotator)
                for label, annotator in worth_keeping(cast.get(row.position, ()))
            ],
            neighbours=[neighbours[position] for position in nearest],
            findings=[
                ImageFinding(kind=one.kind, score=one.score, related=neighbours.get(one.related))
                for one in findings[row.position]
            ],
            decision=_decision(row, class_map),
        )

    return [item(rows[position]) for position in positions]
