"""What the REST API returns."""

from datetime import datetime
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Split = Literal["train", "validation", "test"]
Action = Literal["keep", "relabel", "review", "drop"]

SPLITS: tuple[Split, ...] = ("train", "validation", "test")
ACTIVE: tuple[Status, ...] = ("queued", "running")
RESULT_FILES = ("labels.csv", "report.json", "adapter.safetensors")

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    total: int
    limit: int
    offset: int


class Problem(BaseModel):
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


class DatasetSummary(WorkInfo):
    name: str
    images: int = Field(description="Usable images, labelled or not.")


class DatasetInfo(DatasetSummary):
    classes: list[ClassCount]
    skipped: list[SkippedFile]


class JobInfo(WorkInfo):
    dataset_id: str


class Frequencies(BaseModel):
    classes: list[str]
    counts: list[list[int]] = Field(description="Training images per class: as given, then after each epoch or round.")
