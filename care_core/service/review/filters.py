"""A `Selection` of a job's images, as conditions in SQL."""

import json
from itertools import product
from typing import Any, get_args

from sqlalchemy import ColumnElement, Text, case, cast, false, or_, select, true
from sqlalchemy.orm import Session

from care_core.cleaning.actions import after_decision
from care_core.errors import InputError
from care_core.schemas.resources import Action
from care_core.schemas.review import Selection, Verdict
from care_core.service.db.tables import Annotation, Decision, Finding, Item, Job, Result, TagResult
from care_core.service.jobs.class_map import ClassMap
from care_core.service.jobs.tag_map import TagMap
from care_core.service.review.view import decision_on


class _OneClass:
    """The conditions on labels, where an item has one class."""

    def __init__(self, session: Session, job: Job, class_map: ClassMap) -> None:
        self._session, self._job, self._class_map = session, job, class_map

    def check(self, selection: Selection) -> None:
        if selection.added or selection.removed:
            raise InputError("added and removed are for a dataset of tags. Use given and suggested.")

    def given(self, name: str) -> ColumnElement[bool]:
        return Result.given_id.in_(self._class_map.members.get(name, []))

    def suggested(self, name: str) -> ColumnElement[bool]:
        return Result.suggested_id.in_(self._class_map.members.get(name, [])[:1])

    def changed_and_settled(self) -> tuple[ColumnElement[bool], ColumnElement[bool]]:
        """Of a decision, as `view.overlaid` has them."""
        class_map, own = self._class_map, Decision.dataset_id == self._job.dataset_id
        merged = {class_id: ids[0] for ids in class_map.members.values() for class_id in ids[1:]}

        def in_job(class_id: Any) -> Any:
            return case(merged, value=class_id, else_=class_id) if merged else class_id

        first, second = (Decision.class_ids[at].as_integer() for at in (0, 1))
        several = self._session.scalars(select(_LISTED).where(own, second.is_not(None)).distinct())
        is_settled = _LISTED.not_in([ids for ids in several if len(class_map.distinct(json.loads(ids))) > 1])
        return first.is_not(None) & in_job(first).is_distinct_from(in_job(Result.given_id)), is_settled


class _Tags(_OneClass):
    def check(self, selection: Selection) -> None:
        if selection.annotator or selection.voted:
            raise InputError("annotator and voted are for a dataset with votes, and one of tags has none.")

    def given(self, name: str) -> ColumnElement[bool]:
        return self._with(name, TagResult.given)

    def suggested(self, name: str) -> ColumnElement[bool]:
        return self._with(name, TagResult.suggested)

    def changed_and_settled(self) -> tuple[ColumnElement[bool], ColumnElement[bool]]:
        return _LISTED.not_in(["null"]) & _LISTED.is_distinct_from(Result.given_tags), true()

    def _with(self, name: str, state: Any) -> ColumnElement[bool]:
        own = TagResult.job_id == self._job.id, TagResult.class_id.in_(self._class_map.members.get(name, []))
        return Result.position.in_(select(TagResult.position).where(*own, state).correlate(None))


_LISTED = cast(Decision.class_ids, Text)
_LABELS = {ClassMap: _OneClass, TagMap: _Tags}


def conditions(session: Session, job: Job, class_map: ClassMap, selection: Selection) -> list[ColumnElement[bool]]:
    """On the table of results alone."""
    labels = _LABELS[type(class_map)](session, job, class_map)
    labels.check(selection)
    given, suggested, found = labels.given, labels.suggested, [Result.job_id == job.id]
    if selection.given:
        found.append(given(selection.given))
    if selection.suggested:
        found.append(suggested(selection.suggested))
    if selection.label:
        found.append(given(selection.label) | suggested(selection.label))
    if selection.added:
        found.append(suggested(selection.added) & ~given(selection.added))
    if selection.removed:
        found.append(given(selection.removed) & ~suggested(selection.removed))
    if selection.annotator or selection.voted:
        voted = select(Annotation.position).where(Annotation.dataset_id == job.dataset_id)
        if selection.annotator:
            voted = voted.where(Annotation.annotator == selection.annotator)
        if selection.voted:
            voted = voted.where(Annotation.class_id.in_(class_map.members.get(selection.voted, [])))
        found.append(Result.position.in_(voted.correlate(None)))
    if selection.action:
        found.append(_with_action(job, selection.action, *labels.changed_and_settled()))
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


def _with_action(
    job: Job, action: Action, is_changed: ColumnElement[bool], is_settled: ColumnElement[bool]
) -> ColumnElement[bool]:
    fitting = [
        Decision.verdict.in_(verdicts)
        & (is_changed if changed else ~is_changed)
        & (is_settled if settled else ~is_settled)
        for changed, settled in product((True, False), repeat=2)
        if (verdicts := [one for one in get_args(Verdict) if after_decision(one, changed, settled) == action])
    ]
    return (Result.action == action) & ~_decided(job) | _decided(job, or_(false(), *fitting))
