"""What the REST API returns."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, computed_field

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Split = Literal["train", "validation", "test"]
# What gets a label, and how many: each image one class, each box one class, or each image any number of tags.
Task = Literal["images", "boxes", "tags"]
Action = Literal["keep", "relabel", "review", "drop"]

SPLITS: tuple[Split, ...] = ("train", "validation", "test")
ITEMS: dict[Task, str] = {"images": "images", "boxes": "boxes", "tags": "images"}  # The word for what is labelled.
ACTIVE: tuple[Status, ...] = ("queued", "running")
RESULT_FILES = ("labels.csv", "report.json", "adapter.safetensors")
STAGE_TITLES = {
    None: "Waiting",
    "ingest": "Reading files",
    "load": "Starting",
    "weights": "Loading encoders",
    "embed": "Embedding images",
    "relabel": "Relabelling",
    "audit": "Auditing",
    "train": "Training the adapter",
    "report": "Writing the report",
    "export": "Saving results",
    "done": "Done",
}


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

    @computed_field(description="It gives no row, but was read for its labels, names or marks, or for exports.")  # type: ignore[prop-decorator]
    @property
    def used(self) -> bool:
        return self.reason.startswith("read ")


class UnmatchedRow(BaseModel):
    """A table's row that matches no image, or an image that matches no row."""

    model_config = ConfigDict(from_attributes=True)

    file: str = Field(description="The image, as the table or the dataset names it.")
    reason: str
    table: str | None = None
    row: int | None = Field(None, description="Where the table holds it, counting from 1.")


class DatasetSummary(WorkInfo):
    name: str
    images: int = Field(description="Usable images, labelled or not. In a dataset of boxes, the boxes.")
    task: Task = Field("images", description="images: each has one class. boxes: each box has. tags: any number.")
    layout: str | None = None
    version: int = 1
    parent_id: str | None = Field(None, description="The version before this one.")


class FileInfo(BaseModel):
    """A file of embeddings or predictions that a dataset keeps for its jobs."""

    id: str
    name: str
    size: int


class DatasetInfo(DatasetSummary):
    classes: list[ClassCount]
    splits: dict[Split, int] = Field({}, description="Images in each split, labelled or not.")
    skipped: list[SkippedFile]
    unmatched: list[UnmatchedRow] = []
    notes: list[str] = Field([], description="What the reader did that is worth knowing, such as merging spellings.")
    exports: list[str] = Field([], description="The exports that its jobs have.")
    has_table: bool = Field(False, description="Whether the export `table` is available.")
    estimated_seconds: float | None = Field(None, description="About how long a first job with the defaults takes.")
    options: dict[str, Any] = Field({}, description="The reading options that it was read with.")
    job_options: dict[str, Any] = Field({}, description="What its jobs inherit from the previous version's last job.")
    files: list[FileInfo] = Field([], description="The files of embeddings and predictions that it keeps.")
    versions: list[DatasetSummary] = Field([], description="All its versions, the first one first.")


class MergedClass(ClassCount):
    members: list[str] = Field(description="The dataset's classes that it stands for.")


class JobInfo(WorkInfo):
    dataset_id: str
    number: int = Field(1, description="Among its dataset's jobs.")
    summary: str = Field("", description="The options that differ from the defaults, in a few words.")


class Account(BaseModel):
    """Who is asking. Where no key is needed and none is given, `name` is null."""

    name: str | None
    stored_bytes: int
    max_stored_bytes: int | None
    webhook_secret: str | None = Field(None, description="Signs this owner's webhooks, where the operator allows any.")


class Frequencies(BaseModel):
    classes: list[str]
    counts: list[list[int]] = Field(description="Training images per class: as given, then after each epoch or round.")
