"""Moves what was read from a dataset into SQL, after its parent's rows if it is a later version."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from care_core.datasets.contents import Contents, Entry, Skipped, Unmatched, composed, count_classes
from care_core.errors import InputError, some
from care_core.service.db.database import copy_rows, insert_all
from care_core.service.db.tables import Dataset, Decision, Image, Mismatch, Pack, Skip, Step

INHERITED = (Pack, Image, Skip, Mismatch, Step, Decision)


def entries(session: Session, dataset_id: str) -> list[Entry]:
    rows = select(*(getattr(Image, name) for name in Entry._fields)).where(Image.dataset_id == dataset_id)
    return [Entry(*row) for row in session.execute(rows.order_by(Image.position))]


def clear(session: Session, dataset: Dataset) -> None:
    for model in INHERITED:
        session.execute(delete(model).where(model.dataset_id == dataset.id))
    dataset.images, dataset.classes, dataset.notes, dataset.tables = 0, [], [], []


def inherit(session: Session, version: Dataset, parent: Dataset) -> None:
    """Gives a version all that its parent holds: when its own images are saved, or sooner if the parent goes."""
    for model in INHERITED:
        copy_rows(session, model, parent.id, version.id)
    for name in ("revision", "layout", "images", "classes", "notes", "tables"):
        setattr(version, name, getattr(parent, name))


def save(session: Session, dataset: Dataset, contents: Contents) -> None:
    """A later version must have inherited already."""
    if dataset.version > 1:
        contents = _added_to(session, dataset, contents)
    parts: dict[type[Image | Skip | Mismatch], Sequence[Entry | Skipped | Unmatched]] = {
        Image: contents.images,
        Skip: contents.skipped,
        Mismatch: contents.unmatched,
    }
    for table, rows in parts.items():
        start = _count(session, table, dataset.id)
        insert_all(session, table, (row._asdict() for row in rows), start, dataset_id=dataset.id)
    dataset.root, dataset.layout = contents.root, dataset.layout if dataset.version > 1 else contents.layout
    dataset.images += len(contents.images)
    dataset.classes = [item.model_dump() for item in contents.classes]
    dataset.notes, dataset.tables = contents.notes, contents.tables


def add_pack(session: Session, dataset: Dataset, key: str, size: int) -> None:
    session.add(Pack(dataset_id=dataset.id, position=_count(session, Pack, dataset.id), key=key, size=size))


def _count(session: Session, model: type[Pack | Image | Skip | Mismatch], dataset_id: str) -> int:
    return session.scalar(select(func.count()).where(model.dataset_id == dataset_id)) or 0


def _added_to(session: Session, dataset: Dataset, contents: Contents) -> Contents:
    """The new images, with the classes, notes and tables of old and new together."""
    held = {composed(image.file): image for image in entries(session, dataset.id)}
    spellings = {composed(name): name for name in dataset.class_names}
    shift = int(session.scalar(select(func.sum(Pack.size)).where(Pack.dataset_id == dataset.id)) or 0)
    images, skipped, clashes = [], list(contents.skipped), []
    for image in contents.images:
        label = image.label and spellings.get(composed(image.label), image.label)
        if not (earlier := held.get(composed(image.file))):
            images.append(image._replace(label=label, offset=image.offset + shift))
        elif (earlier.digest, earlier.label) == (image.digest, label):
            skipped.append(Skipped(image.file, "an earlier version holds this image"))
        else:
            clashes.append(image.file)
    if clashes:
        raise InputError(
            f"The dataset already has another image or label at {some(clashes)}. Give the new images new names."
        )
    if not images:
        raise InputError("There is no readable image to add that the dataset does not hold already.")

    classes = count_classes([*held.values(), *images], dataset.class_names)
    new = [item.name for item in classes[len(dataset.class_names) :]]
    note = f"Version {dataset.version} adds {len(images):,} images" + (
        f", and the classes {some(new)}." if new else "."
    )
    return replace(
        contents,
        images=images,
        skipped=skipped,
        classes=classes,
        notes=[*dataset.notes, note, *contents.notes],
        tables=[*dataset.tables, *(table | {"offset": table["offset"] + shift} for table in contents.tables)],
    )
