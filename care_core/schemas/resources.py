"""What the REST API returns."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Split = Literal["train", "validation", "test"]
Action = Literal["keep", "relabel", "review", "drop"]

SPLITS: tuple[Split, ...] = ("train", "validation", "test")
ACTIVE: tuple[Status, ...] = ("queued", "running")
RESULT_FILES = ("labels.csv", "report.json", "adapter.safetensors")


class Page[Item](BaseModel):
    items: list[Item]
    total: int
    limit: int
    offset: int


class ProblemDetails(BaseModel):
    """An RFC 9457 problem document."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str


class WorkInfo(BaseModel):
    """The state of something that a worker does: reading a dataset, or running a job."""

    model_config = ConfigDict(from_attributes=True)

    id: str
    status: Status
    stage: str | None
    progress: float = Field(description="From 0 to 1.")
    eta_seconds: float | None
    error: str | None
    created_at: datetime
    finished_at: datetime | None


class ClassCount(BaseModel):
    name: str
    count: int
    splits: dict[Split, int]


class SkippedFile(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    file: str
    reason: str


class UnmatchedRow(BaseModel):
    """A table's row that matches no image, or an image that matches no row."""

    model_config = ConfigDict(from_attributes=True)

    file: str = Field(description="The image, as the table or the dataset names it.")
    reason: str
    table: str | None = None
    row: int | None = Field(None, description="Where the table holds it, counting from 1.")


class DatasetSummary(WorkInfo):
    name: str
    images: int = Field(description="Usable images, labelled or not.")
    layout: str | None = None
    version: int = 1
    parent_id: str | None = Field(None, description="The dataset that this version adds images to.")


class DatasetInfo(DatasetSummary):
    classes: list[ClassCount]
    splits: dict[Split, int] = Field({}, description="Images in each split, labelled or not.")
    skipped: list[SkippedFile]
    unmatched: list[UnmatchedRow] = []
    notes: list[str] = Field([], description="What the reader did that is worth knowing, such as merging spellings.")
    has_table: bool = Field(False, description="Whether the export `table` is available.")
    estimated_seconds: float | None = Field(None, description="About how long a first job with the defaults takes.")


class JobInfo(WorkInfo):
    dataset_id: str


class Account(BaseModel):
    """Who is asking. Where no key is needed and none is given, `name` is null."""

    name: str | None
    stored_bytes: int
    max_stored_bytes: int | None


class Frequencies(BaseModel):
    classes: list[str]
    counts: list[list[int]] = Field(description="Training images per class: as given, then after each epoch or round.")
