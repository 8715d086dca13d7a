"""Datasets and what they hold."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, Index, false
from sqlalchemy.orm import Mapped, mapped_column

from care_core.schemas.resources import Split, Task
from care_core.service.db.tables.base import Base, Owned, Work, now, parent


class Dataset(Work):
    """One version of a dataset: its items and their annotations at one time."""

    __tablename__ = "datasets"
    kind = "dataset"

    name: Mapped[str]
    local_path: Mapped[str | None]  # Set by `care clean` alone, which reads in place.
    source: Mapped[str | None]  # A server folder or S3 prefix. With neither, there is an upload.
    options: Mapped[dict[str, Any]] = mapped_column(JSON, default=dict, deferred=True)
    request: Mapped[str | None]  # A hash of the form that made it, to tell a repeated request from another.
    batch: Mapped[bool] = mapped_column(default=False)  # The images of a prediction, which are never listed.
    parent_id: Mapped[str | None] = mapped_column(index=True)
    version: Mapped[int] = mapped_column(default=1)
    revision: Mapped[int] = mapped_column(default=0)  # Counts the changes to its decisions.
    layout: Mapped[str | None]
    task: Mapped[Task] = mapped_column(default="images", server_default="images")
    root: Mapped[str] = mapped_column(default="")
    images: Mapped[int] = mapped_column(default=0)  # The number of its items.
    has_votes: Mapped[bool] = mapped_column(default=False, server_default=false())  # Beyond one anonymous label each.
    notes: Mapped[list[str]] = mapped_column(JSON, default=list, deferred=True)
    tables: Mapped[list[dict[str, Any]]] = mapped_column(JSON, default=list, deferred=True)
    documents: Mapped[list[dict[str, Any]]] = mapped_column(JSON, default=list, deferred=True)  # For reading it again.
    change: Mapped[dict[str, Any]] = mapped_column(JSON, default=dict, deferred=True)  # A later version's `Change`.
    job_options: Mapped[dict[str, Any]] = mapped_column(JSON, default=dict, deferred=True)  # That its jobs inherit.
    keys_used: Mapped[int] = mapped_column(default=0)  # By its items and those of the versions before it.


class Upload(Owned):
    """A file as it arrives, in parts. It goes once its dataset has been read."""

    __tablename__ = "uploads"
    kind = "upload"

    name: Mapped[str]
    length: Mapped[int | None] = mapped_column(BigInteger)  # Unknown for a form's file.
    received: Mapped[int] = mapped_column(BigInteger, default=0)
    parts: Mapped[list[str]] = mapped_column(JSON, default=list)
    touched_at: Mapped[datetime] = mapped_column(default=now)
    dataset_id: Mapped[str | None] = parent("datasets", index=True)
    is_table: Mapped[bool] = mapped_column(default=False)


class Pack(Base):
    """A blob of images, end to end. Offsets count through a dataset's packs, which its versions share."""

    __tablename__ = "packs"

    dataset_id: Mapped[str] = parent("datasets", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(index=True)
    size: Mapped[int] = mapped_column(BigInteger)


class Image(Base):
    """Stored bytes, found by their content. Several items may show one image."""

    __tablename__ = "images"

    digest: Mapped[bytes] = mapped_column(primary_key=True)
    dataset_id: Mapped[str] = parent("datasets", primary_key=True, index=True)
    offset: Mapped[int] = mapped_column(BigInteger)  # In the packs, or -1 for a file that is read in place.
    size: Mapped[int] = mapped_column(BigInteger)


class Item(Base):
    """What gets a label."""

    __tablename__ = "items"
    __table_args__ = (Index("ix_items_key", "dataset_id", "key"),)

    dataset_id: Mapped[str] = parent("datasets", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    file: Mapped[str]
    split: Mapped[Split]
    key: Mapped[int]  # The same in every later version, whatever its position or file becomes.
    digest: Mapped[bytes]  # Its image's.
    verified: Mapped[bool] = mapped_column(default=False)
    group: Mapped[str | None]
    tags: Mapped[str | None]  # In a dataset of tags, in place of annotations: their ids, as `tag_ids` writes them.


class ItemBox(Base):
    """Where in its image an item lies, in a dataset of boxes. Its other columns are the fields of a `Box`."""

    __tablename__ = "boxes"

    dataset_id: Mapped[str] = parent("datasets", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)  # The item's.
    digest: Mapped[bytes] = mapped_column(index=True)  # Under which its features are cached.
    id: Mapped[str]
    x: Mapped[float]
    y: Mapped[float]
    width: Mapped[float]
    height: Mapped[float]
    image_width: Mapped[int]
    image_height: Mapped[int]


class DatasetClass(Base):
    """Every other table names a class by its id. A job's merges and renames are a view: see `ClassMap`."""

    __tablename__ = "classes"

    dataset_id: Mapped[str] = parent("datasets", primary_key=True)
    id: Mapped[int] = mapped_column(primary_key=True)  # From 0, with no gaps.
    name: Mapped[str]
    splits: Mapped[dict[Split, int]] = mapped_column(JSON)  # The items in each that were given this class.


class Annotation(Base):
    """A label that came with the dataset. An item has none, one or many."""

    __tablename__ = "annotations"

    dataset_id: Mapped[str] = parent("datasets", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)  # The item's.
    number: Mapped[int] = mapped_column(primary_key=True, default=0)  # Among the item's.
    class_id: Mapped[int]
    annotator: Mapped[str | None]


class Skip(Base):
    __tablename__ = "skips"

    dataset_id: Mapped[str] = parent("datasets", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    file: Mapped[str]
    reason: Mapped[str]


class Mismatch(Base):
    __tablename__ = "mismatches"

    dataset_id: Mapped[str] = parent("datasets", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    file: Mapped[str]
    reason: Mapped[str]
    table: Mapped[str | None]
    row: Mapped[int | None]


class Prompt(Base):
    """Ties a cached text feature to a dataset, so that it goes with the dataset."""

    __tablename__ = "prompts"

    dataset_id: Mapped[str] = parent("datasets", primary_key=True)
    digest: Mapped[bytes] = mapped_column(primary_key=True, index=True)
