"""Jobs in the store."""

from collections import Counter
from typing import Any

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from care_core.errors import ConflictError, InputError
from care_core.schemas.config import INHERITED, JobConfig, JobOptions
from care_core.schemas.encoders import EncoderSpec
from care_core.schemas.resources import ACTIVE, Frequencies, JobInfo, MergedClass, Split
from care_core.service import idempotency
from care_core.service.accounts import quotas
from care_core.service.datasets import attachments, contents, datasets
from care_core.service.db.tables import Assist, Dataset, Frequency, Job, new_id, now
from care_core.service.jobs import webhooks
from care_core.service.jobs.class_map import ClassMap
from care_core.service.jobs.tasks import CLASS_MAPS, check_options
from care_core.service.queue import work
from care_core.service.settings import Settings
from care_core.service.storage.store import Store, find


def create(store: Store, dataset_id: str, options: JobOptions, job_id: str | None = None) -> JobInfo:
    webhooks.check(store.settings, options.webhook)
    with store.db.write() as session:
        dataset = datasets.listed(session, dataset_id, lock=True)
        options = _with_inherited(dataset, options)
        config, tables = options.parts()
        if job_id and (earlier := session.get(Job, job_id)):
            same = JobOptions.checked(**earlier.config, **earlier.tables).parts() == (config, tables)
            idempotency.check_repeat(earlier.dataset_id == dataset_id and same)
            return JobInfo.model_validate(earlier)
        if dataset.status == "failed":
            raise ConflictError(f"This dataset cannot be cleaned. {dataset.error}")
        check_options(options, dataset.task)  # And again in the worker, since the dataset may not be read yet.
        for file_id in filter(None, (options.embeddings_file, options.predictions_file)):
            attachments.attached(session, dataset_id, file_id)
        job = Job(id=job_id or new_id(), dataset_id=dataset_id, config=config, tables=tables, summary=options.summary())
        job.number = (session.scalar(select(func.max(Job.number)).where(Job.dataset_id == dataset_id)) or 0) + 1
        job.stored_bytes, job.webhook_due = quotas.size_of(config, tables), now() if options.webhook else None
        quotas.admit(session, store.settings, job)
    return JobInfo.model_validate(job)


def _with_inherited(dataset: Dataset, options: JobOptions) -> JobOptions:
    """A version's merges, descriptions and prompts, for those of them that the request leaves out."""
    missing = {name: value for name, value in dataset.job_options.items() if name not in options.model_fields_set}
    return options.model_copy(update=missing)


def preview(store: Store, dataset_id: str, options: JobOptions) -> list[MergedClass]:
    """The classes that a job would have. Raises where a class name in its options would fail it."""
    with store.db.read() as session:
        options = _with_inherited(dataset := datasets.readable(session, dataset_id), options)
        counts = contents.class_counts(session, dataset_id)
    check_options(options, dataset.task)
    (class_map := CLASS_MAPS[dataset.task]([one.name for one in counts], options.class_map)).check()
    for option in ("descriptions", "protected_classes", "class_vectors"):
        class_map.spelled(getattr(options, option), option)
    classes = []
    for name, ids in class_map.members.items():
        if members := [counts[class_id] for class_id in ids if counts[class_id].count]:
            splits = sum((Counter(one.splits) for one in members), Counter[Split]())
            classes.append(
                MergedClass(name=name, count=splits.total(), splits=splits, members=[one.name for one in members])
            )
    if len(classes) < sum(bool(one.count) for one in counts) and sum("train" in one.splits for one in classes) < 2:
        raise InputError("class_map: cleaning needs two classes with training images, and these merges leave one.")
    return classes


def choices(store: Store, job_id: str) -> dict[str, Any]:
    """The options of a job that differ from the defaults."""
    with store.db.read() as session:
        job = find(session, Job, job_id)
        return JobOptions.checked(**job.config, **job.tables).choices()


def changed_options(store: Store, job_id: str, changes: dict[str, Any]) -> tuple[str, JobOptions]:
    """A job's dataset, and its options with some changed. None brings an option's default back."""
    known = JobOptions.model_fields
    wanted = {
        name: value
        for name, value in (choices(store, job_id) | changes).items()
        if value is not None or name not in known
    }
    defaults = JobOptions().model_dump(include=set(INHERITED))  # Named, so that the dataset's do not take their place.
    return describe(store, job_id).dataset_id, JobOptions.checked(**defaults | wanted)


def check_model_folders(config: JobConfig, settings: Settings) -> None:
    for name in config.encoders:
        folder = EncoderSpec.parse(name).folder
        if folder and not (settings.model_dir and folder.resolve().is_relative_to(settings.model_dir)):
            raise InputError(
                f"The server loads models only from folders below CARE_MODEL_DIR, and {folder} is not one."
            )


def describe(store: Store, job_id: str) -> JobInfo:
    with store.db.read() as session:
        return JobInfo.model_validate(find(session, Job, job_id))


def succeeded(session: Session, job_id: str) -> Job:
    job = find(session, Job, job_id)
    if job.status != "succeeded":
        raise ConflictError(f"The job has no results, because its status is {job.status}. {job.error or ''}".strip())
    return job


def with_model(session: Session, job_id: str) -> Job:
    if not (job := succeeded(session, job_id)).class_ids and job.class_ids is not None:
        raise ConflictError(
            "The dataset had no labels, so this job only audited it, and has no model or probabilities."
        )
    return job


def class_map(session: Session, job: Job) -> ClassMap:
    kind = CLASS_MAPS[session.get_one(Dataset, job.dataset_id).task]
    return kind(contents.class_names(session, job.dataset_id), job.config.get("class_map", {}), job.class_ids)


def frequencies(store: Store, job_id: str) -> Frequencies:
    with store.db.read() as session:
        classes = class_map(session, find(session, Job, job_id)).classes
        counts = session.scalars(select(Frequency.counts).where(Frequency.job_id == job_id).order_by(Frequency.epoch))
        return Frequencies(classes=classes, counts=list(counts))


def cancel(store: Store, job_id: str) -> JobInfo:
    with store.db.write() as session:
        job = find(session, Job, job_id, lock=True)
        if job.status in ACTIVE:
            work.finish(job, "cancelled")
            session.execute(delete(Assist).where(Assist.job_id == job_id))
        elif job.status != "cancelled":
            raise ConflictError(f"The job has already {job.status}.")
    store.checkpoints.remove(job_id)
    return JobInfo.model_validate(job)
