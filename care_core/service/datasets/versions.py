"""Stores a later version: what stays of its parent's items and decisions, with what its own reading found."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from care_core.datasets.boxes.catalogue import is_catalogue
from care_core.datasets.boxes.reading import NO_BOXES
from care_core.datasets.contents import Contents, Earlier, Skipped, Unmatched, count_classes
from care_core.datasets.exporting.stored_tables import StoredTable, kept_file
from care_core.datasets.scanning.documents import Document
from care_core.datasets.versions import next_version
from care_core.errors import InputError, some
from care_core.schemas.reading import Change
from care_core.service.datasets import contents
from care_core.service.datasets.images import ImageReader
from care_core.service.db.database import insert_all
from care_core.service.db.tables import (
    Annotation,
    Dataset,
    DatasetClass,
    Decision,
    Image,
    Item,
    ItemBox,
    Mismatch,
    Pack,
    Skip,
)
from care_core.service.storage.store import Store

REWRITTEN = (Image, Item, ItemBox, DatasetClass, Annotation, Skip, Mismatch, Decision)


def _holder(session: Session, version: Dataset, lock: bool = False) -> Dataset:
    """What holds the earlier items: the parent, or the version itself if it has inherited from a deleted one."""
    if version.images:
        return version
    parent = session.get(Dataset, version.parent_id or "", with_for_update=lock or None)
    if not parent or parent.version != version.version - 1:
        raise InputError("The dataset that this was to be a version of has been deleted.")
    return parent


def earlier(store: Store, version_id: str) -> tuple[Earlier, list[Document]]:
    """What the reading needs of the version before, and that one's label files if it is to be read again."""
    with store.db.snapshot() as session:
        version = session.get_one(Dataset, version_id)
        holder, change = _holder(session, version), Change.checked(**version.change)
        items, tables, others = contents.entries(session, holder.id), holder.tables, holder.documents
        packed = int(session.scalar(select(func.sum(Pack.size)).where(Pack.dataset_id == holder.id)) or 0)
    images = ImageReader(store, holder)
    read, catalogue = images.packed, next(filter(is_catalogue, (*tables, *others)), None)
    keys = (StoredTable(table, read).key()[0] for table in (*tables, *filter(is_catalogue, others)))
    names = {} if change.kind == "reread" else {number: name for key in keys for number, name in key["names"]}
    files = [kept_file(one, read) for one in (*tables, *others) if change.kind == "reread" and not is_catalogue(one)]
    return Earlier(items, packed, names, change, holder.task, catalogue, read, images), files


def save(session: Session, dataset: Dataset, found: Contents, before: Earlier) -> Contents:
    """Returns all that the version holds."""
    version = next_version(before.items, found.images, before.change)
    if (holder := _holder(session, dataset, lock=True)) is not dataset:
        contents.inherit(session, dataset, holder)
    names, keys, unused = (
        contents.class_names(session, dataset.id),
        contents.keys(session, dataset.id),
        count(dataset.keys_used),
    )
    classes = count_classes(version.items, names, found.task)
    new = [one.name for one in classes[len(names) :]]
    note = f"{'Boxes' if found.task == 'boxes' else 'Images'} in version {dataset.version}: {version.summary}." + (
        f" New classes: {some(new)}." if new else ""
    )
    whole = replace(found, images=version.items, classes=classes, notes=[note, *found.notes])
    if before.change.kind in ("add", "labels"):  # The earlier files are still part of the dataset.
        stale = {Skipped(file, NO_BOXES) for file in {item.file for item in found.images if item.box}}
        whole = replace(
            whole,
            layout=str(dataset.layout),
            skipped=[
                *(
                    one
                    for one in map(Skipped._make, _rows(session, Skip, dataset, Skipped._fields))
                    if one not in stale
                ),
                *found.skipped,
                *version.skipped,
            ],
            unmatched=[*map(Unmatched._make, _rows(session, Mismatch, dataset, Unmatched._fields)), *found.unmatched],
            notes=[*dataset.notes, *whole.notes],
            tables=[*(one for one in dataset.tables if not _replaces(found, before, one)), *found.tables],
            documents=[*filter(is_catalogue, found.documents or dataset.documents)],  # For the names of its classes.
        )
    origins = (
        version.origins if found.task == before.task else [None] * len(version.items)
    )  # Decisions are of one task.
    places = {origin: position for position, origin in enumerate(origins) if origin is not None}
    columns = [column.name for column in Decision.__table__.c]
    decisions = [dict(zip(columns, row, strict=True)) for row in _rows(session, Decision, dataset, columns)]
    for table in REWRITTEN:
        session.execute(delete(table).where(table.dataset_id == dataset.id))
    contents.save(session, dataset, whole, [next(unused) if at is None else keys[at] for at in origins])
    insert_all(
        session,
        Decision,
        (one | {"position": places[one["position"]]} for one in decisions if one["position"] in places),
    )
    return whole


def _replaces(found: Contents, before: Earlier, table: dict[str, Any]) -> bool:
    """A table that comes alone takes the place of one with its name. A catalogue of boxes covers a whole version."""
    is_alone = before.change.kind == "labels"
    return is_catalogue(table) or (is_alone and any(one["name"] == table["name"] for one in found.tables))


def _rows(
    session: Session, table: type[Skip | Mismatch | Decision], dataset: Dataset, names: Sequence[str]
) -> Sequence[Any]:
    rows = select(*(getattr(table, name) for name in names)).where(table.dataset_id == dataset.id)
    return session.connection().execute(rows.order_by(table.position)).all()
