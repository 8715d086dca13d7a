"""People's decisions. They belong to the dataset, so they hold for all its jobs and its later versions."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session, aliased

from care_core.errors import InputError, NotFoundError
from care_core.schemas import review as schemas
from care_core.schemas.resources import Page
from care_core.service import idempotency
from care_core.service.db.database import in_parts, insert_all
from care_core.service.db.tables import Dataset, Decision, Image, Job, Result, Step, now
from care_core.service.jobs import jobs
from care_core.service.review import grid
from care_core.service.review.view import image_of
from care_core.service.storage.store import Store, find


def decide(store: Store, job_id: str, request: schemas.DecisionRequest, step_id: str, by: str) -> schemas.Step:
    asked = idempotency.fingerprint(request.model_dump())
    with store.db.write() as session:
        job = jobs.succeeded(session, job_id)
        versions = _with_later_versions(session, job)
        if earlier := session.get(Step, (job.dataset_id, step_id)):
            idempotency.check_repeat(earlier.request == asked)
            return schemas.Step.model_validate(earlier, from_attributes=True)
        labels = _labels(session, job, request)
        step = schemas.Step(id=step_id, verdict=request.verdict, count=len(labels), by=by, at=now())
        for dataset in versions:
            dataset.revision += 1
            shared: dict[str, Any] = {"dataset_id": dataset.id, "number": dataset.revision}
            session.add(Step(**shared, **dict(step), request=asked))
            for part in in_parts(list(labels)):
                replaced = Decision.dataset_id == dataset.id, Decision.position.in_(part)
                session.execute(update(Decision).where(*replaced).values(live=False))
            rows = ({"position": position, "label": label} for position, label in labels.items())
            insert_all(session, Decision, rows, **shared, live=True, verdict=step.verdict, by=by, at=step.at)
    return step


def undo(store: Store, job_id: str, step_id: str) -> None:
    """Each of the step's images goes back to the decision before it, unless a later one stands."""
    with store.db.write() as session:
        versions = _with_later_versions(session, jobs.succeeded(session, job_id))
        if not step_id.isalnum() or not session.get(Step, (versions[0].id, step_id)):
            raise NotFoundError(f"There is no step with the id {step_id!r}.")
        other = aliased(Decision)
        same_image = other.dataset_id == Decision.dataset_id, other.position == Decision.position
        latest = select(func.max(other.number)).where(*same_image).scalar_subquery()
        for dataset in versions:
            if step := session.get(Step, (dataset.id, step_id)):
                session.delete(step)
                own = Decision.dataset_id == dataset.id
                session.execute(delete(Decision).where(own, Decision.number == step.number))
                session.execute(
                    update(Decision).where(own, ~Decision.live, Decision.number == latest).values(live=True)
                )
                dataset.revision += 1


def steps(store: Store, job_id: str, limit: int, offset: int) -> Page[schemas.Step]:
    with store.db.read() as session:
        own = Step.dataset_id == jobs.succeeded(session, job_id).dataset_id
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


def _labels(session: Session, job: Job, request: schemas.DecisionRequest) -> dict[int, str | None]:
    """The label that the request gives to each of its images."""
    class_map = jobs.class_map(session, job)
    if request.label is not None and request.label not in class_map.classes:
        raise InputError(f"The job has no class {request.label!r}.")

    def chosen() -> Iterator[Any]:
        rows = select(Result.position, Image.label, Result.given, Result.suggested_label).join(Image, image_of(job))
        if request.selection:
            yield from session.execute(rows.where(*grid.conditions(job, request.selection)))
        for part in in_parts(request.positions or []):
            yield from session.execute(rows.where(Result.job_id == job.id, Result.position.in_(part)))

    labels = {
        position: class_map.undo({"accept": suggested, "reject": given}.get(request.verdict, request.label), original)
        for position, original, given, suggested in chosen()
    }
    if unknown := set(request.positions or ()) - labels.keys():
        raise InputError(f"The job has no image at position {min(unknown)}.")
    return labels
