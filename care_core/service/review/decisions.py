"""People's decisions. They belong to the dataset, so they hold for all its jobs and its later versions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Select, select, update
from sqlalchemy.orm import Session

from care_core.datasets.contents import composed
from care_core.errors import ConflictError, InputError, LimitError, some
from care_core.schemas import review as schemas
from care_core.service import idempotency
from care_core.service.datasets import contents, lineage
from care_core.service.db.database import in_parts, insert_all
from care_core.service.db.tables import Dataset, Decision, ItemBox, Job, Result, Step, now
from care_core.service.jobs import jobs
from care_core.service.jobs.class_map import ClassMap
from care_core.service.review import filters
from care_core.service.review.view import STEP_OF, joined
from care_core.service.storage.store import Store, find


class Choice(NamedTuple):
    row: Any  # Of `results`.
    verdict: schemas.Verdict
    label: str | None  # For the verdict `label`.


Choose = Callable[[Session, Job, ClassMap], list[Choice]]


def decide(store: Store, job_id: str, request: schemas.DecisionRequest, step_id: str, by: str) -> schemas.Step:
    def choose(session: Session, job: Job, class_map: ClassMap) -> list[Choice]:
        label = class_map.label_of(request.label, request.tags, partial(class_named, class_map, request.new_class))
        return [Choice(row, request.verdict, label) for row in _named(session, job, class_map, request)]

    asked = idempotency.fingerprint(request.model_dump(exclude_defaults=True))
    step = Step(id=step_id, request=asked, verdict=request.verdict, by=by, spot_check=request.spot_check)
    return record(store, job_id, step, choose)


def record(store: Store, job_id: str, step: Step, choose: Choose) -> schemas.Step:
    """Stores the step, with the decisions that `choose` makes, unless it repeats an earlier request or has none."""
    with store.db.write() as session:
        job = jobs.succeeded(session, job_id)
        own, *later = with_later_versions(session, job)
        if earlier := session.get(Step, (own.id, step.id)):
            idempotency.check_repeat(earlier.request == step.request)
            return schemas.Step.model_validate(earlier, from_attributes=True)
        class_map = jobs.class_map(session, job)
        choices = choose(session, job, class_map)
        step.count, step.at, step.job_id = len(choices), now(), job.id
        meanings = [_meaning(class_map, choice) for choice in choices]
        for version in (own, *later) if choices else ():
            places = lineage.places(session, own, version, [choice.row.position for choice in choices])
            held = [
                (places[one.row.position], one, names)
                for one, names in zip(choices, meanings, strict=True)
                if one.row.position in places
            ]
            _store(session, store, version, step, held)
    return schemas.Step.model_validate(step, from_attributes=True)


def results(job: Job, class_map: ClassMap) -> Select[*tuple[Any, ...]]:
    """As `view.joined`, with each item's `name` and the `step` whose decision stands."""
    rows = joined(job, class_map).add_columns(contents.NAME, Step.id.label("step"))
    return rows.outerjoin(Step, STEP_OF).outerjoin(ItemBox, contents.PLACES)


def class_named(class_map: ClassMap, may_be_new: bool, name: str) -> str:
    """A class of the job as it spells it, or a new one."""
    if known := next((one for one in class_map.members if composed(one) == composed(name)), None):
        return known
    if not may_be_new or not name.strip():
        raise InputError(f"The job has no class {name!r}. To add it, give new_class.")
    if twin := next((one for one in (*class_map.members, *class_map.names) if _folded(one) == _folded(name)), None):
        now_called = class_map.renamed.get(twin, twin) if twin in class_map.names else twin
        raise InputError(f"{name!r} is no new class: this job has it as {now_called!r}.")
    return name.strip()


def standing(session: Session, dataset_id: str) -> list[Decision]:
    return list(session.scalars(select(Decision).where(Decision.dataset_id == dataset_id, Decision.live)))


def with_later_versions(session: Session, job: Job) -> list[Dataset]:
    """Its dataset, and the versions that have inherited from that, locked."""
    versions = lineage.with_descendants(session, find(session, Dataset, job.dataset_id, lock=True), lock=True)
    return [version for version in versions if version.images]


def _folded(name: str) -> str:
    return composed(name).strip().casefold()


def _named(session: Session, job: Job, class_map: ClassMap, request: schemas.DecisionRequest) -> list[Any]:
    every = results(job, class_map)
    if request.selection:
        return list(session.execute(every.where(*filters.conditions(session, job, class_map, request.selection))))
    wanted: Sequence[Any] = request.files or request.positions or []
    column: Any = contents.NAME if request.files else Result.position
    found = (row for part in in_parts(wanted) for row in session.execute(every.where(column.in_(part))))
    rows = {row.name if request.files else row.position: row for row in found}
    if unknown := set(wanted) - rows.keys():
        example = session.execute(every.limit(1)).one().name
        what = f"{some(unknown)}. Names look like {example!r}" if request.files else f"at position {min(unknown)}"
        raise InputError(f"The job has no image {what}.")
    if stale := [rows[at] for at, seen in zip(wanted, request.seen or (), strict=False) if rows[at].step != seen]:
        cause = f"{stale[0].by} has decided on it" if stale[0].step else "its decision was undone"
        raise ConflictError(f"Since you saw {stale[0].name!r}, {cause}.")
    if request.spot_check and (outside := {row.position for row in rows.values()} - set(job.spot_check)):
        raise ConflictError(
            f"The image at position {min(outside)} is not in the spot check's sample, which may be new."
        )
    return list(rows.values())


def _meaning(class_map: ClassMap, choice: Choice) -> list[str] | None:
    """The dataset's own classes that a choice stands for."""
    row = choice.row
    labels = {"accept": class_map(row.suggested_id), "reject": class_map(row.given_id), "drop": None}
    return class_map.meaning(labels.get(choice.verdict, choice.label), row.given_id)


def _store(
    session: Session, store: Store, version: Dataset, step: Step, held: list[tuple[int, Choice, list[str] | None]]
) -> None:
    """`held` has each decision's position in this version, and its classes."""
    ids = contents.class_ids(session, version.id, (name for *_, names in held for name in names or ()))
    if len(ids) > store.settings.max_classes:
        raise LimitError(f"{len(ids)} classes is past CARE_MAX_CLASSES ({store.settings.max_classes}).")
    version.revision += 1
    shared: dict[str, Any] = {"dataset_id": version.id, "number": version.revision, "by": step.by, "at": step.at}
    facts = {name: getattr(step, name) for name in ("id", "request", "verdict", "job_id", "spot_check")}
    session.add(Step(**shared, **facts, count=len(held)))
    for part in in_parts([position for position, *_ in held]):
        session.execute(
            update(Decision).where(Decision.dataset_id == version.id, Decision.position.in_(part)).values(live=False)
        )
    rows = (
        {
            "position": position,
            "verdict": choice.verdict,
            "class_ids": names and sorted(ids[name] for name in names),
            "seen": choice.row.step,
        }
        for position, choice, names in held
    )
    insert_all(session, Decision, rows, **shared, live=True)
