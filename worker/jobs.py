"""A job's stages, for each task."""

from collections.abc import Callable
from typing import Any, NamedTuple

from care_core.cleaning.methods import METHODS
from care_core.schemas.config import JobConfig
from care_core.schemas.resources import Task
from care_core.service.db.tables import Dataset, Job
from care_core.service.queue.work import Lease
from worker import boxes
from worker.runtime.progress import Reporter, Stage
from worker.stages import audit, clean, embed, export, load, report, train
from worker.stages.state import JobState
from worker.tags import stages as tags

Run = Callable[[Any], None]


class Plan(NamedTuple):
    state: type[JobState] = JobState
    load: Run = load.run
    clean: Run = clean.run
    audit: Run = audit.run
    train: Run = train.run
    report: Run = report.run
    export: Run = export.run


PLANS: dict[Task, Plan] = {
    "images": Plan(),
    "boxes": Plan(load=boxes.load, audit=boxes.audit),
    "tags": Plan(tags.TagState, tags.load, tags.clean, tags.audit, tags.train, tags.report, tags.export),
}


def run(lease: Lease[Job]) -> None:
    with lease.write() as (session, job):
        config, plan = JobConfig.checked(**job.config), PLANS[session.get_one(Dataset, job.dataset_id).task]
    # Embedding takes most of the time, unless an encoder is tuned: then each training of it does.
    method, tuned = METHODS[config.method], config.tuning == "adaptformer"
    training = 15 if tuned else 0.02
    state = plan.state(lease, Reporter(lease), config)
    start = [
        Stage("load", 0.01, plan.load),
        Stage("weights", 0.01, embed.load_weights),
        Stage("embed", 0.93, embed.run),
    ]
    cleaning = [
        Stage("relabel", 0.03 + training * method.trainings(config), plan.clean),
        Stage("audit", 0.005, plan.audit),
        Stage("train", 0 if method.leaves_model else training, plan.train),
        Stage("report", 0.005, plan.report),
        Stage("export", 0.01, plan.export),
    ]
    auditing = [Stage("audit", 0.02, audit.run_alone), Stage("export", 0.01, export.run_alone)]
    state.reporter.run(start, state, then=cleaning)
    state.reporter.run(cleaning if state.class_map.classes else auditing, state)
