"""A dataset's images, items, classes and annotations in SQL."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import groupby
from operator import itemgetter
from typing import Any

from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.orm import Session

from care_core.datasets.contents import Contents, Entry
from care_core.datasets.images.box import Box
from care_core.datasets.tag_sets import as_label, tags_in
from care_core.datasets.votes import Vote, Votes, majority, worth_keeping
from care_core.schemas.resources import ClassCount
from care_core.service.db.database import copy_rows, insert_all, insert_new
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
    Step,
)

INHERITED = (Pack, Image, Item, ItemBox, DatasetClass, Annotation, Skip, Mismatch, Step, Decision)
SHOWS = (Image.dataset_id == Item.dataset_id) & (Image.digest == Item.digest)  # Joins an item to its image.
PLACES = (ItemBox.dataset_id == Item.dataset_id) & (ItemBox.position == Item.position)  # And to its box, if it is one.
NAME = (Item.file + func.coalesce("#" + ItemBox.id, "")).label("name")  # As `Entry.name`.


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
    connection, cast = session.connection(), dict(votes(session, dataset_id))
    columns = Item.position, Item.file, Item.split, Item.digest, Image.offset, Image.size, Item.verified, Item.group
    rows = select(*columns, Item.tags).join(Image, SHOWS).where(Item.dataset_id == dataset_id).order_by(Item.position)
    label_of, shared = cache(partial(tag_label, class_names(session, dataset_id))), cache(lambda value: value)
    places, found = boxes(session, dataset_id), []
    for at, file, split, digest, *rest, tags in connection.execute(rows):
        own, box = cast.pop(at, ()), places.pop(at, None)
        label = majority(own) if tags is None else label_of(tags)
        file, digest = (shared(file), box.digest) if box else (file, digest)
        found.append(Entry._make((file, shared(split), label, digest, *rest, worth_keeping(own), box)))
    return found


def boxes(session: Session, dataset_id: str, *where: ColumnElement[bool]) -> dict[int, Box]:
    """By position."""
    columns = ItemBox.position, *(getattr(ItemBox, name) for name in Box._fields[:-1]), Item.digest
    rows = select(*columns).join(Item, PLACES)
    found, shared = session.connection().execute(rows.where(ItemBox.dataset_id == dataset_id, *where)), cache(bytes)
    return {position: Box._make((*place, shared(digest))) for position, *place, digest in found}


def tag_ids(ids: Iterable[int]) -> str:
    """A set of tags in SQL. It is the text that a decision's `class_ids` are, so that a query can compare the two."""
    return json.dumps(sorted(set(ids)))


def tag_label(names: Sequence[str], ids: str) -> str:
    return as_label(names[class_id] for class_id in json.loads(ids))


def votes(session: Session, dataset_id: str, *where: ColumnElement[bool]) -> Iterator[tuple[int, Votes]]:
    """Each position that has annotations, with them in their order."""
    names, columns = class_names(session, dataset_id), (Annotation.position, Annotation.class_id, Annotation.annotator)
    found = select(*columns).where(Annotation.dataset_id == dataset_id, *where)
    vote = cache(lambda class_id, annotator: Vote(names[class_id], annotator))  # Most recur, and one copy will do.
    for position, own in groupby(
        session.connection().execute(found.order_by(Annotation.position, Annotation.number)), itemgetter(0)
    ):
        yield position, tuple(vote(class_id, annotator) for _, class_id, annotator in own)


def keys(session: Session, dataset_id: str) -> Sequence[int]:
    """By position."""
    return (
        session.connection()
        .scalars(select(Item.key).where(Item.dataset_id == dataset_id).order_by(Item.position))
        .all()
    )


def class_ids(session: Session, dataset_id: str, wanted: Iterable[str]) -> dict[str, int]:
    """The id of every class, once those of the `wanted` that are new have been added."""
    ids = {name: class_id for class_id, name in enumerate(class_names(session, dataset_id))}
    for name in sorted(set(wanted) - ids.keys()):
        ids[name] = len(ids)
        session.add(DatasetClass(dataset_id=dataset_id, id=ids[name], name=name, splits={}))
    return ids


def clear(session: Session, dataset: Dataset) -> None:
    for model in INHERITED:
        session.execute(delete(model).where(model.dataset_id == dataset.id))
    dataset.images, dataset.notes, dataset.tables = 0, [], []


def inherit(session: Session, version: Dataset, parent: Dataset) -> None:
    """Gives a version all that its parent holds: when its own images are saved, or sooner if the parent goes."""
    for model in INHERITED:
        copy_rows(session, model, parent.id, version.id)
    for name in ("revision", "layout", "task", "images", "has_votes", "keys_used", "notes", "tables", "documents"):
        setattr(version, name, getattr(parent, name))


def save(session: Session, dataset: Dataset, contents: Contents, keys: Sequence[int] | None = None) -> None:
    """Into a dataset that holds no items. `keys` are theirs, where some come from an earlier version."""
    keys = keys or range(len(contents.images))
    _save_items(session, dataset, contents, keys)
    insert_all(session, Skip, (row._asdict() for row in contents.skipped), dataset_id=dataset.id)
    insert_all(session, Mismatch, (row._asdict() for row in contents.unmatched), dataset_id=dataset.id)
    dataset.root, dataset.layout, dataset.images = contents.root, contents.layout, len(contents.images)
    dataset.notes, dataset.tables, dataset.documents = contents.notes, contents.tables, contents.documents
    dataset.task = contents.task
    dataset.keys_used = max(dataset.keys_used, max(keys, default=-1) + 1)


def _save_items(session: Session, dataset: Dataset, contents: Contents, keys: Sequence[int]) -> None:
    own: dict[str, Any] = {"dataset_id": dataset.id}
    ids = {one.name: number for number, one in enumerate(contents.classes)}
    classes = ({"id": ids[one.name], "name": one.name, "splits": one.splits, **own} for one in contents.classes)
    insert_new(session, DatasetClass, classes)
    # Of equal files, one that is packed goes before one that is read in place.
    files = sorted({(one.image_digest, -one.offset, one.size) for one in contents.images})
    insert_new(
        session, Image, ({"digest": digest, "offset": -back, "size": size, **own} for digest, back, size in files)
    )
    tagged = cache(lambda label: tag_ids(ids[name] for name in tags_in(label)))
    has_tags, fields = contents.task == "tags", ("file", "split", "verified", "group")
    items = (
        {name: getattr(one, name) for name in fields}
        | {"key": key, "digest": one.image_digest, "tags": tagged(one.label) if has_tags and one.label else None}
        for one, key in zip(contents.images, keys, strict=True)
    )
    insert_all(session, Item, items, **own)
    places = (
        dict(zip(Box._fields[:-1], one.box, strict=False), position=at, digest=one.digest)
        for at, one in enumerate(contents.images)
        if one.box
    )
    insert_all(session, ItemBox, places, **own)
    annotations = (
        {"position": at, "number": number, "class_id": ids[vote.label], "annotator": vote.annotator}
        for at, one in enumerate(contents.images)
        if one.label and not has_tags
        for number, vote in enumerate(one.votes or [Vote(one.label)])
    )
    insert_all(session, Annotation, annotations, **own)
    dataset.has_votes = any(one.votes for one in contents.images)


def add_pack(session: Session, dataset: Dataset, key: str, size: int) -> None:
    count = session.scalar(select(func.count()).where(Pack.dataset_id == dataset.id))
    session.add(Pack(dataset_id=dataset.id, position=count or 0, key=key, size=size))
