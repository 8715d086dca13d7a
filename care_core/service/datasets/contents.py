"""A dataset's images, items, classes and annotations in SQL. A later version's follow its parent's."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from statistics import mode
from typing import Any

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from care_core.datasets.contents import Contents, Entry, Skipped, Unmatched, composed, count_classes
from care_core.errors import InputError, some
from care_core.schemas.resources import ClassCount
from care_core.service.db.database import copy_rows, insert_all, insert_new
from care_core.service.db.tables import (
    Annotation,
    Dataset,
    DatasetClass,
    Decision,
    Image,
    Item,
    Mismatch,
    Pack,
    Skip,
    Step,
)

INHERITED = (Pack, Image, Item, DatasetClass, Annotation, Skip, Mismatch, Step, Decision)
SHOWS = (Image.dataset_id == Item.dataset_id) & (Image.digest == Item.digest)  # Joins an item to its image.


def class_names(session: Session, dataset_id: str) -> list[str]:
    """By id."""
    own = DatasetClass.dataset_id == dataset_id
    return list(session.connection().scalars(select(DatasetClass.name).where(own).order_by(DatasetClass.id)))


def class_counts(session: Session, dataset_id: str) -> list[ClassCount]:
    rows = select(DatasetClass.name, DatasetClass.splits).where(DatasetClass.dataset_id == dataset_id)
    found = session.execute(rows.order_by(DatasetClass.id))
    return [ClassCount(name=name, count=sum(splits.values()), splits=splits) for name, splits in found]


def entries(session: Session, dataset_id: str) -> list[Entry]:
    """Each item with its image. Its label is the commonest among its annotations, or the earliest of those."""
    names, connection = class_names(session, dataset_id), session.connection()
    annotated = select(Annotation.position, Annotation.class_id).where(Annotation.dataset_id == dataset_id)
    by_item = groupby(connection.execute(annotated.order_by(Annotation.position, Annotation.number)), itemgetter(0))
    labels = {position: names[mode(class_id for _, class_id in own)] for position, own in by_item}
    columns = Item.file, Item.split, Item.position, Item.digest, Image.offset, Image.size, Item.verified, Item.group
    rows = select(*columns).join(Image, SHOWS).where(Item.dataset_id == dataset_id).order_by(Item.position)
    return [Entry._make((file, split, labels.get(at), *rest)) for file, split, at, *rest in connection.execute(rows)]


def clear(session: Session, dataset: Dataset) -> None:
    for model in INHERITED:
        session.execute(delete(model).where(model.dataset_id == dataset.id))
    dataset.images, dataset.notes, dataset.tables = 0, [], []


def inherit(session: Session, version: Dataset, parent: Dataset) -> None:
    """Gives a version all that its parent holds: when its own images are saved, or sooner if the parent goes."""
    for model in INHERITED:
        copy_rows(session, model, parent.id, version.id)
    for name in ("revision", "layout", "images", "notes", "tables"):
        setattr(version, name, getattr(parent, name))


def save(session: Session, dataset: Dataset, contents: Contents) -> None:
    """A later version must have inherited already."""
    if dataset.version > 1:
        contents = _added_to(session, dataset, contents)
    _save_items(session, dataset, contents)
    parts: dict[type[Skip | Mismatch], Sequence[Skipped | Unmatched]] = {
        Skip: contents.skipped,
        Mismatch: contents.unmatched,
    }
    for table, rows in parts.items():
        start = _count(session, table, dataset.id)
        insert_all(session, table, (row._asdict() for row in rows), start, dataset_id=dataset.id)
    dataset.root, dataset.layout = contents.root, dataset.layout if dataset.version > 1 else contents.layout
    dataset.notes, dataset.tables = contents.notes, contents.tables


def _save_items(session: Session, dataset: Dataset, contents: Contents) -> None:
    own: dict[str, Any] = {"dataset_id": dataset.id}
    start, ids = dataset.images, {one.name: number for number, one in enumerate(contents.classes)}
    session.execute(delete(DatasetClass).filter_by(**own))
    classes = ({"id": ids[one.name], "name": one.name, "splits": one.splits, **own} for one in contents.classes)
    insert_new(session, DatasetClass, classes)
    # Of equal files, one that is packed goes before one that is read in place.
    ordered = sorted(contents.images, key=lambda one: (one.digest, -one.offset))
    insert_new(
        session, Image, ({"digest": one.digest, "offset": one.offset, "size": one.size, **own} for one in ordered)
    )
    fields = ("file", "split", "digest", "verified", "group")
    insert_all(session, Item, ({name: getattr(one, name) for name in fields} for one in contents.images), start, **own)
    labels = enumerate((one.label for one in contents.images), start)
    insert_all(session, Annotation, ({"position": at, "class_id": ids[label]} for at, label in labels if label), **own)
    dataset.images += len(contents.images)


def add_pack(session: Session, dataset: Dataset, key: str, size: int) -> None:
    session.add(Pack(dataset_id=dataset.id, position=_count(session, Pack, dataset.id), key=key, size=size))


def _count(session: Session, model: type[Pack | Skip | Mismatch], dataset_id: str) -> int:
    return session.scalar(select(func.count()).where(model.dataset_id == dataset_id)) or 0


def _added_to(session: Session, dataset: Dataset, contents: Contents) -> Contents:
    """The new images, with the classes, notes and tables of old and new together."""
    held = {composed(image.file): image for image in entries(session, dataset.id)}
    names = class_names(session, dataset.id)
    spellings = {composed(name): name for name in names}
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

    classes = count_classes([*held.values(), *images], names)
    new = [item.name for item in classes[len(names) :]]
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
