"""How long a first job with the default options takes."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from care_core.schemas.config import JobConfig
from care_core.service.db.tables import Dataset, Job

# On two cores: see docs/speed.md.
START_SECONDS = 15
EMBEDDING_SECONDS, OTHER_SECONDS = 1 / 20, 1 / 500  # For each image.
SECONDS_PER_IMAGE = EMBEDDING_SECONDS + OTHER_SECONDS
_RECENT_JOBS = 20
_FEWEST_EMBEDDED = 500  # In a smaller job, loading the encoders hides their speed.


def seconds_for(images: int, seconds_per_image: float = SECONDS_PER_IMAGE) -> float:
    return round(START_SECONDS + images * seconds_per_image, 1)


def estimate_seconds(session: Session, dataset: Dataset) -> float:
    """At the pace of this store's latest jobs of that kind, if it has any."""
    embedded, default = Job.report["embedded"].as_integer(), JobConfig()
    recent = session.execute(
        select(Job.report["options"], Job.report["seconds"], embedded, Dataset.images)
        .join(Dataset, Dataset.id == Job.dataset_id)
        .where(Job.id.in_(_latest(session)), embedded >= _FEWEST_EMBEDDED)
    )
    paces = sorted(
        seconds.get("embed", 0) / count + (sum(seconds.values()) - seconds.get("embed", 0)) / images
        for options, seconds, count, images in recent
        if (options.get("method"), options.get("tuning"), options.get("encoders"))
        == (default.method, default.tuning, default.encoder_names)
    )
    return seconds_for(dataset.images, paces[len(paces) // 2] if paces else SECONDS_PER_IMAGE)


def _latest(session: Session) -> list[str]:
    finished = select(Job.id).where(Job.status == "succeeded").order_by(Job.finished_at.desc())
    return list(session.scalars(finished.limit(_RECENT_JOBS)))
