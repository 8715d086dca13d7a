"""The SQL tables. A change here needs a migration in `migrations/versions`."""

from care_core.service.db.tables.base import Base, Owned, UtcTime, Work, new_id, now
from care_core.service.db.tables.datasets import (
    Annotation,
    Dataset,
    DatasetClass,
    Image,
    Item,
    ItemBox,
    Mismatch,
    Pack,
    Prompt,
    Skip,
    Upload,
)
from care_core.service.db.tables.jobs import Assist, Conversion, Finding, Frequency, Job, Prediction, Result, TagResult
from care_core.service.db.tables.review import Claim, Decision, Step
from care_core.service.db.tables.service import Feature, Key, Trash, Worker

__all__ = [
    "KINDS",
    "Annotation",
    "Assist",
    "Base",
    "Claim",
    "Conversion",
    "Dataset",
    "DatasetClass",
    "Decision",
    "Feature",
    "Finding",
    "Frequency",
    "Image",
    "Item",
    "ItemBox",
    "Job",
    "Key",
    "Mismatch",
    "Owned",
    "Pack",
    "Prediction",
    "Prompt",
    "Result",
    "Skip",
    "Step",
    "TagResult",
    "Trash",
    "Upload",
    "UtcTime",
    "Work",
    "Worker",
    "new_id",
    "now",
]

KINDS: dict[str, type[Work]] = {model.kind: model for model in (Dataset, Job, Assist, Prediction, Conversion)}
