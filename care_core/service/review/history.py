"""The steps in which decisions were made, and undoing and redoing them."""

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session, aliased

from care_core.errors import NotFoundError
from care_core.schemas import review as schemas
from care_core.schemas.resources import Page
from care_core.service.db.tables import Decision, Item, Step, now
from care_core.service.jobs import jobs
from care_core.service.jobs.class_map import ClassMap
from care_core.service.review.decisions import with_later_versions
from care_core.service.storage.store import Store

EXAMPLES = 3


def steps(store: Store, job_id: str, limit: int, offset: int, with_undone: bool) -> Page[schemas.Step]:
    with store.db.snapshot() as session:
        job = jobs.succeeded(session, job_id)
        own = [Step.dataset_id == job.dataset_id, *[Step.undone_at.is_(None)] * (not with_undone)]
        rows = session.scalars(select(Step).where(*own).order_by(Step.number.desc()).limit(limit).offset(offset)).all()
        class_map, total = jobs.class_map(session, job), session.execute(select(func.count()).where(*own)).scalar_one()
        items = [_described(session, step, class_map) for step in rows]
    return Page(items=items, total=total, limit=limit, offset=offset)


def set_undone(store: Store, job_id: str, step_id: str, undone: bool) -> None:
    """A step keeps its place among the others, so a later decision on one of its images stands either way."""
    with store.db.write() as session:
        versions = with_later_versions(session, jobs.succeeded(session, job_id))
        found = [session.get(Step, (version.id, step_id)) if step_id.isalnum() else None for version in versions]
        if not found[0] or (undone and found[0].undone_at):
            raise NotFoundError(f"There is no step with the id {step_id!r}{' to undo' * undone}.")
        for version, step in zip(versions, found, strict=True):
            if step and bool(step.undone_at) != undone:
                step.undone_at = now() if undone else None
                version.revision += 1
                _settle(session, step)


def _described(session: Session, step: Step, class_map: ClassMap) -> schemas.Step:
    on_item = (Item.dataset_id == Decision.dataset_id) & (Item.position == Decision.position)
    rows = select(Decision.position, Item.file, Decision.class_ids).join(Item, on_item)
    found = session.execute(
        rows.where(Decision.dataset_id == step.dataset_id, Decision.number == step.number).limit(EXAMPLES)
    )
    examples = [
        schemas.Example(position=position, file=file, label=" or ".join(class_map.choices(class_ids)) or None)
        for position, file, class_ids in found
    ]
    facts = schemas.Step.model_validate(step, from_attributes=True)
    return facts.model_copy(update={"undone": step.undone_at is not None, "examples": examples})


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
