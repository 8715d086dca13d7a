"""The line of a dataset's versions."""

from collections.abc import Iterator, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session, aliased

from care_core.errors import ConflictError
from care_core.schemas.config import INHERITED, JobConfig
from care_core.service.db.database import in_parts
from care_core.service.db.tables import Dataset, Item, Job


def ancestors(session: Session, dataset: Dataset) -> Iterator[Dataset]:
    """The nearest first."""
    while dataset.parent_id and (parent := session.get(Dataset, dataset.parent_id)):
        yield (dataset := parent)


def with_descendants(session: Session, dataset: Dataset, lock: bool = False) -> list[Dataset]:
    found = [dataset]
    for one in found:
        children = select(Dataset).where(Dataset.parent_id == one.id).order_by(Dataset.created_at, Dataset.id)
        found += session.scalars(children.with_for_update() if lock else children)
    return found


def whole(session: Session, dataset: Dataset) -> list[Dataset]:
    """The first version first."""
    return with_descendants(session, [dataset, *ancestors(session, dataset)][-1])


def check_latest(session: Session, parent: Dataset) -> None:
    """Versions form one line, so a new one must follow the last that has not failed."""
    if later := [one for one in with_descendants(session, parent)[1:] if one.status != "failed"]:
        raise ConflictError(
            f"This dataset has a later version. Go on from version {later[-1].version}, {later[-1].id}."
        )


def last_job(session: Session, dataset: Dataset) -> Job | None:
    finished = select(Job).where(Job.dataset_id == dataset.id, Job.status == "succeeded")
    return session.scalar(finished.order_by(Job.number.desc()).limit(1))


def continue_from(session: Session, parent: Dataset, version: Dataset) -> None:
    """Gives a new version its number, and the settings that it inherits."""
    check_latest(session, parent)
    version.version, version.job_options = parent.version + 1, parent.job_options
    if job := last_job(session, parent):
        usual = JobConfig().model_dump()
        version.job_options = {
            name: job.config[name] for name in INHERITED if job.config.get(name, usual[name]) != usual[name]
        }
    inherited = {name: value for name, value in parent.options.items() if name not in version.options}
    if version.change.get("kind") != "reread":
        inherited.pop("unlabelled", None)  # Labels that come later are meant to be read.
    version.options, version.change = inherited | version.options, version.change | {"inherited": list(inherited)}


def places(session: Session, own: Dataset, version: Dataset, positions: Sequence[int]) -> dict[int, int]:
    """Where a later `version` has the items at these positions, if it has kept them."""
    if version is own:
        return dict(zip(positions, positions, strict=True))
    there = aliased(Item)
    pairs = select(Item.position, there.position).join(
        there, (there.dataset_id == version.id) & (there.key == Item.key)
    )
    parts = (pairs.where(Item.dataset_id == own.id, Item.position.in_(part)) for part in in_parts(positions))
    return {here: place for part in parts for here, place in session.execute(part)}
