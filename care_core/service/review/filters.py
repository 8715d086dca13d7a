"""A `Selection` of a job's images, as conditions in SQL."""

import json
from itertools import product
from typing import Any, get_args

from sqlalchemy import ColumnElement, Text, case, cast, false, or_, select
from sqlalchemy.orm import Session

from care_core.cleaning.actions import after_decision
from care_core.schemas.resources import Action
from care_core.schemas.review import Selection, Verdict
from care_core.service.db.tables import Annotation, Decision, Finding, Item, Job, Result
from care_core.service.jobs.class_map import ClassMap
from care_core.service.review.view import decision_on


def conditions(session: Session, job: Job, class_map: ClassMap, selection: Selection) -> list[ColumnElement[bool]]:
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
    if selection.annotator or selection.voted:
        voted = select(Annotation.position).where(Annotation.dataset_id == job.dataset_id)
        if selection.annotator:
            voted = voted.where(Annotation.annotator == selection.annotator)
        if selection.voted:
            voted = voted.where(Annotation.class_id.in_(class_map.members.get(selection.voted, [])))
        found.append(Result.position.in_(voted.correlate(None)))
    if selection.action:
        found.append(_with_action(session, job, class_map, selection.action))
    if selection.novelty:
        found.append(Result.novelty == selection.novelty)
    if selection.finding:
        flagged = select(Finding.position).where(Finding.job_id == job.id, Finding.kind == selection.finding)
        found.append(Result.position.in_(flagged.correlate(None)))
    if selection.split:
        inside = select(Item.position).where(Item.dataset_id == job.dataset_id, Item.split == selection.split)
        found.append(Result.position.in_(inside.correlate(None)))
    if selection.decided is not None:
        found.append(_decided(job) if selection.decided else ~_decided(job))
    if selection.spot_check:
        found.append(Result.position.in_(job.spot_check))
    return found


def _decided(job: Job, *more: ColumnElement[bool]) -> ColumnElement[bool]:
    return select(Decision.position).where(decision_on(job), *more).correlate(Result).exists()


def _with_action(session: Session, job: Job, class_map: ClassMap, action: Action) -> ColumnElement[bool]:
    """As `view.overlaid` has it."""
    merged = {class_id: ids[0] for ids in class_map.members.values() for class_id in ids[1:]}

    def in_job(class_id: Any) -> Any:
        return case(merged, value=class_id, else_=class_id) if merged else class_id

    first, second, listed = *(Decision.class_ids[at].as_integer() for at in (0, 1)), cast(Decision.class_ids, Text)
    several = session.scalars(
        select(listed).where(Decision.dataset_id == job.dataset_id, second.is_not(None)).distinct()
    )
    is_settled = listed.not_in([ids for ids in several if len(class_map.distinct(json.loads(ids))) > 1])
    is_changed = first.is_not(None) & in_job(first).is_distinct_from(in_job(Result.given_id))
    fitting = [
        Decision.verdict.in_(verdicts)
        & (is_changed if changed else ~is_changed)
        & (is_settled if settled else ~is_settled)
        for changed, settled in product((True, False), repeat=2)
        if (verdicts := [one for one in get_args(Verdict) if after_decision(one, changed, settled) == action])
    ]
    return (Result.action == action) & ~_decided(job) | _decided(job, or_(false(), *fitting))
