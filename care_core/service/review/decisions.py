"""People's decisions. They belong to the dataset, so they hold for all its jobs and its later versions."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session, aliased

from care_core.errors import ConflictError, InputError, NotFoundError
from care_core.schemas import review as schemas
from care_core.schemas.resources import Page
from care_core.service import idempotency
from care_core.service.datasets import contents
from care_core.service.db.database import in_parts, insert_all
from care_core.service.db.tables import Dataset, Decision, Job, Result, Step, now
from care_core.service.jobs import jobs
from care_core.service.jobs.class_map import ClassMap
from care_core.service.review import grid
from care_core.service.review.view import STEP_OF, decision_on
from care_core.service.storage.store import Store, find


def decide(store: Store, job_id: str, request: schemas.DecisionRequest, step_id: str, by: str) -> schemas.Step:
    asked = idempotency.fingerprint(request.model_dump(exclude=None if request.seen else {"seen"}))
    with store.db.write() as session:
        job = jobs.succeeded(session, job_id)
        versions = _with_later_versions(session, job)
        if earlier := session.get(Step, (job.dataset_id, step_id)):
            idempotency.check_repeat(earlier.request == asked)
            return schemas.Step.model_validate(earlier, from_attributes=True)
        class_map = jobs.class_map(session, job)
        rows = _chosen(session, job, class_map, request)
        step = schemas.Step(id=step_id, verdict=request.verdict, count=len(rows), by=by, at=now())
        for dataset in versions:
            dataset.revision += 1
            shared: dict[str, Any] = {"dataset_id": dataset.id, "number": dataset.revision}
            session.add(Step(**shared, **dict(step), request=asked, job_id=job.id))
            for part in in_parts([row.position for row in rows]):
                replaced = Decision.dataset_id == dataset.id, Decision.position.in_(part)
                session.execute(update(Decision).where(*replaced).values(live=False))
            decisions = _as_decisions(rows, request, class_map, contents.class_names(session, dataset.id))
            insert_all(session, Decision, decisions, **shared, live=True, verdict=step.verdict, by=by, at=step.at)
    return step


def undo(store: Store, job_id: str, step_id: str) -> None:
    """Each of the step's images goes back to the decision before it, unless a later one stands."""
    with store.db.write() as session:
        versions = _with_later_versions(session, jobs.succeeded(session, job_id))
        found = [session.get(Step, (dataset.id, step_id)) if step_id.isalnum() else None for dataset in versions]
        if not found[0] or found[0].undone_at:
            raise NotFoundError(f"There is no step with the id {step_id!r}.")
        for dataset, step in zip(versions, found, strict=True):
            if step:
                step.undone_at = now()
                dataset.revision += 1
                _settle(session, step)


def _settle(session: Session, step: Step) -> None:
    """On each of the step's items, the latest decision that is not undone stands."""
    session.flush()
    other, own = aliased(Decision), aliased(Decision)
    undone = select(Step.number).where(Step.dataset_id == step.dataset_id, Step.undone_at.is_not(None))
    same_item = other.dataset_id == Decision.dataset_id, other.position == Decision.position
    latest = select(func.coalesce(func.max(other.number), 0)).where(*same_item, other.number.not_in(undone))
    items = select(own.position).where(own.dataset_id == step.dataset_id, own.number == step.number)
    changed = update(Decision).where(Decision.dataset_id == step.dataset_id, Decision.position.in_(items))
    session.connection().execute(changed.values(live=Decision.number == latest.scalar_subquery()))


def steps(store: Store, job_id: str, limit: int, offset: int) -> Page[schemas.Step]:
    with store.db.read() as session:
        own = (Step.dataset_id == jobs.succeeded(session, job_id).dataset_id) & Step.undone_at.is_(None)
        rows = session.scalars(select(Step).where(own).order_by(Step.number.desc()).limit(limit).offset(offset))
        items = [schemas.Step.model_validate(row, from_attributes=True) for row in rows]
        total = session.execute(select(func.count()).where(own)).scalar_one()
    return Page(items=items, total=total, limit=limit, offset=offset)


def standing(session: Session, dataset_id: str) -> list[Decision]:
    return list(session.scalars(select(Decision).where(Decision.dataset_id == dataset_id, Decision.live)))


def _with_later_versions(session: Session, job: Job) -> list[Dataset]:
    """Those that have inherited its images, locked. An image keeps its position in them."""
    versions = [find(session, Dataset, job.dataset_id, lock=True)]
    for dataset in versions:
        children = select(Dataset).where(Dataset.parent_id == dataset.id, Dataset.images > 0)
        versions += session.scalars(children.order_by(Dataset.id).with_for_update())
    return versions


def _chosen(session: Session, job: Job, class_map: ClassMap, request: schemas.DecisionRequest) -> list[Any]:
    """The results that the request is about, each with the `step` whose decision stands on it."""
    if request.label is not None and request.label not in class_map.members:
        raise InputError(f"The job has no class {request.label!r}.")
    columns = Result.position, Result.given_id, Result.suggested_id, Step.id.label("step"), Step.by
    query = select(*columns).select_from(Result).outerjoin(Decision, decision_on(job)).outerjoin(Step, STEP_OF)
    if request.selection:
        return list(session.execute(query.where(*grid.conditions(job, class_map, request.selection))))
    positions = request.positions or []
    parts = (query.where(Result.job_id == job.id, Result.position.in_(part)) for part in in_parts(positions))
    rows = {row.position: row for part in parts for row in session.execute(part)}
    if unknown := set(positions) - rows.keys():
        raise InputError(f"The job has no image at position {min(unknown)}.")
    if stale := [rows[at] for at, seen in zip(positions, request.seen or (), strict=False) if rows[at].step != seen]:
        cause = f"{stale[0].by} has decided on it" if stale[0].step else "its decision was undone"
        raise ConflictError(f"Nothing was saved: since you saw the image at position {stale[0].position}, {cause}.")
    return list(rows.values())


def _as_decisions(
    rows: list[Any], request: schemas.DecisionRequest, class_map: ClassMap, names: list[str]
) -> Iterator[dict[str, Any]]:
    """For a version whose classes have these `names`."""
    ids = {name: class_id for class_id, name in enumerate(names)}
    for row in rows:
        labels = {"accept": class_map(row.suggested_id), "reject": class_map(row.given_id)}
        label = labels.get(request.verdict, request.label)
        meant = class_map.meaning(label, row.given_id) if label else []
        yield {"position": row.position, "class_ids": [ids[class_map.names[one]] for one in meant], "seen": row.step}
