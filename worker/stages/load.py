"""Reads a job's images from SQL, and checks its options against them before any time is spent."""

from dataclasses import replace

from sqlalchemy import delete

from care_core.encoders.devices import choose
from care_core.errors import InputError
from care_core.schemas.config import JobOptions, JobTables
from care_core.service.datasets import attachments, contents
from care_core.service.datasets.images import ImageReader
from care_core.service.db.tables import Assist, Dataset, Frequency
from care_core.service.jobs import comparison
from care_core.service.jobs.tasks import CLASS_MAPS, check_options
from care_core.service.review import decisions, spot_check
from care_core.service.storage.store import find
from worker import supplied
from worker.inputs import Names, resolve
from worker.stages.state import JobState


def run(state: JobState, names: type[Names] = Names) -> None:
    store = state.lease.store
    with state.lease.write() as (session, job):
        for model in (Frequency, Assist):  # An earlier attempt's.
            session.execute(delete(model).where(model.job_id == job.id))
        job.shared_out, tables = 0, JobTables.checked(**job.tables)
    with store.db.snapshot() as session:
        dataset = find(session, Dataset, job.dataset_id)
        if dataset.status != "succeeded":
            raise InputError(dataset.error or "The dataset failed, and is being read again. Post the job again.")
        check_options(JobOptions.model_construct(**dict(state.config), **dict(tables)), dataset.task)
        classes, state.items = contents.class_counts(session, dataset.id), contents.entries(session, dataset.id)
        decided, answered = decisions.standing(session, dataset.id), spot_check.answered(session, dataset)
        state.previous = comparison.previous(session, dataset)
    voted = {vote.label for item in state.items for vote in item.votes}
    in_use = {class_id for class_id, one in enumerate(classes) if one.count or one.name in voted}
    in_use.update(*(one.class_ids or () for one in decided))
    if len(in_use) < 2 and not any(one.count for one in classes):
        in_use = set()  # People have not yet labelled enough of a dataset that came without labels.
    with state.lease.write() as (_, job):
        job.class_ids, job.revision = sorted(in_use), dataset.revision

    state.task = dataset.task
    state.class_map = CLASS_MAPS[dataset.task]([one.name for one in classes], state.config.class_map, in_use)
    state.reader = ImageReader(store, dataset)
    state.names = names(state.items, state.class_map)
    state.inputs = resolve(state.config, tables, state.names, decided, answered)
    if file_id := state.config.embeddings_file:
        table = supplied.embeddings(attachments.member(store, dataset.id, file_id), state.items, store.settings)
        state.inputs = replace(state.inputs, embeddings=table)
    if file_id := state.config.predictions_file:
        file = attachments.member(store, dataset.id, file_id)
        state.inputs.predictions["file"] = supplied.predictions(file, state.names, store.settings)
    state.compute = choose(store.settings.device, store.settings.precision)
